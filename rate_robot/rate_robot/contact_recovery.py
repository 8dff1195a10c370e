"""Backing out of a contact fault."""

from collections.abc import Hashable, Mapping

import numpy as np

_RISE = 0.03  # of a pad's limit; above the sensors' noise


class ContactRecovery:
    """Lets the operator creep in any direction that has not been seen to raise a load."""

    def __init__(self) -> None:
        self._lowest: dict[Hashable, tuple[float, np.ndarray]] = {}  # each load's least in this move, and where
        self._moving, self._worst = False, 0.0  # and the highest load in this move
        self._barred: list[np.ndarray] = []

    def request(self, position: np.ndarray, target: np.ndarray) -> bool:
        """Begin or go on with a move from `position` to `target`, unless moving that way has raised the load."""
        allowed = not any(direction @ (target - position)[:-1] > 0 for direction in self._barred)
        self._moving |= allowed
        return allowed

    def worsens(self, position: np.ndarray, loads: Mapping[Hashable, float]) -> bool:
        """Whether the present move has raised any of `loads`. If so, it is over and its direction is barred."""
        worst = max(loads.values(), default=0.0)
        relieved = worst <= 1  # loads then rise and fall harmlessly, as the part comes free
        self._worst = max(self._worst, worst) if self._moving else worst
        for key, load in loads.items():
            if relieved or not self._moving or key not in self._lowest or load < self._lowest[key][0]:
                self._lowest[key] = load, position
            lowest, origin = self._lowest[key]
            # A load that is within its limit may take up as much as the overload has lost.
            if load > lowest + _RISE + (self._worst - worst) * (load <= 1):
                self._barred.append((position - origin)[:-1])
                self._moving = False
                self._lowest.clear()
                return True
        return False
