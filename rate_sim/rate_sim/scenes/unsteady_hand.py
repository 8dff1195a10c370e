"""The hand of the experts that steer by touch at every step."""

import math

import cv2
import numpy as np

from rate_core.trajectory import PLAN_STEPS
from rate_sim.hand import Hand

_TREMOR_M_PER_S, _TREMOR_MEMORY_S = 1.0e-3, 0.25
# Occasional twitches, so that the demonstrations also show how to recover from pressing too hard or the wrong way.
_TWITCHES_PER_S, _TWITCH_M = 1.0, 0.12e-3  # twice this trips the shear guard in one attempt in twenty


class UnsteadyHand:
    """Moves the tool as it is told, give or take.

    Attributes:
        tool: The pose that it has commanded, (4, 4).
    """

    def __init__(self, hand: Hand, rng: np.random.Generator) -> None:
        self._robot, self._rng, self._period_s = hand.robot, rng, hand.period_s
        self._positions, self._tremor = hand.positions, np.zeros(3)
        self.tool, self.force, self.twist = hand.tool, hand.force, hand.twist

    @property
    def yaw(self) -> float:
        """The tool's turn about the vertical."""
        return math.atan2(self.tool[1, 0], self.tool[0, 0])

    def move(self, velocity: np.ndarray, turn: float = 0.0) -> np.ndarray:
        """One step at `velocity`, (3,), and `turn` rad/s about the vertical. Return the plan, (PLAN_STEPS, joints)."""
        kept = math.exp(-self._period_s / _TREMOR_MEMORY_S)
        self._tremor = kept * self._tremor + self._rng.normal(0, _TREMOR_M_PER_S * math.sqrt(1 - kept**2), 3)
        twitch = self._rng.normal(0, _TWITCH_M, 3) * (self._rng.random() < _TWITCHES_PER_S * self._period_s)
        self.tool[:3, 3] += (velocity + self._tremor) * self._period_s + twitch
        self.tool[:3, :3] = cv2.Rodrigues(np.array([0, 0, turn * self._period_s]))[0] @ self.tool[:3, :3]
        previous, self._positions = self._positions, self._robot.solve_ik(self.tool, self._positions)
        return self._positions + np.arange(PLAN_STEPS)[:, None] * (self._positions - previous)


def beyond(values: np.ndarray | float, ignored: float) -> np.ndarray:
    """How far each of `values` is outside plus or minus `ignored`."""
    return values - np.clip(values, -ignored, ignored)


def limit(velocity: np.ndarray, speed: float) -> np.ndarray:
    """`velocity`, slowed to `speed` if it is faster."""
    return velocity * speed / max(float(np.linalg.norm(velocity)), speed)
