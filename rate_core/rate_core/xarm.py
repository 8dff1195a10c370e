"""The xArm 7 and its gripper: names, limits and kinematics, in metres and radians in `link_base`."""

import math

import cv2
import numpy as np

BASE_FRAME = "link_base"
ARM_JOINTS = tuple(f"joint{number}" for number in range(1, 8))
GRIPPER_JOINT = "drive_joint"  # 0 is open
JOINTS = (*ARM_JOINTS, GRIPPER_JOINT)

# Joints 2 and 4 have the SDK's ranges, which are tighter than the URDF's.
LOWER = np.array([-math.tau, -2.042, -math.tau, -0.1047, -math.tau, -1.693, -math.tau, 0.0])
UPPER = np.array([math.tau, 2.0246, math.tau, 3.927, math.tau, math.pi, math.tau, 0.85])

# Each joint's frame in its parent's: a translation, then a roll. Every joint turns about its own z.
ORIGINS = (
    ((0.0, 0.0, 0.267), 0.0),
    ((0.0, 0.0, 0.0), -math.pi / 2),
    ((0.0, -0.293, 0.0), math.pi / 2),
    ((0.0525, 0.0, 0.0), math.pi / 2),
    ((0.0775, -0.3425, 0.0), math.pi / 2),
    ((0.0, 0.0, 0.0), math.pi / 2),
    ((0.076, 0.097, 0.0), -math.pi / 2),
)
TOOL_LENGTH = 0.172  # flange to the point between the closed fingertips

_IK_ITERATIONS = 20
_IK_TOLERANCE = 1e-7
_IK_DAMPING = 1e-4  # bounds the step near a singularity


def frames(positions: np.ndarray) -> np.ndarray:
    """The poses of `link1` to `link7` and then the tool, (8, 4, 4), from the first seven `positions`."""
    poses = np.empty((8, 4, 4))
    pose = np.eye(4)
    for index, ((x, y, z), roll) in enumerate(ORIGINS):
        cos, sin = math.cos(positions[index]), math.sin(positions[index])
        cos_roll, sin_roll = math.cos(roll), math.sin(roll)
        pose = poses[index] = pose @ [
            [cos, -sin, 0.0, x],
            [cos_roll * sin, cos_roll * cos, -sin_roll, y],
            [sin_roll * sin, sin_roll * cos, cos_roll, z],
            [0.0, 0.0, 0.0, 1.0],
        ]
    poses[7] = pose
    poses[7, :3, 3] += TOOL_LENGTH * pose[:3, 2]
    return poses


def tool_pose(positions: np.ndarray) -> np.ndarray:
    """The tool's pose, (4, 4). Its z points out of the flange, and the fingers close along its y."""
    return frames(positions)[7]


def jacobian(poses: np.ndarray) -> np.ndarray:
    """The tool's velocity and then its spin for a unit speed of each joint, (6, 7), from what `frames` gives."""
    axes = poses[:7, :3, 2]
    return np.hstack([np.cross(axes, poses[7, :3, 3] - poses[:7, :3, 3]), axes]).T


def joint_step(poses: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """The least change of the joints, (7,), for a small translation and rotation of the tool, (6,)."""
    rates = jacobian(poses)
    return rates.T @ np.linalg.solve(rates @ rates.T + _IK_DAMPING * np.eye(6), motion)


def pose_error(target: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The translation and then the rotation vector, (6,), that take `pose` to `target`, both (4, 4)."""
    turn = target[:3, :3] @ pose[:3, :3].T
    return np.concatenate([target[:3, 3] - pose[:3, 3], cv2.Rodrigues(turn)[0].ravel()])


def reach(target: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Positions near `start`, (8,), that bring the tool as close as it gets to the pose `target`, (4, 4)."""
    positions = np.array(start, dtype=float)
    for _ in range(_IK_ITERATIONS):
        poses = frames(positions)
        error = pose_error(target, poses[7])
        if np.abs(error).max() < _IK_TOLERANCE:
            break
        positions[:7] += joint_step(poses, error)
        positions = positions.clip(LOWER, UPPER)
    return positions
