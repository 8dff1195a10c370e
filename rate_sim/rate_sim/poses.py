"""Poses for scenes and their experts. A pose is (4, 4), in metres and radians in the robot's base frame."""

import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

UP = np.array([0.0, 0.0, 1.0])


def pose(position: ArrayLike, pitch: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    """Turned by `pitch` about y, and then by `yaw` about z."""
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_euler("yz", [pitch, yaw]).as_matrix(), position
    return result


def pointing_down(position: ArrayLike, pitch: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    """A tool's pose. Its fingers close along y, and a negative `pitch` points it away from the robot."""
    return pose(position, pitch, yaw) @ np.diag([1.0, -1.0, -1.0, 1.0])


def quaternion(placed: np.ndarray) -> np.ndarray:
    """A pose's rotation as MuJoCo takes it."""
    result = np.empty(4)
    mujoco.mju_mat2Quat(result, placed[:3, :3].flatten())
    return result


def angle(first: np.ndarray, second: np.ndarray) -> float:
    """Between two unit vectors."""
    return math.acos(np.clip(first @ second, -1, 1))


def turn_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The least rotation vector that takes one unit vector to another."""
    axis = np.cross(first, second)
    return angle(first, second) * axis / (np.linalg.norm(axis) + 1e-12)


def relative(placed: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """A pose in the frame of another."""
    return np.linalg.inv(frame) @ placed
