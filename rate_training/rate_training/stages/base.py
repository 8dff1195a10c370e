"""What the optimisation loop needs of a stage."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from rate_training import distributed
from rate_training.dataset import Dataset
from rate_training.settings import Schedule

_STATISTICS_STEPS = 4096


class Stage(nn.Module, ABC):
    """The modules that one stage trains, and its loss. Its `state_dict` is the stage's whole result."""

    refines = False  # whether it starts from a working policy, whose figures are then reported too
    settles_at = 0  # the step from which the same weights learn to the end; it never ends early before that

    def __init__(self, data: Dataset, schedule: Schedule) -> None:
        super().__init__()
        self.data = data
        self.schedule = schedule

    def prepare(self) -> None:
        """Do the work that only training needs. It is skipped when the stage's result is already on disk."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser. Each group's `factor` multiplies the learning rate."""
        return [{"params": list(self.parameters()), "factor": 1.0}]

    def enter(self, step: int) -> bool:
        """Get ready to train at `step`, which follows the last or resumes. Return whether other weights now learn."""
        return False

    def sampled_steps(self) -> np.ndarray:
        """Enough training steps for a statistic."""
        return self.data.training[:: 1 + len(self.data.training) // _STATISTICS_STEPS]

    def usable(self, steps: np.ndarray) -> np.ndarray:
        """Those of `steps` that have a target."""
        return steps

    def validation_sets(self) -> dict[str, np.ndarray]:
        """The held-out steps, and any part of them that is reported apart, by the prefix of their figures."""
        return {"": self.usable(self.data.validation)}

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """The steps of one training batch."""
        return rng.choice(self.data.training, self.schedule.batch)

    def forward(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        """`losses` of a whole batch. In training the processes share it out."""
        return self.losses(self.local_share(steps))

    def local_share(self, rows: np.ndarray) -> np.ndarray:
        """This process's share of a batch's `rows`."""
        return rows[distributed.local_rows(len(rows))] if self.training else rows

    def random(self, draw: Callable[..., torch.Tensor], *shape: int) -> torch.Tensor:
        """`draw(size)` for each of this process's samples in training, the same however many processes there are."""
        return self.data.tensor(self.local_share(draw((self.schedule.batch, *shape)).numpy()))

    @abstractmethod
    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        """The objective under `loss`, and its terms for the log."""
