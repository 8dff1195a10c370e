"""Commands that score policies."""

from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.cli.common import UNSEEN_SEED, Episodes, Json, Out, Seed, TaskName, named_task, show_results


def eval_(
    task: TaskName,
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help="Policy folders, bundled or expert.")],
    out: Out = Path("runs/eval"),
    episodes: Episodes = 100,
    seed: Seed = UNSEEN_SEED,
    as_json: Json = False,
) -> None:
    """Score policies in simulation, all on the same seeds. Leaves trials.csv and report.html."""
    from rate_bringup.catalogue import find_policy
    from rate_core.files import set_aside
    from rate_data.trial_log import write_trials

    loaded = named_task(task, simulated=True)
    folders = {name: find_policy(name, loaded) for name in policies}
    out.mkdir(parents=True, exist_ok=True)
    from rate_eval.report import TRIAL_LOG, example_clips, write_report
    from rate_eval.rollouts import evaluate

    trials = evaluate(loaded, folders, range(seed, seed + episodes))
    set_aside(out / TRIAL_LOG)
    write_trials(out / TRIAL_LOG, trials)
    how = (
        f"Simulated rollouts from seeds {seed} to {seed + episodes - 1}, with each policy's first success and failure."
    )
    show_results(trials, write_report(out, loaded, trials, example_clips(loaded, trials, folders), how), as_json)
