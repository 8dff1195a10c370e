"""How a simulated attempt failed, from what the simulator knows."""

from collections import deque

import numpy as np

from rate_sim.cell import Cell
from rate_sim.contacts import touched_bodies

_CONTACT_N = 0.1
_RECENT_S, _STALLED_M, _STALLED_RAD = 2.0, 0.001, 0.02  # a tool that has lately moved less than this has stalled
_HELD_S = 0.25  # both pads touch an object for this long before it counts as held


def has_stalled(earlier: np.ndarray, now: np.ndarray) -> bool:
    """Whether two poses of the tool, (4, 4), are all but the same."""
    moved = np.abs(now - earlier)
    return bool(np.linalg.norm(moved[:3, 3]) < _STALLED_M and moved[:3, :3].max() < _STALLED_RAD)


class FailureWatch:
    """Call `update` after each step of one attempt."""

    def __init__(self, cell: Cell) -> None:
        self._cell, self._hz = cell, cell.task.rate_hz
        self._recent: deque[tuple[np.ndarray, bool]] = deque(maxlen=round(_RECENT_S * self._hz))
        self._touched = self._dropped = False
        self._held_steps, self._grip_mm = 0, 0.0

    def update(self, force: float, gripper: float) -> None:
        """Take the scene's contact force in newtons, and the gripper's position."""
        cell = self._cell
        self._recent.append((cell.scene.tool_pose(), force > _CONTACT_N))
        self._touched |= force > _CONTACT_N
        touched, closed_mm = touched_bodies(cell.model, cell.data), gripper / cell.robot.gripper.per_mm
        if set.intersection(*touched):
            self._held_steps, self._grip_mm, self._dropped = self._held_steps + 1, closed_mm, False
        elif not any(touched):
            # Fingers that have opened let go of it. Otherwise it slid out from between them.
            self._dropped |= self._held_steps > _HELD_S * self._hz and closed_mm >= self._grip_mm
            self._held_steps = 0

    def describe(self, otherwise: str | None = None) -> str:
        """In a few words. A scene that has given up gives its own reason, which a drop explains better."""
        if self._dropped or otherwise:
            return "dropped" if self._dropped else str(otherwise)
        if not self._touched:
            return "never made contact"
        poses, contacts = zip(*self._recent, strict=True)
        if has_stalled(poses[0], poses[-1]):
            return "stalled in contact" if any(contacts) else "stalled out of contact"
        return "still moving at the time limit"
