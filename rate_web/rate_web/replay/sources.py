"""What `rate replay` can open. Each kind becomes an episode file, so that one view serves them all."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rate_core import RateError
from rate_core.files import read_limited
from rate_core.rig import Rig, load_rig
from rate_core.schema import validate
from rate_core.task import Task
from rate_data import load_episode
from rate_data.bags.reader import BagReader
from rate_data.bags.storage import open_bag
from rate_data.bags.takes import TASK_FILE
from rate_data.episode_writer import write_episode
from rate_data.exclusions import all_episodes
from rate_data.sources.bag import BagSource, split_at_modes
from rate_data.sources.search import find_bags_below
from rate_data.trial_log import Trial, read_trials
from rate_eval import command_record
from rate_eval.logs import TRIAL_LOG

_MAX_TASK_BYTES = 1 << 20
_CURE = "Give a bag, an episode file, a folder of either, or the --out folder of `rate eval` or `rate trial`."


class Opened(NamedTuple):
    """An episode file, each step's predicted alert or NaN, and anything that the user must know."""

    episode: Path
    alerts: np.ndarray | None = None
    warning: str = ""


@dataclass(frozen=True)
class Item:
    """One thing to replay. `open` may write an episode to the path that it is given."""

    title: str
    open: Callable[[Path], Opened]
    failed: bool = False


def find_items(source: Path, task: Task | None, rig_file: Path | None) -> list[Item]:
    """Everything in `source`. `task` is for whatever does not say which task it is of, or names a scene's code."""
    if not source.exists():
        raise RateError(f"{source} does not exist.", _CURE)
    log = source / TRIAL_LOG if source.is_dir() else source
    if log.suffix.lower() == ".csv" and log.exists() and (items := list(_trials(log, task, rig_file))):
        return items
    if source.suffix == command_record.SUFFIX:
        return [Item(source.stem, partial(_open_rollout, source, task, None))]
    if source.suffix == ".hdf5" or any(source.glob("*.hdf5")):
        return [Item(path.stem, partial(_open_episode, path)) for path in _episodes(source)]
    if bags := _bags(source, task, rig_file):
        return [Item(bag.name, open_) for bag, open_ in bags]
    raise RateError(f"There is nothing to replay in {source}.", _CURE)


def _episodes(source: Path) -> list[Path]:
    return all_episodes(source) if source.is_dir() else [source]


def _trials(log: Path, task: Task | None, rig_file: Path | None) -> Iterator[Item]:
    for trial in read_trials(log):
        outcome = "success" if trial.success else f"failure ({trial.how_it_failed or 'by the verdict'})"
        start = f"condition {trial.trial}" if trial.seed is None else f"seed {trial.seed}"
        if trial.bag:
            open_ = partial(_open_trial, log.parent / trial.bag, task, rig_file, trial)
            yield Item(f"{trial.policy}, {start}: {outcome}", open_, not trial.success)


def _open_trial(path: Path, task: Task | None, rig_file: Path | None, trial: Trial, scratch: Path) -> Opened:
    if path.suffix == command_record.SUFFIX:
        return _open_rollout(path, task, trial, scratch)
    if not (bags := _bags(path, task, rig_file)):
        raise RateError(
            f"This trial's bag, {path}, is not there.", "Keep the log in the folder that it was written to."
        )
    return bags[0][1](scratch)


def _open_episode(path: Path, _: Path) -> Opened:
    return Opened(path)


def _open_rollout(path: Path, task: Task | None, logged: Trial | None, scratch: Path) -> Opened:
    from rate_eval.repeat import repeat_rollout  # only now, since it loads MuJoCo

    record = command_record.CommandRecord.load(path)
    trial = repeat_rollout(record, task or record.task, scratch)
    same = logged is None or (trial.success, trial.seconds) == (logged.success, logged.seconds)
    warning = "" if same else "This run ends otherwise than the logged one: the scene or the simulator has changed."
    return Opened(scratch, np.array(record.alerts) if record.alerts else None, warning)


def _bags(source: Path, task: Task | None, rig_file: Path | None) -> list[tuple[BagSource, Callable[[Path], Opened]]]:
    found: list[tuple[BagSource, Callable[[Path], Opened]]] = []
    for bag in find_bags_below(source):
        own = task or _recorded_task(bag)
        rig = load_rig(rig_file, own)
        found += [(part, partial(_open_bag, part, own, rig)) for part in split_at_modes(bag, rig)]
    return found


def _recorded_task(bag: BagSource) -> Task:
    cure = "Give the task with --task."
    if not (path := bag.files[0].with_name(TASK_FILE)).exists():
        raise RateError(f"The bag {bag.path} does not say which task it shows.", cure)
    try:
        return validate(Task, json.loads(read_limited(path, _MAX_TASK_BYTES)), str(path), cure)
    except (ValueError, RecursionError) as error:
        raise RateError(f"{path} is damaged: {error}", cure) from None


def _open_bag(bag: BagSource, task: Task, rig: Rig, scratch: Path) -> Opened:
    try:
        with write_episode(scratch, task, simulated=False, source=bag.name) as writer:
            bag.convert(task, rig, writer)
        with open_bag(bag.files) as opened:
            alerts = BagReader(opened, task, rig, bag.span).alerts()
    except ValueError as reason:
        raise RateError(
            f"The bag {bag.label} cannot be replayed: {reason}.", "If its topics have other names, give --rig FILE."
        ) from None
    with load_episode(scratch) as episode:
        series = np.array([alerts.get(stamp_ns, np.nan) for stamp_ns in episode.stamps_ns.tolist()])
    return Opened(scratch, series if alerts else None, "; ".join(writer.faults))
