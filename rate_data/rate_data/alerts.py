"""Alert labels in [0, 1], derived from what the pads measure, so that real recordings get them too."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rate_core.task import Task

Formulation = Literal["discrete", "continuous", "transition"]

_BENIGN_GREY_LEVELS = 0.5
_TRANSITION_STEPS = 5


@dataclass(frozen=True)
class AlertScale:
    """The loads, as `LoadMeter` gives them, at which severity is 0 and 1."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, task: Task, load: np.ndarray) -> "AlertScale":
        """From the task's benign level to the 99th percentile of the training steps' `load`."""
        benign = np.array([task.contact.benign_depth_mm, task.contact.benign_shear_mm])
        if load.shape[1] == 1:  # no task file knows its images' noise, so the usual step stands for benign
            benign = np.maximum(np.median(load, axis=0), _BENIGN_GREY_LEVELS)
        # The floor keeps a calm task from stretching its noise over the whole scale.
        return cls(benign, np.maximum(np.percentile(load, 99, axis=0), 2 * benign))

    def severity(self, load: np.ndarray) -> np.ndarray:
        """The continuous alert, (T,)."""
        return ((load - self.low) / (self.high - self.low)).clip(0, 1).max(axis=1)


def alert_labels(severity: np.ndarray, formulation: Formulation) -> np.ndarray:
    """One episode's alert under one of the paper's three formulations, (T,)."""
    if formulation == "discrete":
        return np.digitize(severity, [0.25, 0.5, 0.75]) / 3
    if formulation == "transition":
        earlier = severity[(np.arange(len(severity)) - _TRANSITION_STEPS).clip(0)]
        return (severity + (severity - earlier).clip(0)).clip(0, 1)
    return severity
