"""Draw docs/tasks.png: what the cameras and pads show midway through a demonstration of each of UniVTAC's tasks.

.venv/bin/python benchmarks/task_pictures.py
"""

import cv2
import numpy as np
from harness import HERE

from rate_bringup.catalogue import find_task
from rate_core.task import load_task
from rate_eval.rollouts import Rollout, roll_out
from rate_sim.requirements import EXPERT, UNIVTAC_TASKS


def tile(name: str) -> np.ndarray:
    seen = []
    roll_out(load_task(find_task(name)), Rollout(EXPERT, None, 1, 0), lambda observation, _: seen.append(observation))
    shown = seen[len(seen) * 11 // 20]
    cameras = [cv2.resize(each, (320, 180), interpolation=cv2.INTER_AREA) for each in shown.cameras.values()]
    title = cv2.putText(np.full((30, 320, 3), 255, np.uint8), name, (4, 21), 0, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    stacked = np.vstack([title, *cameras, np.hstack(list(shown.tactile.values()))])
    return np.pad(stacked, ((0, 0), (3, 3), (0, 0)), constant_values=255)


if __name__ == "__main__":
    tiles = list(map(tile, UNIVTAC_TASKS))
    cv2.imwrite(str(HERE / "docs/tasks.png"), np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])[..., ::-1])
