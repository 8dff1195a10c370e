"""Easing the arm from where it rests onto a new source of targets."""

import numpy as np

_SHORTEST_S = 0.5
_MEAN_SPEED = 0.15  # rad/s, of the joint that has furthest to go


class Handover:
    """Targets count for nothing at `start_ns`, and gain their full weight with no step in position or speed."""

    def __init__(self, rest: np.ndarray, first_target: np.ndarray, start_ns: int) -> None:
        self._rest, self._start_ns = rest, start_ns
        self._duration_ns = 1e9 * max(_SHORTEST_S, np.abs(first_target - rest).max() / _MEAN_SPEED)

    def ease(self, targets: np.ndarray, times_ns: np.ndarray | int) -> np.ndarray:
        """`targets`, (..., 8), as they are to be followed at `times_ns`, (...)."""
        share = np.clip((times_ns - self._start_ns) / self._duration_ns, 0, 1)[..., None]
        return targets + (1 - share * share * (3 - 2 * share)) * (self._rest - targets)
