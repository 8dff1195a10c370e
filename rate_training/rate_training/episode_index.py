"""Which episodes a run uses, and which of them it holds out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rate_core import RateError
from rate_core.progress import say
from rate_core.task import Task
from rate_data import load_episode
from rate_data.episode import FIELDS
from rate_data.fit import require_fit
from rate_data.marks import read_marks
from rate_data.pauses import LONGEST_PAUSE_S, training_steps

_SPLIT_SEED = 0  # not the training seed, so that every run validates on the same episodes
_FEWEST_CORRECTIONS = 4  # below this none can be spared for validation


@dataclass(frozen=True)
class Entry:
    """An episode, as far as it is known without reading its images.

    Attributes:
        steps: Those that training reads.
        marked: For each of them, the severity that a user has given it, or NaN.
    """

    path: Path
    steps: np.ndarray
    marked: np.ndarray
    simulated: bool
    corrected: bool
    fields: tuple[str, ...]

    @property
    def length(self) -> int:
        return len(self.steps)


def index_episodes(
    task: Task, paths: Sequence[Path], longest_pause_s: float | None = LONGEST_PAUSE_S, *, any_task: bool = False
) -> list[Entry]:
    """The distinct episodes, which must fit `task`. Copies are left out, or one could validate on its twin."""
    found: dict[bytes, Entry] = {}
    left_out = 0
    for path in paths:
        with load_episode(path, task) as episode:
            require_fit(task, episode, any_task=any_task)
            identity, marks = episode.identity(), read_marks(episode)
            steps = training_steps(episode, marks, longest_pause_s)
            marked, left_out = marks.severities(len(episode))[steps], left_out + len(episode) - len(steps)
            entry = Entry(path, steps, marked, episode.simulated, episode.corrected, episode.fields)
        if (original := found.setdefault(identity, entry).path) != path:
            say(f"Leaving out {path.name}, which is a copy of {original.name}.")
    if left_out:
        say(f"Leaving out {left_out / task.rate_hz:.1f} s that are trimmed away or within the operator's long pauses.")
    if len(found) < 2:
        raise RateError("This needs two episodes or more, since one is held out.", "Record or collect more.")
    return list(found.values())


def shared_fields(entries: Sequence[Entry]) -> tuple[str, ...]:
    """The fields that every episode has."""
    return tuple(field for field in FIELDS if all(field in entry.fields for entry in entries))


def hold_out(entries: Sequence[Entry], share: float, earlier: Collection[str] = ()) -> np.ndarray:
    """Which episodes validate, (episodes,). Where some are named in `earlier`, those are the demonstrations that do."""
    corrected = np.array([entry.corrected for entry in entries])
    held = np.array([entry.path.name in earlier for entry in entries])
    if (~corrected).sum() < 2:
        corrected[:] = False
    for group, fewest in ((np.flatnonzero(~corrected), 2), (np.flatnonzero(corrected), _FEWEST_CORRECTIONS)):
        if not 0 < held[group].sum() < len(group):
            count = min(max(round(share * len(group)), 1), len(group) - 1) if len(group) >= fewest else 0
            held[group] = False
            held[group[np.random.default_rng(_SPLIT_SEED).permutation(len(group))[:count]]] = True
    return held
