"""The arguments and the output that commands share."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rate_core.task import Task
    from rate_data.trial_log import Trial

UNSEEN_SEED = 1_000_000  # far above the seeds that `rate collect` starts from


def _writable(folder: Path) -> Path:
    """Checked first, so that no command works for an hour and then has nowhere to put the result."""
    from rate_core.files import require_writable

    require_writable(folder)
    return folder


TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A shipped task's name, or a task file.")]
Dataset = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of episode files.")]
Out = Annotated[Path, typer.Option(help="The folder to write into.", file_okay=False, callback=_writable)]
Episodes = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many episodes.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The first episode's seed; the rest count up from it.")]
AnyTask = Annotated[bool, typer.Option("--any-task", help="Accept episodes and policies that are for another task.")]
Latency = Annotated[
    int, typer.Option(min=0, max=1000, help="How long policies that RATE did not train take to answer.")
]
SettingsFile = Annotated[str | None, typer.Option(help="A YAML file to lay over the preset, or to-the-letter.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Cap every stage at this many steps.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def named_task(name: str, *, simulated: bool = False) -> "Task":
    from rate_bringup.catalogue import find_task
    from rate_core.task import load_task
    from rate_sim.requirements import check_simulable

    task = load_task(find_task(name))
    if simulated:
        check_simulable(task)
    return task


def show_results(logs: Sequence[Sequence["Trial"]], report: Path, as_json: bool, summary: str = "") -> None:
    """A `summary` takes the place of a line for each score and comparison."""
    from rate_eval.comparison import compare
    from rate_eval.scores import score
    from rate_eval.tables import failure_table

    trials = [trial for log in logs for trial in log]
    rows, pairs = score(trials), compare(*logs)
    lines = [
        f"{row.task}, {row.policy}: SR {row.sr:.1f}% ({row.successes}/{row.trials}; {row.sr_interval[0]:.0f} to "
        f"{row.sr_interval[1]:.0f}%), "
        + ("CSSR unknown" if row.cssr is None else f"CSSR {row.cssr:.1f}% ({row.safe}/{row.successes})")
        + ("" if row.median_max_shear_mm is None else f", peak shear {row.median_max_shear_mm:.2f} mm")
        for row in rows
    ]
    lines += [
        f"{pair.task}, {pair.first} less {pair.second}: {pair.difference:+.1f} points over {pair.pairs} pairs, "
        f"p = {pair.p_value:.2g}"
        for pair in pairs
    ]
    lines += [f"{task}, {policy}: {count} failed: {how}" for task, policy, how, count in failure_table(trials)[1:]]
    tables: dict[str, Sequence[Any]] = {"results": rows, "comparisons": pairs}
    result = {name: list(map(dataclasses.asdict, table)) for name, table in tables.items()} | {"report": report}
    show(result, "\n".join([*([summary] if summary else lines), f"Open {report}."]), as_json)


def show(result: dict[str, Any], summary: str, as_json: bool) -> None:
    print(json.dumps(result, default=str) if as_json else summary)
