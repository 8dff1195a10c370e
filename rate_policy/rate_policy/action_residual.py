"""The residual that `rate improve` fits: under load, it shifts the tool's target by what the history of touch says."""

from collections.abc import Mapping

import numpy as np

from rate_core.observation import Touch
from rate_core.task import Task
from rate_policy.config import ResidualConfig
from rate_policy.touch_history import TouchHistory
from rate_policy.wiggle import NOMINAL_HZ

LOADS = (0.5, 1.0)  # between these multiples of the benign load, it grows from nothing to its full size


class ActionResidual:
    """One episode's."""

    def __init__(self, task: Task, config: ResidualConfig) -> None:
        self.history, self._robot = TouchHistory(task, config.fields, config.lags_s), task.require_robot()
        self._weights, self._bound_m = np.array(config.weights), config.bound_mm / 1000
        # A relative target builds on the last, so at a higher rate each step's shift is smaller.
        self._scale = min(NOMINAL_HZ / task.rate_hz, 1)

    def offset(self, step: int, state: np.ndarray, touch: Mapping[str, Touch]) -> np.ndarray:
        """What to add to the policy's target, (joints,). It neither turns the tool nor moves the gripper."""
        features, load, tool = self.history.update(step, state, touch)
        shift = self._weights @ features
        length = np.linalg.norm(shift)
        if not np.isfinite(load + length):  # the guard stops the arm if a pad stays like that
            return np.zeros(len(state))
        shift *= self._scale * np.interp(load, LOADS, (0, 1)) * self._bound_m / max(length, self._bound_m)
        return np.append(self._robot.joint_step(state, np.append(tool[:3, :3] @ shift, np.zeros(3))), 0)
