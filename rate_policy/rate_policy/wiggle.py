"""The wiggle, an optional addition to the paper: under load, the tool's target goes round a small circle.

A demonstrator's hand is never still, and that is what frees a part held by friction. Imitation averages the
unsteadiness away, and the policy stalls.
"""

import math
from collections.abc import Mapping

import numpy as np

from rate_core.grasp import GraspLoad
from rate_core.observation import Touch
from rate_core.touch import coarsen
from rate_policy.folder import Manifest

_TURNS_PER_S = 1.0
# Between these it grows from nothing to its full size: multiples of the task's benign level, and predicted alerts.
_LOADS, _ALERTS = (1.0, 1.5), (0.05, 0.25)
# A relative target builds on the last one, so an offset that is added more often carries the tool further: in the
# simulated cell, by this power of the rate. The circle is kept as large as it is at the nominal rate.
NOMINAL_HZ, _GROWTH = 20.0, 0.6


class Wiggle:
    """One episode's wiggle."""

    def __init__(self, manifest: Manifest) -> None:
        self._task, self._switch = manifest.task, manifest.wiggle_switch
        self._robot = manifest.task.require_robot()
        self._grasp, self._radius_m = GraspLoad(manifest.task.contact.regrasp), manifest.wiggle_mm / 1000
        if manifest.network.transformer.relative_actions:
            scale = (NOMINAL_HZ / self._task.rate_hz) ** _GROWTH
            self._radius_m *= scale if self._switch == "load" else min(scale, 1)  # as older policies had it

    def strength(self, step: int, state: np.ndarray, touch: Mapping[str, Touch] | None, alert: float | None) -> float:
        """The share of its full size that it has at `step`. Call it at every step."""
        if self._switch == "alert":
            return float(np.interp(alert or 0.0, _ALERTS, (0, 1)))
        time_ns, contact = step * self._task.period_ns, self._task.contact
        self._grasp.update_gripper(time_ns, state[self._task.gripper_mask])
        loads = [
            self._grasp.measure(time_ns, pad, field, coarsen(frame)) / contact.benign_level(field)
            for pad, reading in (touch or {}).items()
            for field, frame in reading.fields().items()
        ]
        return float(np.interp(max(loads, default=0.0), _LOADS, (0, 1)))

    def offset(self, step: int, positions: np.ndarray, strength: float) -> np.ndarray:
        """What to add to `positions`, (joints,). It moves the tool across its axis, and neither turns it nor grips."""
        if not strength > 0:
            return np.zeros_like(positions)
        angle, tool = math.tau * _TURNS_PER_S * step / self._task.rate_hz, self._robot.tool_pose(positions)
        shift = strength * self._radius_m * tool[:3, :2] @ (math.cos(angle), math.sin(angle))
        return np.append(self._robot.joint_step(positions, np.append(shift, np.zeros(3))), 0)
