"""A timed command, and how it relates to a step's action."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PLAN_STEPS = 3  # points in a command: the action, and two more that keep the arm moving if the next tick is slow


@dataclass(frozen=True)
class Trajectory:
    """Joint positions to pass through.

    Attributes:
        stamp_ns: When the observation behind this command was taken.
        times_ns: When each point is due, on the same clock, increasing, (K,) int64.
        positions: (K, joints).
    """

    stamp_ns: int
    times_ns: np.ndarray
    positions: np.ndarray

    @classmethod
    def from_plan(cls, stamp_ns: int, period_ns: int, plan: np.ndarray) -> "Trajectory":
        """One point a step. The first, the step's action, is where the arm should be at the next step."""
        return cls(stamp_ns, stamp_ns + period_ns * np.arange(1, len(plan) + 1), np.asarray(plan, dtype=float))

    def at(self, time_ns: int) -> np.ndarray:
        """The position at `time_ns`: linear between points, and held before the first and after the last."""
        times = self.times_ns.tolist()
        if (after := bisect_right(times, time_ns)) in (0, len(times)):
            return self.positions[min(after, len(times) - 1)]
        start, end, before = times[after - 1], times[after], self.positions[after - 1]
        return before + (time_ns - start) / (end - start) * (self.positions[after] - before)


def joint_order(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each of `wanted` stands in `names`.

    Raises:
        ValueError: A wanted joint is absent or appears twice.
    """
    names = list(names)
    if missing := [name for name in wanted if name not in names]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f"it names {', '.join(repeated)} twice")
    return [names.index(name) for name in wanted]
