"""Backing out of a contact fault."""

import numpy as np

_RISE = 0.03  # of a pad's limit; above the sensors' noise


class Escape:
    """Lets the operator creep in any direction that has not been seen to raise the load."""

    def __init__(self) -> None:
        self._origin: np.ndarray | None = None  # where the present move began
        self._lowest_load = 0.0
        self._barred: list[np.ndarray] = []

    def request(self, position: np.ndarray, target: np.ndarray, load: float) -> None:
        """Begin or go on with a move from `position` to `target`, both (8,), or raise `ValueError`."""
        if any(direction @ (target - position)[:7] > 0 for direction in self._barred):
            raise ValueError("moving that way raised the load")
        if self._origin is None:
            self._origin, self._lowest_load = position, load

    def worsens(self, position: np.ndarray, load: float) -> bool:
        """Whether the present move has raised the load. If so, it is over and its direction is barred."""
        if self._origin is None:
            return False
        if load < self._lowest_load:
            self._origin, self._lowest_load = position, load
        if load <= self._lowest_load + _RISE:
            return False
        self._barred.append((position - self._origin)[:7])
        self._origin = None
        return True
