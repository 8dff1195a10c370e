"""The continuous alert labels against the simulator's true contact force.

.venv/bin/python benchmarks/alert_labels.py DIR

DIR holds episodes from `rate collect`.
"""

import json
import sys
from pathlib import Path

import numpy as np

from rate_core.parallel import parallel_map
from rate_data import load_episode
from rate_data.alerts import AlertScale
from rate_data.exclusions import find_episodes
from rate_data.loads import episode_load


def load_and_force(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with load_episode(path) as episode:
        return episode_load(episode.task, episode), episode.extras["true_force"]


def main() -> None:
    paths = find_episodes(Path(sys.argv[1]))
    load, force = map(np.concatenate, zip(*parallel_map(load_and_force, paths), strict=True))
    alert = AlertScale.fit(load_episode(paths[0]).task, load).severity(load)
    result = {"steps": len(alert), "correlation": round(np.corrcoef(alert, force)[0, 1], 3)}
    for name, chosen in (("no contact", force == 0), ("over 5 N", force > 5)):
        result[name] = {"steps": int(chosen.sum()), "mean": round(alert[chosen].mean(), 4)}
        result[name] |= {f"p{share}": round(np.percentile(alert[chosen], share), 3) for share in (1, 99)}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
