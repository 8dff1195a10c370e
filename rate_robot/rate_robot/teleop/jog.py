"""Small moves of the tool, as joint targets."""

import cv2
import numpy as np

from rate_core import xarm
from rate_core.rig import Limits

MAX_LEAD_RAD = 0.1  # of a target ahead of the arm
_MAX_LEAD_M, _MAX_GRIPPER_LEAD_RAD = 0.01, 0.03
_EDGE_M = 0.001  # targets stay this far inside the workspace
_JOINT_SPEED_SHARE = 0.5
_SINGULAR = 0.04  # the Jacobian's least singular value; at the shipped task's home it is about 0.2
_MISS = 0.1  # the share of a move by which the tool may stray from it


def jog(target: np.ndarray, move: np.ndarray, hold: np.ndarray, limits: Limits, seconds: float) -> np.ndarray:
    """The joint target, (8,), that follows `target` after `move`. A move that would be too fast is shortened.

    Args:
        target: The last target.
        move: Metres along and radians about the base's x, y and z, at the tool point, then radians of gripper, (7,).
        hold: Where the arm would come to rest.
        limits: The rig's.
        seconds: The time that the move may take.

    Raises:
        ValueError: The arm cannot move that way from here.
    """
    result = _move_tool(target, move[:6], limits, seconds) if move[:6].any() else target.copy()
    if _lead(result, hold) > max(_lead(target, hold), 1):  # a slow or stopped arm is waited for
        result = target.copy()
    if move[6]:
        reachable = hold[7] + _MAX_GRIPPER_LEAD_RAD * np.array([-1, 1])
        result[7] = np.clip(target[7] + move[6], *reachable.clip(xarm.LOWER[7], xarm.UPPER[7]))
    return result


def _move_tool(start: np.ndarray, move: np.ndarray, limits: Limits, seconds: float) -> np.ndarray:
    poses = xarm.frames(start)
    rates, here, box = xarm.jacobian(poses), poses[7, :3, 3], limits.workspace
    lower, upper = np.transpose([box.x, box.y, box.z])
    # Along the workspace's wall the tool slides, and from outside it may only come back.
    inside = move[:3].clip(np.minimum(lower + _EDGE_M - here, 0), np.maximum(upper - _EDGE_M - here, 0))
    move = np.append(inside, move[3:])
    if np.abs(move).max() < 1e-6:
        raise ValueError("the tool is at the edge of the workspace")
    budget = _JOINT_SPEED_SHARE * limits.joint_speed * seconds
    move = move * min(1, budget / np.abs(np.linalg.pinv(rates, 1e-3) @ move).max().clip(1e-12))
    goal = poses[7].copy()
    goal[:3, 3] += move[:3]
    goal[:3, :3] = cv2.Rodrigues(move[3:])[0] @ goal[:3, :3]
    result = xarm.reach(goal, start)
    reached = xarm.frames(result)
    if _freedom(xarm.jacobian(reached)) < min(_SINGULAR, _freedom(rates)) or np.abs(result - start).max() > 2 * budget:
        raise ValueError("the arm is near a singularity")
    if np.linalg.norm(xarm.pose_error(goal, reached[7])) > _MISS * np.linalg.norm(move):
        raise ValueError("a joint is at the end of its range")
    return result


def _freedom(rates: np.ndarray) -> float:
    return float(np.linalg.svd(rates, compute_uv=False)[-1])


def _lead(target: np.ndarray, hold: np.ndarray) -> float:
    """How far `target` is ahead, as a share of what is allowed."""
    apart = np.linalg.norm(xarm.tool_pose(target)[:3, 3] - xarm.tool_pose(hold)[:3, 3])
    return float(max(apart / _MAX_LEAD_M, np.abs(target - hold)[:7].max() / MAX_LEAD_RAD))
