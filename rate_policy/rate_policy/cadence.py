"""The schedule on which a policy's slow encoders take turns, so that every step costs about the same."""

from typing import Literal, NamedTuple

import numpy as np

from rate_core.task import Task
from rate_policy.config import HistoryConfig

STACKS = {"pad": "tactile", "camera": "cameras"}  # for each kind of slow image, the input that it is one of


class Turn(NamedTuple):
    """One image to encode, at `phase` steps into each cycle."""

    kind: Literal["pad", "camera"]
    sensor: int
    phase: int


class Cadence:
    """A cycle lasts one stride of the risk encoder's window. In it each pad and then each camera is encoded once.

    All the pads' images are those of the cycle's first step. A camera's is that of its own turn. An episode's first
    step encodes everything, and counts as the last pad's turn. Only the paper's risk encoder needs `pad_turns`.
    """

    def __init__(self, task: Task, history: HistoryConfig, *, pad_turns: bool = True) -> None:
        pads = len(task.tactile) * pad_turns
        self.period, count = history.stride, pads + len(task.cameras)
        phases = [number * self.period // count for number in range(count)]
        self.turns = [Turn("pad", *each) for each in enumerate(phases[:pads])]
        self.turns += [Turn("camera", *each) for each in enumerate(phases[pads:])]
        self.first_phase = phases[max(pads - 1, 0)]

    def risk_ages(self, phases: np.ndarray) -> np.ndarray:
        """At each of `phases`, how many steps old the risk encoder's newest frame is."""
        return (phases - self.first_phase) % self.period + self.first_phase
