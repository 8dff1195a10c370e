"""Commands that make and curate datasets."""

import dataclasses
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.cli.common import (
    AnyTask,
    Dataset,
    Episodes,
    Json,
    Out,
    Seed,
    TaskName,
    named_task,
    show,
)

_MOST_NAMED = 5  # sources that fared alike, beyond which they are only counted


def collect(task: TaskName, out: Out, episodes: Episodes = 100, seed: Seed = 0, as_json: Json = False) -> None:
    """Record the scripted expert's successes in simulation, as episode files."""
    loaded = named_task(task, simulated=True)
    from rate_sim.collect import collect

    result = collect(loaded, episodes, seed, out)
    summary = f"{episodes} episodes are in {out}. The expert succeeded in {episodes} of {result.attempts} attempts."
    show(dataclasses.asdict(result), summary, as_json)


def import_(
    task: TaskName,
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Files, or folders to search.")],
    out: Out,
    rig: Annotated[Path | None, typer.Option(help="A rig file, if a bag's topics have other names.")] = None,
    as_json: Json = False,
) -> None:
    """Turn bags, UniVTAC or ACT files and LeRobot datasets into episode files."""
    from rate_core.rig import load_rig
    from rate_data.importer import import_episodes

    loaded = named_task(task)
    results = import_episodes(loaded, load_rig(rig, loaded), sources, out)
    groups = defaultdict(list)
    for result in results:
        status = f"{result.status}, and excluded: {'; '.join(result.faults)}" if result.faults else result.status
        groups[status, result.note].append(result.source)
    lines = []
    for (status, note), names in groups.items():
        named = names if status == "failed" or len(names) <= _MOST_NAMED else [f"{len(names)} sources"]
        lines += [f"{name}: {status}{note and f' ({note})'}" for name in named]
    lines.append(f"{sum(result.episode is not None for result in results)} of {len(results)} are episodes in {out}.")
    if excluded := sum(bool(result.faults) for result in results):
        lines.append(f"Training leaves out {excluded} of them. `rate exclude --undo` takes one back.")
    show({"sources": [dataclasses.asdict(result) for result in results]}, "\n".join(lines), as_json)


def inspect(
    episodes: Dataset,
    task_name: Annotated[
        str | None, typer.Option("--task", help="Judge by this task, and not the episodes' own.")
    ] = None,
    policy: Annotated[str | None, typer.Option(help="Also plot what this policy would have done.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The page's folder. [default: DIR/inspection]", file_okay=False)
    ] = None,
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Write a page of each episode's video, touch, alert labels and joints, with gaps and outliers."""
    from rate_bringup.catalogue import find_any_policy, task_for_policy
    from rate_data.exclusions import dataset_task
    from rate_eval.inspection.page import inspect_dataset

    task = task_for_policy(dataset_task(episodes), policy) if task_name is None else named_task(task_name)
    place = None if policy is None else find_any_policy(policy, task, any_task=any_task)
    result = inspect_dataset(episodes, task, place, out or episodes / "inspection", any_task=any_task)
    used = [each for each in result.episodes if not each.excluded]
    flagged = [each for each in result.episodes if each.flags]
    lines = [f"{each.name}{' (excluded)' * each.excluded}: {'; '.join(each.flags)}" for each in flagged]
    doubtful = sum(not each.excluded for each in flagged)
    lines.append(f"{doubtful} of {len(used)} episodes to look at; {len(result.episodes) - len(used)} more excluded.")
    if result.error is not None:
        misses = f"{result.error:.3g} {result.error_unit}"
        lines.append(f"The policy misses by {misses}; standing still, by {result.standing_error:.3g}.")
    show(dataclasses.asdict(result), "\n".join([*lines, f"Open {result.page}."]), as_json)


def exclude(
    episodes: Dataset,
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Episodes, by their own names or their takes'.")
    ],
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take them back.")] = False,
    as_json: Json = False,
) -> None:
    """Leave episodes out of training and export, by listing them in DIR/excluded.txt. Nothing is deleted."""
    from rate_data import exclusions

    paths = exclusions.exclude(episodes, names, reason, undo=undo)
    done = "included" if undo else "excluded"
    show({done: paths}, "\n".join(f"{path.name} is {done}." for path in paths), as_json)


def export(
    episodes: Dataset,
    out: Out,
    task_name: Annotated[str | None, typer.Option("--task", help="Write only this task's cameras and pads.")] = None,
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Write the episodes as a LeRobot v3.0 dataset."""
    from rate_data.lerobot_export import export_dataset

    result = export_dataset(episodes, out, None if task_name is None else named_task(task_name), any_task=any_task)
    show(
        dataclasses.asdict(result),
        f"{result.episodes} episodes of {result.frames} frames in all are in {out}.",
        as_json,
    )
