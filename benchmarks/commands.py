"""Each command's wall time and peak memory, on a small input and on ten times as much.

.venv/bin/python benchmarks/commands.py
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import TASK, measure, report

from rate_bringup.catalogue import find_policy
from rate_data.trial_log import read_trials, write_trials

SMALL = 2  # episodes


def time_commands(folder: Path, episodes: int) -> dict[str, dict[str, float]]:
    data, log = folder / "data", folder / "log.csv"
    policy = shutil.copytree(find_policy("bundled", TASK), folder / "policy")
    commands = {
        "collect": [TASK.name, "--episodes", episodes, "--seed", 3000, "--out", data],
        "inspect": [data],
        "export": [data, "--out", folder / "lerobot"],
        "import": [TASK.name, folder / "lerobot", "--out", folder / "imported"],
        "train": [TASK.name, data, "--steps", 5 * episodes, "--out", folder / "run"],
        "optimize": [policy, data],
        "eval": [TASK.name, policy, "--episodes", episodes, "--seed", 3000, "--out", folder / "eval"],
        "benchmark": [
            *(TASK.name, "--method", "tactile", "--steps", 5 * episodes, "--out", folder / "benchmark"),
            *("--demonstrations", episodes, "--episodes", episodes, "--seed", 3000),
        ],
        "exclude": [data, f"{TASK.name}-003000"],
    }
    result = {name: measure(name, *words) for name, words in commands.items()}
    trials = read_trials(folder / "eval/trials.csv")
    rows = (replace(each, policy=f"p{n % 4}", seed=n // 4) for n, each in enumerate(trials * 1000))
    write_trials(log, rows)
    return result | {"report": measure("report", log, "--out", folder / "report")}


def main() -> None:
    result = {}
    for episodes in (SMALL, 10 * SMALL):
        with tempfile.TemporaryDirectory() as scratch:
            result[f"{episodes} episodes"] = time_commands(Path(scratch), episodes)
    report(result)


if __name__ == "__main__":
    main()
