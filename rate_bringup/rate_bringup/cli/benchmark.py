"""The command that compares methods over tasks."""

from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.cli.common import (
    UNSEEN_SEED,
    Episodes,
    Json,
    Latency,
    Out,
    Overrides,
    Seed,
    SettingsFile,
    Steps,
    named_task,
    show_results,
)


def benchmark(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help="Tasks; `univtac` stands for its eight.")],
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", help="One to train; METHOD-improved also practises. Repeat it for more."),
    ] = None,
    policies: Annotated[
        list[str] | None, typer.Option("--policy", help="A policy of any kind, or expert, to score as it is.")
    ] = None,
    train_seeds: Annotated[
        list[int] | None, typer.Option("--train-seed", min=0, help="Train each method with it; 0 by default.")
    ] = None,
    out: Out = Path("runs/benchmark"),
    demonstrations: Annotated[int, typer.Option(min=2, max=4000, help="How many to collect for each task.")] = 100,
    episodes: Episodes = 100,
    seed: Seed = UNSEEN_SEED,
    preset: Annotated[str, typer.Option(help="small, for CPU cores, or paper.")] = "small",
    settings: SettingsFile = None,
    overrides: Overrides = None,
    steps: Steps = None,
    latency_ms: Latency = 0,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers can all write to OUT.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Collect, train and score methods on simulated tasks, all on the same seeds. Run it again to resume."""
    from rate_bringup.catalogue import find_policy
    from rate_core import RateError
    from rate_core.files import atomic, exclusive
    from rate_data.trial_log import read_trials
    from rate_eval.benchmark.cell import IMPROVED, Cell, Training
    from rate_eval.benchmark.scheduling import run_cells
    from rate_eval.benchmark.summary import summarise
    from rate_eval.report import write_report
    from rate_sim.requirements import UNIVTAC_TASKS
    from rate_training.methods import find_method
    from rate_training.settings import load_settings

    if not (methods or policies):
        raise RateError("There is nothing to compare.", "Give --method or --policy, as in --method rate.")
    if any(each.partition("=")[0].strip() == "seed" for each in overrides or ()):
        raise RateError("A benchmark sets each training's seed itself.", "Use --train-seed.")
    trainings = [
        Training(method, load_settings(preset, settings, [*(overrides or ()), f"seed={each}"], steps), demonstrations)
        for method in methods or ()
        if find_method(method.removesuffix(IMPROVED))
        for each in train_seeds or [0]
    ]
    names = [name for given in tasks for name in (UNIVTAC_TASKS if given == "univtac" else [given])]
    cells, seeds, out = [], range(seed, seed + episodes), out.absolute()
    for task in (named_task(name, simulated=True) for name in names):
        cells += [Cell(task, training.method, training, seeds, out) for training in trainings]
        cells += [Cell(task, name, find_policy(name, task), seeds, out, latency_ms) for name in policies or ()]
    if twice := next((cell for cell in cells if sum(cell.name == other.name for other in cells) > 1), None):
        raise RateError(f"{twice.policy} at {twice.task.name} is given twice.", "Name each task, policy and seed once.")
    with exclusive(out):
        run_cells(cells, out, scheduler)
        logs = [read_trials(cell.log) for cell in cells]
        summary = summarise([trial for log in logs for trial in log])
        with atomic(out / "summary.md") as scratch:
            scratch.write_text(summary, encoding="utf-8")
        report = write_report(out, logs, f"Simulated rollouts from seeds {seeds[0]} to {seeds[-1]}.")
    show_results(logs, report, as_json, summary)
