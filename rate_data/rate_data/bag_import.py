"""Bags to episode files."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, pairwise
from pathlib import Path
from typing import Literal

from rosbags.rosbag2 import Reader

from rate_core import RateError
from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.bag_reader import BagReader, reading_bag
from rate_data.episode import load_episode
from rate_data.episode_writer import EpisodeWriter, write_episode

_SAMPLED_BYTES = 1 << 20  # from each end of a bag's files, to tell it from others of the same name


@dataclass(frozen=True)
class Imported:
    """What became of one bag."""

    source: Path
    status: Literal["imported", "skipped", "failed"]
    episode: Path | None = None
    note: str = ""


def import_bags(task: Task, rig: Rig, sources: Sequence[Path], out: Path) -> list[Imported]:
    """Import every bag in `sources`. One bad bag does not stop the rest, but it is an error if none is good."""
    bags = list(dict.fromkeys(bag.resolve() for source in sources for bag in _find_bags(source)))
    out.mkdir(parents=True, exist_ok=True)
    results = list(track(parallel_map(partial(_import_bag, task, rig, out), bags), "Importing", len(bags)))
    if all(result.status == "failed" for result in results):
        raise RateError(
            "Nothing could be imported:" + "".join(f"\n  {result.source}: {result.note}" for result in results),
            "Give rosbag2 folders, or a folder of them. If topics have other names, give a rig file with --rig.",
        )
    return results


def _is_bag(path: Path) -> bool:
    return path.is_file() or any(any(path.glob(pattern)) for pattern in ("metadata.yaml", "*.mcap", "*.db3"))


def _find_bags(source: Path) -> list[Path]:
    """The bags directly inside `source`, or else `source` itself."""
    inside = [] if _is_bag(source) else [path for path in sorted(source.glob("*/")) if path.is_dir() and _is_bag(path)]
    return inside or [source]


def _import_bag(task: Task, rig: Rig, out: Path, source: Path) -> Imported:
    if not _is_bag(source):
        return Imported(source, "failed", note="there is no bag at or directly inside it")
    try:
        suffix = f"-{_identify(source)}.hdf5"
        path = next(out.glob(f"*{suffix}"), out / f"{source.name.lstrip('.')}{suffix}")  # a renamed bag is not new
        if path.exists():
            with load_episode(path) as existing:
                if differences := task.differences(existing.task):
                    raise ValueError(f"{path} came from it under another task file, with {'; '.join(differences)}")
            return Imported(source, "skipped", path, "already imported")
        with ExitStack() as stack:
            with reading_bag():
                reader = stack.enter_context(Reader(source))
            bag = BagReader(reader, task, rig)
            with write_episode(path, task, simulated=bag.simulated, source=source.name) as writer:
                _copy_steps(bag, writer)
    except (ValueError, OSError, RateError) as error:
        return Imported(source, "failed", note=str(error))
    return Imported(source, "imported", path, "" if bag.commanded else "no commands, so each action is the next state")


def _copy_steps(bag: BagReader, writer: EpisodeWriter) -> None:
    """From the first command to the last. Wherever no command is in effect, the action is the next state."""
    steps = dropwhile(lambda step: bag.commanded and step.action is None, bag.steps())
    length = 0
    for step, following in pairwise(chain(steps, [None])):
        assert step is not None
        action = following.observation.state if step.action is None and following is not None else step.action
        if action is not None:
            writer.append(step.stamp_ns, step.observation, step.touch, action)
            length = len(writer) if step.action is not None or not bag.commanded else length
    if length < 2:
        raise ValueError("it is shorter than two steps, counting those in which the arm followed commands")
    writer.truncate(length)


def _identify(source: Path) -> str:
    digest = hashlib.sha256()
    files = (
        [source] if source.is_file() else [path for path in source.iterdir() if {".mcap", ".db3"} & set(path.suffixes)]
    )
    for path in sorted(files):
        with path.open("rb") as file:
            digest.update(file.read(_SAMPLED_BYTES))
            file.seek(max(path.stat().st_size - _SAMPLED_BYTES, 0))
            digest.update(file.read())
    return digest.hexdigest()[:8]
