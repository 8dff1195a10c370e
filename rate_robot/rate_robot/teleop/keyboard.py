"""Jogging by key: one bounded step for each press."""

import math
from collections.abc import Callable

import numpy as np

from rate_core import topics
from rate_core.rig import Rig
from rate_core.robot.model import RobotModel
from rate_robot.teleop.jogger import Jogger

TAKE_OVER, FINE, HELP = "t", "\t", "?"
# Whatever sets the arm moving by itself or lets go of the object needs Shift, except for `g`.
SERVICE_KEYS = {
    "g": topics.START,
    " ": topics.STOP,
    "H": topics.HOME,
    "X": topics.RESET,
    "V": topics.OPEN,
    "Z": topics.ZERO,
    "1": topics.RECORD_START,
    "2": topics.RECORD_KEEP,
    "3": topics.RECORD_DISCARD,
    "n": topics.NEXT_SCENE,
}
SERVICE_HELP = """\
  g start or hand back   space stop   t take over   1 record   2 keep   3 discard   n next simulated scene
  H home   X reset a fault   V open the gripper   Z zero the pads   ? these keys"""
JOG_HELP = """\
  w/s forward/back   a/d left/right   r/f up/down   l/j roll   i/k pitch   u/o yaw   c/v close/open   Tab fine"""
JOG_KEYS = {  # for each part of a move, the positive way and then the negative
    **{"w": "Forward", "s": "Back", "a": "Left", "d": "Right", "r": "Up", "f": "Down"},
    **{"l": "Roll +", "j": "Roll -", "i": "Pitch +", "k": "Pitch -", "u": "Yaw +", "o": "Yaw -"},
    **{"c": "Close", "v": "Open"},
}
_STEPS = {key: (-1) ** index * np.eye(7)[index // 2] for index, key in enumerate(JOG_KEYS)}
_GRIPPER_SHARE = 0.5  # of a step, by which the opening changes
_MAX_QUEUED_STEPS = 3  # so that the arm stops soon after a held key is let go


class Keyboard(Jogger):
    """Give it every key with `press`."""

    def __init__(self, robot: RobotModel, rig: Rig, tell: Callable[[str], None]) -> None:
        super().__init__(robot, rig, tell)
        self._fine = False
        self._queued: np.ndarray | None = None

    def toggle_fine(self) -> float:
        """Change between coarse and fine steps, and return the new step in millimetres."""
        self._fine, self._queued = not self._fine, None
        return 1000 * self._step()[0]

    def press(self, key: str) -> bool:
        """Take a key, and say whether it asks for control of the arm."""
        if key not in (TAKE_OVER, *_STEPS):
            return False
        step, queued = self._step(), np.zeros(7) if self._queued is None else self._queued
        self._queued = (queued + step * _STEPS.get(key, 0)).clip(-_MAX_QUEUED_STEPS * step, _MAX_QUEUED_STEPS * step)
        return True

    def move(self, seconds: float) -> np.ndarray | None:
        if self._queued is None:
            return None
        most = seconds * self.speeds(fine=self._fine)
        move = self._queued.clip(-most, most)
        self._queued = None if (move == self._queued).all() else self._queued - move
        return move

    def release(self, *, was_driving: bool) -> None:
        super().release(was_driving=was_driving)
        self._queued = None

    def _step(self) -> np.ndarray:
        metres, radians = self.settings.step_mm / 1000, math.radians(self.settings.step_degrees)
        step = np.repeat([metres, radians, _GRIPPER_SHARE * self.settings.step_mm], [3, 3, 1])
        return step * (self.settings.fine if self._fine else 1)
