"""The way home: a slow retreat along the tool axis, then a straight line in joint space."""

import numpy as np

from rate_core import xarm
from rate_core.trajectory import Trajectory

RETREAT_M = 0.03
_RETREAT_POINTS = 10
_RETREAT_SPEED = 0.02  # m/s
_JOINT_SPEED = 0.2  # rad/s


def homing_path(start: np.ndarray, home: np.ndarray, now_ns: int) -> Trajectory:
    """The timed path from `start` to `home`, both (8,). The gripper stays where it is."""
    tool = xarm.tool_pose(start)
    points = [start]
    for _ in range(_RETREAT_POINTS):
        tool[:3, 3] -= RETREAT_M / _RETREAT_POINTS * tool[:3, 2]
        points.append(xarm.reach(tool, points[-1]))
    points.append(np.append(home[:7], start[7]))
    seconds = np.maximum(
        np.abs(np.diff(points, axis=0)).max(axis=1) / _JOINT_SPEED, RETREAT_M / _RETREAT_POINTS / _RETREAT_SPEED
    )
    return Trajectory(now_ns, now_ns + (1e9 * seconds.cumsum()).astype(np.int64), np.array(points[1:]))
