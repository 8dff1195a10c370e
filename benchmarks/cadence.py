"""Success with the slow encoders taking turns, and with every encoder at every step, from the same 200 seeds.

    .venv/bin/python benchmarks/cadence.py [--work DIR]

The seeds are validation seeds, since the result chose the default. Run it again to resume.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from cells import CADENCE_CELLS
from experiment import training

from rate_core.task import load_task
from rate_data.trial_log import write_trials
from rate_eval.rollouts import evaluate

SEEDS = range(10_000, 10_200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, default=Path("runs/experiment"), help="for episodes, stages and policies")
    work = parser.parse_args().work
    for cell in (cell for cell in CADENCE_CELLS if not cell.log.exists()):
        task = load_task(cell.task_file)
        trials = evaluate(task, {cell.policy: training(cell).run(task, work, cell.name)}, SEEDS)
        write_trials(cell.log, (replace(trial, train_seed=cell.train_seed) for trial in trials))


if __name__ == "__main__":
    main()
