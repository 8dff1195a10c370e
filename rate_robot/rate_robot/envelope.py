"""Where the arm may be: inside its joint ranges, with the tool inside the workspace."""

import numpy as np

from rate_core import xarm
from rate_core.rig import Workspace

_NAMES = (*xarm.ARM_JOINTS, "the tool's x", "the tool's y", "the tool's z")


def locate(positions: np.ndarray) -> np.ndarray:
    """The seven joints and then the tool's x, y and z, (10,)."""
    return np.concatenate([positions[:7], xarm.tool_pose(positions)[:3, 3]])


class Envelope:
    """Bounds on what `locate` gives. An arm that is found outside them may come back in, but go no further out."""

    def __init__(self, workspace: Workspace) -> None:
        lowest, highest = zip(workspace.x, workspace.y, workspace.z, strict=True)
        self._lower, self._upper = np.append(xarm.LOWER[:7], lowest), np.append(xarm.UPPER[:7], highest)

    def breach(self, path: np.ndarray, start: np.ndarray | None = None, slack: float = 0.0) -> str | None:
        """The bound that the places `path`, (K, 10), pass by more than `start`, (10,), does, in words."""
        start = self._lower if start is None else start
        lower, upper = np.minimum(self._lower, start) - slack, np.maximum(self._upper, start) + slack
        outside = ((path < lower) | (path > upper)).any(axis=0)
        if not outside.any():
            return None
        index = outside.argmax()
        return f"{_NAMES[index]} outside {self._lower[index]:.3f} to {self._upper[index]:.3f}"
