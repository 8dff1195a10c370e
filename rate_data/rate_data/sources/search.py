"""Finding the episodes in whatever the user names."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rate_core import RateError
from rate_core.progress import say
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data import file_kinds
from rate_data.bags import storage
from rate_data.bags.metadata import METADATA
from rate_data.bags.takes import DISCARDED, UNFINISHED
from rate_data.sources import hdf5, univtac
from rate_data.sources.bag import BagSource, find_bags, split_at_modes
from rate_data.sources.source import Source, Unusable

MAX_DEPTH = 6  # of folders below a source
_LEROBOT_INFO = "meta/info.json"
_ROS1_SUFFIXES = (".bag", ".bag.active")


def find_sources(task: Task, rig: Rig, given: Sequence[Path], out: Path) -> list[Source]:
    """Every episode at or below the `given` paths, once each, and an `Unusable` for each path that has none."""
    sources: dict[str, Source] = {}
    for path in (path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in given):
        found = list(_search(task, path, {out.resolve()} - {path}, MAX_DEPTH))
        sources |= {source.label: source for source in found or [Unusable(str(path), _why_nothing(path))]}
    return [
        part
        for source in sources.values()
        for part in (split_at_modes(source, rig) if isinstance(source, BagSource) else [source])
    ]


def find_bags_below(path: Path) -> list[BagSource]:
    """The bags at or below `path`, for which no task is needed."""
    return [source for source in _search(None, path, set(), MAX_DEPTH) if isinstance(source, BagSource)]


def _why_nothing(path: Path) -> str:
    if not path.exists() and not path.is_symlink():
        return "it does not exist"
    if root := next((folder for folder in path.parents if (folder / _LEROBOT_INFO).is_file()), None):
        return f"it is a part of the LeRobot dataset {root}; give that folder"
    if not path.is_dir():
        suffixes = ", ".join((*storage.SUFFIXES[:2], *hdf5.SUFFIXES))
        return f"it is {file_kinds.kind_of(path)}; import takes files named {suffixes}, and folders"
    lacks = f", and no {_LEROBOT_INFO}" if any(path.glob("data/*/*.parquet")) else ""
    return f"it holds no bag, HDF5 episode or LeRobot dataset; it has {file_kinds.describe_folder(path)}{lacks}"


def _search(task: Task | None, path: Path, seen: set[Path], depth: int) -> Iterator[Source]:
    if path.is_file() or (path.is_symlink() and not path.exists()):
        if path.suffix.lower() in hdf5.SUFFIXES:
            yield hdf5.Hdf5Source(path)
        elif path.name.endswith(storage.SUFFIXES):
            yield BagSource(path, (path,))
        elif path.name.endswith(_ROS1_SUFFIXES):
            yield Unusable(str(path), _why_nothing(path))
        elif path.name == METADATA:
            yield from find_bags(path.parent)
        return
    if not path.is_dir() or path.resolve() in seen or depth < 0:
        return
    seen.add(path.resolve())
    if os.path.lexists(path / _LEROBOT_INFO):
        from rate_data.sources.lerobot import find_episodes  # only now, since Arrow is slow to load

        yield from find_episodes(path)
        return
    try:
        children = sorted((child for child in path.iterdir() if not child.name.startswith(".")), key=_natural)
        yield from find_bags(path)
    except OSError as error:
        yield Unusable(str(path), f"it cannot be read: {error.strerror}")
        return
    for child in _wanted(task, path, children):
        if child.is_dir() or child.name.lower().endswith((*hdf5.SUFFIXES, *_ROS1_SUFFIXES)):
            yield from _search(task, child, seen, depth - 1)


def _wanted(task: Task | None, folder: Path, children: list[Path]) -> list[Path]:
    names = {child.name for child in children}
    if names >= set(univtac.RELEASES):
        raise RateError(
            f"{folder} holds both of UniVTAC's releases, whose data must not be mixed.",
            f"Give one of its folders {' or '.join(univtac.RELEASES)}.",
        )
    passed_over = {UNFINISHED, DISCARDED}
    if task is not None and task.name in univtac.TASKS and names & {task.name, *univtac.RELEASES}:
        passed_over |= {*univtac.TASKS, *univtac.EXTRAS} - {task.name}
    if UNFINISHED in names and any((folder / UNFINISHED).glob("*/*.mcap")):
        say(f"Passing over the takes in {folder / UNFINISHED}, which were never kept. Name one to import it.")
    return [child for child in children if child.name not in passed_over]


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]
