"""The load on the pads, measured from the settled grasp. Gripping alone is benign, so it counts as zero."""

import numpy as np

from rate_core.touch import magnitude

_SETTLE_NS = 250_000_000


class GraspLoad:
    """Zeroes each pad at its first reading, and again until the gripper has been still for a quarter of a second."""

    def __init__(self, regrasp: float) -> None:
        """A gripper joint that moves further than `regrasp`, in its own units, has a new grasp."""
        self._regrasp = regrasp
        self._grip: np.ndarray | None = None
        self._settled_ns = -1
        self._zeros: dict[tuple[str, str], np.ndarray] = {}

    def update_gripper(self, time_ns: int, grip: np.ndarray) -> None:
        """Take the gripper's joint positions."""
        if self._grip is None:
            self._grip = grip
        elif np.count_nonzero(np.abs(grip - self._grip) > self._regrasp):
            self._grip, self._settled_ns = grip, time_ns + _SETTLE_NS

    def measure(self, time_ns: int, pad: str, field: str, coarse: np.ndarray) -> float:
        """How far a field, or a small `image`, is from its zero: shear and image on average, the others at most."""
        if time_ns <= self._settled_ns or (pad, field) not in self._zeros:
            self._zeros[pad, field] = coarse
        change = coarse - self._zeros[pad, field]
        change = np.abs(change if field == "image" else magnitude(field, change))
        return float(change.mean() if field in ("shear", "image") else change.max())
