"""Collect, train and score every cell that has no trial log in benchmarks/trials yet.

    .venv/bin/python benchmarks/experiment.py [--work DIR] [PATTERN...]

Run it again to resume. A PATTERN, such as 'bottle_cap.*', picks cells by TASK.POLICY.SEED.
"""

import argparse
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from cells import CELLS, DEMONSTRATIONS, TEST_SEEDS, Cell

from rate_core.errors import exit_on_bad_input
from rate_core.progress import say
from rate_core.task import load_task
from rate_data.trial_log import write_trials
from rate_eval.benchmark.cell import Training
from rate_eval.rollouts import evaluate
from rate_sim.requirements import EXPERT
from rate_training.settings import load_settings


def training(cell: Cell) -> Training:
    recipe = cell.recipe
    settings = load_settings("small", recipe.settings, [*recipe.overrides, f"seed={cell.train_seed}"])
    return Training(recipe.method, settings, DEMONSTRATIONS)


def run(cell: Cell, work: Path) -> None:
    task = load_task(cell.task_file)
    policy = None if cell.policy == EXPERT else training(cell).run(task, work, cell.name)
    trials = evaluate(task, {cell.policy: policy}, TEST_SEEDS)
    write_trials(cell.log, (replace(trial, train_seed=policy and cell.train_seed) for trial in trials))
    say(f"{cell.name}: {sum(trial.success for trial in trials)} of {len(trials)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--work", type=Path, default=Path("runs/experiment"), help="for episodes, stages and policies")
    arguments = parser.parse_args()
    cells = [cell for cell in CELLS if any(fnmatch(cell.name, pattern) for pattern in arguments.patterns)]
    if not cells:
        parser.error(f"no cell matches; they are {', '.join(cell.name for cell in CELLS)}")
    with exit_on_bad_input():
        for cell in cells:
            if cell.log.exists():
                say(f"{cell.name} has its log.")
            else:
                run(cell, arguments.work)


if __name__ == "__main__":
    main()
