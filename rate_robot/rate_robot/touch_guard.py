"""Watches the pads for overload and for silence."""

import math
from dataclasses import dataclass

import numpy as np

from rate_core.rig import Limits
from rate_core.sampler import MAX_AGE_NS
from rate_core.touch import peak_depth, peak_shear

LOADED_SHEAR_M = 0.3e-3  # about 4 N on the tool; a held object's weight and cable stay below it


@dataclass(frozen=True)
class _Reading:
    stamp_ns: int
    peak_m: float


class TouchGuard:
    """Keeps each pad's newest peak depth and shear. A pad is guarded from its first frame on."""

    def __init__(self, limits: Limits) -> None:
        self._limits_mm = {"depth": limits.depth_mm, "shear": limits.shear_mm}
        self._readings: dict[tuple[str, str], _Reading] = {}

    def feel_depth(self, pad: str, stamp_ns: int, depth: np.ndarray) -> None:
        """Take a depth image, in metres."""
        self._feel(pad, "depth", _Reading(stamp_ns, peak_depth(depth)))

    def feel_shear(self, pad: str, stamp_ns: int, shear: np.ndarray) -> None:
        """Take a shear image, in metres."""
        self._feel(pad, "shear", _Reading(stamp_ns, peak_shear(shear)))

    def _feel(self, pad: str, field: str, reading: _Reading) -> None:
        # A frame that is not finite says nothing, so the pad goes stale.
        self._readings[pad, field] = (
            reading if math.isfinite(reading.peak_m) else self._readings.get((pad, field), _Reading(-MAX_AGE_NS, 0.0))
        )

    def caught_up(self, stamp_ns: int, pads: int) -> bool:
        """Whether depth and shear from that many pads have reached `stamp_ns`."""
        return sum(reading.stamp_ns >= stamp_ns for reading in self._readings.values()) >= 2 * pads

    @property
    def loaded(self) -> bool:
        """Whether something pushes on what the gripper holds."""
        return any(field == "shear" and seen.peak_m > LOADED_SHEAR_M for (_, field), seen in self._readings.items())

    def problem(self, now_ns: int) -> str | None:
        """Why the arm must not move, if it must not."""
        for (pad, field), reading in self._readings.items():
            if reading.peak_m * 1000 > self._limits_mm[field]:
                return f"the {pad} pad's {field} is {reading.peak_m * 1000:.2f} mm, over {self._limits_mm[field]} mm"
            if now_ns - reading.stamp_ns > MAX_AGE_NS:
                return f"the {pad} pad's {field} is stale"
        return None
