"""A policy's predicted alert on the episodes that it held out, beside two plain guesses.

.venv/bin/python benchmarks/alert_quality.py POLICY DIR > benchmarks/alerts/TASK.json
"""

import sys
from pathlib import Path

import numpy as np
from alert_labels import load_and_force
from harness import report
from numpy.lib.stride_tricks import sliding_window_view

from rate_core.parallel import parallel_map
from rate_data import load_episode
from rate_data.alerts import AlertScale
from rate_data.exclusions import find_episodes
from rate_policy import Controller

ALARM = 0.5
BENIGN_N = 2.0  # above a cap's thread friction, and a third of a plug's landing


def alert_quality(policy: Path, folder: Path) -> dict[str, float]:
    """Mean squared errors; and the steps that are benign up to the one predicted, with the alarms among them."""
    controller, paths = Controller.load(policy, threads=1), find_episodes(folder)
    training = controller.manifest.training
    ahead, held_out = training["settings"]["risk"]["ahead"], training["validation_episodes"]
    measured = dict(zip(paths, parallel_map(load_and_force, paths), strict=True))
    taught = np.concatenate([load for path, (load, _) in measured.items() if path.name not in held_out])
    scale, rows = AlertScale.fit(controller.manifest.task, taught), []
    for path in (folder / name for name in held_out):
        load, force = measured[path]
        labels, peak = scale.severity(load), sliding_window_view(force, ahead + 1).max(axis=1)
        rows.append([_predict(controller, path)[:-ahead], labels[:-ahead], labels[ahead:], peak])
    predicted, last, label, peak = np.hstack(rows)
    guesses = {"head": predicted, "constant": scale.severity(taught).mean(), "last_value": last}
    benign = peak < BENIGN_N
    return {name: round(float(np.square(guess - label).mean()), 5) for name, guess in guesses.items()} | {
        "benign_steps": int(benign.sum()),
        "false_alarms": int((predicted[benign] > ALARM).sum()),
    }


def _predict(controller: Controller, path: Path) -> list[float]:
    controller.reset()
    with load_episode(path) as episode:
        steps = ((episode.observation(t), episode.touch(t)) for t in range(len(episode)))
        return [(controller.step(*step), controller.alert)[1] for step in steps]


if __name__ == "__main__":
    report(alert_quality(Path(sys.argv[1]), Path(sys.argv[2])))
