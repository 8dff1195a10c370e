"""The residual that `rate improve` fits: while the tool is stuck, it draws a shift of its target from what it feels.

The mean alone leaves a part stuck wherever the pads cannot tell which way to give, so it samples around that mean.
"""

import math
from collections.abc import Mapping

import numpy as np

from rate_core.observation import Touch
from rate_core.task import Task
from rate_policy.config import ResidualConfig
from rate_policy.touch_history import TouchHistory
from rate_policy.wiggle import NOMINAL_HZ

_MEMORY_S = 0.25  # how long a draw lasts, so that the arm has time to follow it


class ActionResidual:
    """One episode's."""

    def __init__(self, task: Task, config: ResidualConfig) -> None:
        self.history, self._robot = TouchHistory(task, config.fields, config.lags_s), task.require_robot()
        self._weights, self._spread = np.array(config.weights), np.array(config.spread)
        self._bound_m, self._kept = config.bound_mm / 1000, math.exp(-1 / (task.rate_hz * _MEMORY_S))
        self._rng, self._draw = np.random.default_rng(0), np.zeros(3)  # seeded, so that a trial can be repeated
        # A relative target builds on the last, so at a higher rate each step's shift is smaller.
        self._scale = min(NOMINAL_HZ / task.rate_hz, 1)

    def offset(self, step: int, state: np.ndarray, touch: Mapping[str, Touch]) -> np.ndarray:
        """What to add to the policy's target, (joints,). It neither turns the tool nor moves the gripper."""
        features, stuck, tool = self.history.update(step, state, touch)
        self._draw = self._kept * self._draw + math.sqrt(1 - self._kept**2) * self._rng.standard_normal(3)
        shift = self._weights @ features + self._spread @ self._draw
        length = np.linalg.norm(shift)
        if not np.isfinite(stuck + length):  # the guard stops the arm if a pad stays like that
            return np.zeros(len(state))
        shift *= self._scale * stuck * self._bound_m / max(length, self._bound_m)
        return np.append(self._robot.joint_step(state, np.append(tool[:3, :3] @ shift, np.zeros(3))), 0)
