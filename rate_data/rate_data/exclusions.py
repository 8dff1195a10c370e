"""A dataset: a folder of episodes, less those that its list sets aside."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rate_core import RateError
from rate_core.files import atomic
from rate_core.progress import say
from rate_core.task import Task
from rate_data.episode import load_episode

EXCLUDED = "excluded.txt"
_COMMENT = re.compile(r"^\s*#|\s#(?!.*\.hdf5(?:\s+#|\s*$))")  # a # within a file's name begins none


def all_episodes(folder: Path) -> list[Path]:
    """The episode files in `folder`, by name, excluded or not."""
    paths = sorted(path for path in folder.glob("*.hdf5") if not path.name.startswith("."))
    if not paths:
        raise RateError(
            f"There are no episodes (*.hdf5) in {folder}.", "Make some with `rate import` or `rate collect`."
        )
    return paths


def find_episodes(folder: Path) -> list[Path]:
    """The episode files in `folder` that are not excluded, by name."""
    paths, excluded = all_episodes(folder), read_exclusions(folder)
    if len(excluded) == len(paths):
        raise RateError(f"Every episode in {folder} is excluded.", f"Remove some lines from {folder / EXCLUDED}.")
    if excluded:
        say(f"Leaving out the {len(excluded)} of {len(paths)} episodes that {folder / EXCLUDED} lists.")
    return [path for path in paths if path not in excluded]


def dataset_task(folder: Path) -> Task:
    """The task that most of the readable episodes in `folder` were made for."""
    tasks, failure = Counter[Task](), None
    for path in all_episodes(folder):
        try:
            with load_episode(path) as episode:
                tasks[episode.task] += 1
        except RateError as error:
            failure = error
    if failure is not None and not tasks:
        raise failure
    return tasks.most_common(1)[0][0]


def read_exclusions(folder: Path) -> dict[Path, str]:
    """Each excluded episode, with the comment on its line."""
    names = _Names(folder)
    return {names.find(name): reason for name, reason in map(_split, _lines(folder)) if name}


def exclude(folder: Path, given: Iterable[str], reason: str, *, undo: bool = False) -> list[Path]:
    """Add episodes to the list, or take them off it, and return them. Its other lines stay as they are."""
    names = _Names(folder)
    paths = list(dict.fromkeys(map(names.find, given)))
    lines = [line for line in _lines(folder) if names.matches(_split(line)[0]) not in ([path] for path in paths)]
    comment = f"  # {' '.join(reason.split())}" if reason.strip() else ""
    lines += [] if undo else [f"{'./' * path.name.startswith('#')}{path.name}{comment}" for path in paths]
    with atomic(folder / EXCLUDED) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return paths


class _Names:
    """An episode goes by its file's name or path, with or without the suffix, or by the name of its source."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, list[Path]] = {}
        for path in all_episodes(folder):
            for name in {path.stem, re.sub(r"-[0-9a-f]{8,12}$", "", path.stem)}:
                self._paths.setdefault(name, []).append(path)

    def matches(self, name: str) -> list[Path]:
        return self._paths.get(Path(name).name.removesuffix(".hdf5"), [])

    def find(self, name: str) -> Path:
        if len(matches := self.matches(name)) == 1:
            return matches[0]
        close = [path.name for path in matches] or difflib.get_close_matches(name, self._paths, n=1)
        hint = f"Did you mean {' or '.join(close)}? " if close else ""
        raise RateError(
            f"'{name}' names {len(matches) or 'no'} episodes in {self._folder}.",
            f"{hint}If the name is in {self._folder / EXCLUDED}, correct or remove that line.",
        )


def _lines(folder: Path) -> list[str]:
    path = folder / EXCLUDED
    try:
        return path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    except UnicodeDecodeError:
        raise RateError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None


def _split(line: str) -> tuple[str, str]:
    name, *comment = _COMMENT.split(line, maxsplit=1)
    return name.strip(), "".join(comment).strip()
