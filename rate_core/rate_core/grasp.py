"""The load on the pads, measured from the settled grasp. Gripping alone is benign, so it counts as zero."""

import numpy as np

from rate_core.touch import magnitude

_SETTLE_NS = 250_000_000


class Grasp:
    """Says when touch takes a new zero: from each move of the gripper until it has been still for a quarter second."""

    def __init__(self, regrasp: float) -> None:
        """A gripper joint that moves further than `regrasp`, in its own units, has a new grasp."""
        self._regrasp = regrasp
        self._grip: np.ndarray | None = None
        self._settled_ns = -1

    def update_gripper(self, time_ns: int, grip: np.ndarray) -> None:
        """Take the gripper's joint positions."""
        if self._grip is None:
            self._grip = grip
        elif np.count_nonzero(np.abs(grip - self._grip) > self._regrasp):
            self._grip, self._settled_ns = grip, time_ns + _SETTLE_NS

    def settling(self, time_ns: int) -> bool:
        """Whether a reading of that time is the new zero."""
        return time_ns <= self._settled_ns


class GraspLoad(Grasp):
    """Zeroes each pad at its first reading, and again with each grasp."""

    def __init__(self, regrasp: float) -> None:
        super().__init__(regrasp)
        self._zeros: dict[tuple[str, str], np.ndarray] = {}

    def measure(self, time_ns: int, pad: str, field: str, coarse: np.ndarray) -> float:
        """How far a field, or a small `image`, is from its zero: shear and image on average, the others at most."""
        if self.settling(time_ns) or (pad, field) not in self._zeros:
            self.zero(pad, field, coarse)
        change = self.change(pad, field, coarse)
        change = np.abs(change if field == "image" else magnitude(field, change))
        return float(change.mean() if field in ("shear", "image") else change.max())

    def change(self, pad: str, field: str, coarse: np.ndarray) -> np.ndarray:
        """A reading less its zero. `measure` must have seen that field."""
        return coarse - self._zeros[pad, field]

    def zero(self, pad: str, field: str, coarse: np.ndarray) -> None:
        """Measure from this reading on."""
        self._zeros[pad, field] = coarse
