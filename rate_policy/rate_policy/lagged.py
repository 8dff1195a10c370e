"""A short memory that is read at fixed lags."""

from collections import deque
from collections.abc import Sequence

import numpy as np


class Lagged:
    """Until it has filled, its first value stands for earlier ones."""

    def __init__(self, lags: Sequence[int]) -> None:
        """`lags` count values back from the newest."""
        self._lags, self._size = lags, max(lags) + 1
        self._values: deque[np.ndarray] = deque(maxlen=self._size)

    def add(self, value: np.ndarray) -> np.ndarray:
        """Take the newest value. Return the one at each lag, (lags, ...)."""
        self._values.append(value)
        return np.stack([self._values[max(len(self._values) - 1 - lag, 0)] for lag in self._lags])

    def skip(self, count: int) -> None:
        """Let the last value stand for `count` that were missed, so that older ones keep their age."""
        if self._values:
            self._values.extend([self._values[-1]] * min(count, self._size))

    def clear(self) -> None:
        """Forget every value."""
        self._values.clear()
