"""Writing so that an interruption leaves nothing half-made, and nothing is overwritten by accident."""

import fcntl
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rate_core.errors import RateError
from rate_core.progress import say


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path for a file or folder, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Be the only command that works in `folder`, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RateError(f"Another run is working in {folder}.", "Wait for it, or choose another --out.") from None
        yield


def expand_home(path: str | Path) -> Path:
    """`path` with a leading `~` expanded. An unknown user's stays as it is, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def unused(path: Path) -> Path:
    """`path` if nothing is there, or else the first free one of `path-2`, `path-3` and so on."""
    numbered = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered) if not candidate.exists())


def set_aside(path: Path, name: str | None = None) -> None:
    """Free `path` by renaming whatever is there to `name`, or to its own name, with a number if that is taken."""
    if path.exists():
        say(f"The earlier {path.name} is now {path.rename(unused(path.with_name(name or path.name)))}.")
