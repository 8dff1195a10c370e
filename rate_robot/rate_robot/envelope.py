"""Where the arm may be: inside its joint ranges, with the tool inside the workspace."""

import numpy as np

from rate_core.rig import Workspace
from rate_core.robot.model import RobotModel


class Envelope:
    """Bounds on the arm's coordinates. An arm that is found outside them may come back in, but go no further out."""

    def __init__(self, robot: RobotModel, workspace: Workspace) -> None:
        lowest, highest = zip(workspace.x, workspace.y, workspace.z, strict=True)
        self._robot, self._names = robot, (*robot.arm_joints, "the tool's x", "the tool's y", "the tool's z")
        self._lower, self._upper = np.append(robot.lower[:-1], lowest), np.append(robot.upper[:-1], highest)

    def coordinates(self, positions: np.ndarray) -> np.ndarray:
        """The arm's joints and then the tool's x, y and z, (..., dof + 3)."""
        return np.concatenate([positions[..., : self._robot.dof], self._robot.tool_position(positions)], axis=-1)

    def breach(self, path: np.ndarray, start: np.ndarray | None = None, slack: float = 0.0) -> str | None:
        """The bound that the coordinates `path`, (K, dof + 3), pass by more than `start` does, in words."""
        if not np.count_nonzero((path < self._lower) | (path > self._upper)):  # as it nearly always is
            return None
        start = self._lower if start is None else start
        lower, upper = np.minimum(self._lower, start) - slack, np.maximum(self._upper, start) + slack
        outside = ((path < lower) | (path > upper)).any(axis=0)
        if not outside.any():
            return None
        index = outside.argmax()
        return f"{self._names[index]} outside {self._lower[index]:.3f} to {self._upper[index]:.3f}"
