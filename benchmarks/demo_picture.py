"""Film the bundled policy's first test seed as docs/demo.webp, the README's moving picture.

.venv/bin/python benchmarks/demo_picture.py
"""

from pathlib import Path

import cv2
from harness import TASK

from rate_bringup.catalogue import BUNDLED, find_policy
from rate_bringup.cli.common import UNSEEN_SEED
from rate_core import Observation
from rate_eval.rollouts import Rollout, roll_out
from rate_policy.panel import draw_panel

PICTURE = Path(__file__).parents[1] / "docs" / "demo.webp"
STRIDE, QUALITY, LAST_FRAME_MS = 2, 50, 1000


def main() -> None:
    frames, alerts = [], []

    def watch(seen: Observation, alert: float | None) -> None:
        alerts.append(alert)
        panel = draw_panel(seen.cameras, seen.tactile, alerts, f"{len(frames) / TASK.rate_hz:4.1f} s")
        frames.append(cv2.cvtColor(panel, cv2.COLOR_RGB2BGR))

    roll_out(TASK, Rollout(BUNDLED, find_policy(BUNDLED, TASK), 1, UNSEEN_SEED), watch)
    film = cv2.Animation()
    film.frames = frames[::STRIDE]
    film.durations = [round(1000 * STRIDE / TASK.rate_hz)] * (len(film.frames) - 1) + [LAST_FRAME_MS]
    cv2.imwriteanimation(str(PICTURE), film, [cv2.IMWRITE_WEBP_QUALITY, QUALITY])


if __name__ == "__main__":
    main()
