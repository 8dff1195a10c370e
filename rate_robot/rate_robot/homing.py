"""The motions that the arm node makes by itself, when asked."""

import numpy as np

from rate_core import xarm
from rate_core.rig import Limits
from rate_core.trajectory import Trajectory

RETREAT_M = 0.03
_RETREAT_POINTS = 10
_RETREAT_SPEED = 0.02  # m/s
_JOINT_SPEED = 0.2  # rad/s
_REACH_M = 1.0  # the tool moves at most about this far for each radian of a joint


def homing_path(start: np.ndarray, home: np.ndarray, limits: Limits, now_ns: int) -> Trajectory:
    """A slow retreat along the tool axis, then a line in joint space to `home`, (8,). The gripper stays as it is."""
    tool = xarm.tool_pose(start)
    points = [start]
    for _ in range(_RETREAT_POINTS):
        tool[:3, 3] -= RETREAT_M / _RETREAT_POINTS * tool[:3, 2]
        points.append(xarm.reach(tool, points[-1]))
    points.append(np.append(home[:7], start[7]))
    joint_speed = min(_JOINT_SPEED, limits.joint_speed / 2, limits.tool_speed / _REACH_M / 2)
    shortest_s = RETREAT_M / _RETREAT_POINTS / min(_RETREAT_SPEED, limits.tool_speed / 2)
    seconds = np.maximum(np.abs(np.diff(points, axis=0)).max(axis=1) / joint_speed, shortest_s)
    return Trajectory(now_ns, now_ns + (1e9 * seconds.cumsum()).astype(np.int64), np.array(points[1:]))


def opening_path(start: np.ndarray, limits: Limits, now_ns: int) -> Trajectory:
    """The gripper opens fully, and the arm stays where it is."""
    return Trajectory.from_plan(now_ns, round(1e9 * start[7] / limits.gripper_speed), np.append(start[:7], 0)[None])
