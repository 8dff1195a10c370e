"""The items of one replay. Each is read when a page first asks for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn

import numpy as np

from rate_core import RateError
from rate_core.progress import say
from rate_core.task import Task
from rate_data import load_episode
from rate_eval.inspection.review import Review, review_episode
from rate_policy.ablation import without_residual
from rate_policy.loading import PolicyPlace
from rate_web.replay.sources import Item, Opened


@dataclass(frozen=True)
class Replay:
    """One item, read through.

    Attributes:
        editable: Whether it is an episode file of the user's, beside which marks can lie.
        without_residual: The policy's actions with its residual switched off, (T, joints), if it has one.
    """

    opened: Opened
    review: Review
    editable: bool
    without_residual: np.ndarray | None


class Library:
    """Pages ask from their threads. The reading is done by `serve`, since the simulator draws on one thread only."""

    def __init__(
        self, items: Sequence[Item], scratch: Path, find_policy: Callable[[Task], tuple[Task, PolicyPlace | None]]
    ) -> None:
        """`find_policy` takes an episode's task, and gives the task to read it with and the policy to run, if any."""
        self.items, self._scratch, self._find_policy = items, scratch, find_policy
        self.first = next((index for index, item in enumerate(items) if item.failed), 0)
        self._wanted = SimpleQueue[int]()
        self._read: dict[int, Replay | RateError | None] = {self.first: self._try(self.first)}
        if isinstance(error := self._read[self.first], RateError):
            if len(items) == 1:
                raise error
            say(str(error))  # the others may be sound

    def get(self, index: int) -> Replay | RateError | None:
        """`None` until the item has been read."""
        if index not in self._read:
            self._read[index] = None
            self._wanted.put(index)
        return self._read[index]

    def serve(self) -> NoReturn:
        """Read whatever is asked for, until Ctrl-C."""
        while True:
            index = self._wanted.get()
            self._read[index] = self._try(index)

    def _try(self, index: int) -> Replay | RateError:
        try:
            return self._read_item(index)
        except RateError as error:
            return error

    def _read_item(self, index: int) -> Replay:
        opened = self.items[index].open(scratch := self._scratch / f"{index}.hdf5")
        with load_episode(opened.episode) as episode:
            task, policy = self._find_policy(episode.task)
        with load_episode(opened.episode, task) as episode:
            bare = without_residual(policy, self._scratch / "policy") if isinstance(policy, Path) else None
            actions = None if bare is None else review_episode(episode, task, bare).predicted
            return Replay(opened, review_episode(episode, task, policy), opened.episode != scratch, actions)
