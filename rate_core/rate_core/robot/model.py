"""A robot's joints, limits and kinematics, in metres and radians in its base frame."""

from functools import reduce
from itertools import accumulate

import cv2
import numpy as np

from rate_core.robot.description import Pose, RobotDescription

_IK_ITERATIONS = 20
_IK_TOLERANCE = 1e-7
_IK_DAMPING = 1e-4  # bounds the step near a singularity


def to_matrix(pose: Pose) -> np.ndarray:
    """(4, 4)."""
    return np.array([*pose, (0, 0, 0, 1)], dtype=float)


def pose_error(target: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The translation and then the rotation vector, (6,), that take `pose` to `target`, both (4, 4)."""
    turn = target[:3, :3] @ pose[:3, :3].T
    shift, rotation = target[:3, 3] - pose[:3, 3], cv2.Rodrigues(turn)[0].ravel()
    return np.concatenate([shift, rotation])


class RobotModel:
    """Positions are the arm's joints from the base outwards, and then the gripper's. Kinematics ignore the gripper.

    Attributes:
        dof: How many joints the arm has.
        lower: Each joint's least position, (dof + 1,).
        upper: Each joint's greatest position, (dof + 1,).
        max_speed: Each arm joint's, in rad/s, (dof,).
    """

    def __init__(self, description: RobotDescription) -> None:
        arm, gripper = description.arm, description.gripper
        self.description, self.gripper = description, gripper
        self.name, self.base_frame, self.dof = description.name, description.base_frame, len(arm)
        self.arm_joints = tuple(joint.name for joint in arm)
        self.joints = (*self.arm_joints, gripper.joint)
        self.lower = np.array([*(joint.lower for joint in arm), min(gripper.open, gripper.closed)])
        self.upper = np.array([*(joint.upper for joint in arm), max(gripper.open, gripper.closed)])
        self.max_speed = np.array([joint.speed for joint in arm])
        self._axes, self._tool = np.array([joint.axis for joint in arm]), to_matrix(description.tool)
        # By Rodrigues' formula, a joint's transform is fixed + cosine * cos(angle) + sine * sin(angle).
        origins, skew = np.array([to_matrix(joint.origin) for joint in arm]), np.zeros((self.dof, 4, 4))
        skew[:, :3, :3] = np.cross(np.eye(3), self._axes[:, None])
        sine, cosine = origins @ skew, -origins @ skew @ skew
        self._terms = np.stack([origins - cosine, cosine, sine], axis=1).reshape(self.dof, 3, 16)

    def frames(self, positions: np.ndarray) -> np.ndarray:
        """The pose of each link and then of the tool, (..., dof + 1, 4, 4), from positions (..., dof or more)."""
        poses = np.array(list(accumulate([*self._joint_transforms(positions), self._tool], np.matmul)))
        return poses.swapaxes(0, 1).reshape(*np.shape(positions)[:-1], self.dof + 1, 4, 4)

    def tool_pose(self, positions: np.ndarray) -> np.ndarray:
        """(..., 4, 4). Its z points out of the gripper, and the fingers close along its y."""
        flange = reduce(np.matmul, self._joint_transforms(positions))
        return (flange @ self._tool).reshape(*np.shape(positions)[:-1], 4, 4)

    def tool_position(self, positions: np.ndarray) -> np.ndarray:
        """(..., 3)."""
        return self.tool_pose(positions)[..., :3, 3]

    def jacobian(self, positions: np.ndarray) -> np.ndarray:
        """The tool's linear and then angular velocity for a unit speed of each arm joint, (6, dof)."""
        return self._jacobian(self.frames(positions))

    def joint_step(self, positions: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """The least change of the arm's joints, (dof,), for a small translation and rotation of the tool, (6,)."""
        return _least_squares(self.jacobian(positions), motion)

    def solve_ik(self, target: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Positions near `start`, with its gripper, that bring the tool as close as it gets to `target`, (4, 4)."""
        positions = np.array(start, dtype=float)
        for _ in range(_IK_ITERATIONS):
            poses = self.frames(positions)
            error = pose_error(target, poses[-1])
            if np.abs(error).max() < _IK_TOLERANCE:
                break
            positions[: self.dof] += _least_squares(self._jacobian(poses), error)
            positions = positions.clip(self.lower, self.upper)
        return positions

    def _joint_transforms(self, positions: np.ndarray) -> np.ndarray:
        """Each link's pose in its parent's frame, (dof, N, 4, 4), for all N of `positions`."""
        angles = np.asarray(positions, dtype=float)[..., : self.dof].reshape(-1, self.dof).T
        weights = np.ones((*angles.shape, 3))
        weights[..., 1], weights[..., 2] = np.cos(angles), np.sin(angles)
        return (weights @ self._terms).reshape(self.dof, -1, 4, 4)

    def _jacobian(self, poses: np.ndarray) -> np.ndarray:
        axes = (poses[:-1, :3, :3] @ self._axes[:, :, None])[..., 0]
        return np.hstack([np.cross(axes, poses[-1, :3, 3] - poses[:-1, :3, 3]), axes]).T


def _least_squares(jacobian: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + _IK_DAMPING * np.eye(6), motion)
