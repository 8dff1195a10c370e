"""A stage's learning rate at each step, and the step at which it ends."""

import math

from rate_training.settings import Schedule

_WARM_UP_SHARE = 0.05
_COOL_DOWN_SHARE = 0.2  # of the steps so far; weights that stop at a high rate are noisy
_LEAST_GAIN = 0.01  # of the best held-out loss


class RateSchedule:
    """Warms up and decays over the stage's `steps`. Once its `patience` has run out it cools down, and ends early.

    Attributes:
        state: All that changes, for a checkpoint.
    """

    def __init__(self, settings: Schedule) -> None:
        self._settings = settings
        self.state = {"best": math.inf, "idle": 0, "cooling": settings.steps, "end": settings.steps}

    @property
    def end(self) -> int:
        """How many steps the stage takes, as things stand."""
        return int(self.state["end"])

    def rate(self, step: int) -> float:
        """The learning rate."""
        steps, cooling, share = self._settings.steps, self.state["cooling"], 1.0
        if self._settings.cosine:
            share = min((step + 1) / (_WARM_UP_SHARE * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2
        if step >= cooling:
            share *= (self.end - step) / (self.end - cooling)
        return self._settings.rate * share

    def update(self, step: int, loss: float) -> None:
        """Take the held-out `loss` after `step` steps."""
        state = self.state
        if loss < (1 - _LEAST_GAIN) * state["best"]:
            state["best"], state["idle"] = loss, 0
        else:
            state["idle"] += 1
        end = step + math.ceil(_COOL_DOWN_SHARE * step)
        if state["idle"] == self._settings.patience and end < self.end:
            state["cooling"], state["end"] = step, end
