"""What import needs of a format."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.episode_writer import EpisodeWriter

CUT_SHORT = "is cut short"
NEXT_STATE = "no commands, so each action is the next state"
_SAMPLED_BYTES = 1 << 20  # from each end of a file


class Source(Protocol):
    """One episode's worth of someone's data. It is small, and is sent to a worker process."""

    @property
    def label(self) -> str:
        """Where it is, for the user."""

    @property
    def name(self) -> str:
        """How its episode file's name begins."""

    def identify(self) -> str:
        """Hexadecimal digits that follow from its content, so that they survive a move or a new name."""

    def convert(self, task: Task, rig: Rig, writer: EpisodeWriter) -> None:
        """Write its steps, or raise `ValueError` with the reason."""


@dataclass(frozen=True)
class Unusable:
    """Stands for something that was given, and that holds no episode."""

    label: str
    reason: str
    name: str = ""

    def identify(self) -> str:
        raise ValueError(self.reason)

    def convert(self, task: Task, rig: Rig, writer: EpisodeWriter) -> None:
        raise ValueError(self.reason)


def digest(files: Iterable[Path] = (), arrays: Iterable[np.ndarray] = ()) -> str:
    """Of both ends of each file, and of `arrays`."""
    result = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            result.update(file.read(_SAMPLED_BYTES))
            file.seek(max(path.stat().st_size - _SAMPLED_BYTES, 0))
            result.update(file.read())
    for array in arrays:
        result.update(array.tobytes())
    return result.hexdigest()
