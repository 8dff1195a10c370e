"""The USB demonstrator: aim by eye, land softly, press lightly while sliding towards the hole, then push home."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rate_core import xarm
from rate_core.trajectory import PLAN_STEPS
from rate_sim.gel import SHEAR_STIFFNESS, GelPad

_AIM_ERROR_M = 0.7e-3
_TREMOR_M_PER_S, _TREMOR_MEMORY_S = 1.0e-3, 0.25

_APPROACH_SPEED, _LANDING_SPEED, _SLIDE_SPEED, _PUSH_SPEED = 0.035, 0.005, 0.004, 0.012  # m/s
_GAIN = 3.0  # speed for each metre still to go, 1/s
_LANDING_HEIGHT = 1.5e-3
_CONTACT_N, _PRESS_N, _PUSH_N = 1.0, 4.0, 6.0
_ADMITTANCE = 0.0006  # m/s for each newton short of the wanted force
_ENTERED_M = 0.7e-3


@dataclass(frozen=True)
class Port:
    """What the demonstrator knows of the socket.

    Attributes:
        seen: Where the tool would be with the tip at the throat, were the socket and the grasp as they look, (3,).
        depth: From the throat to the floor, in metres.
        tip_offset: The tip's true place from the throat, (3,). It stands in for a person's sense of which way the
            plug wants to go, so it is used only once the pads feel contact or the tip is inside.
    """

    seen: np.ndarray
    depth: float
    tip_offset: Callable[[], np.ndarray]


class UsbExpert:
    """The `Expert` for `usb_insertion`."""

    def __init__(
        self, port: Port, rng: np.random.Generator, pads: Mapping[str, GelPad], start: np.ndarray, period_s: float
    ) -> None:
        self._port, self._rng, self._pads, self._period_s = port, rng, pads, period_s
        self._positions = start
        self._tool = xarm.tool_pose(start)
        self._aim = port.seen + np.append(rng.normal(0, _AIM_ERROR_M, 2), 0)
        self._tremor = np.zeros(3)
        self._landed = False

    def step(self) -> np.ndarray:
        kept = math.exp(-self._period_s / _TREMOR_MEMORY_S)
        self._tremor = kept * self._tremor + self._rng.normal(0, _TREMOR_M_PER_S * math.sqrt(1 - kept**2), 3)
        self._tool[:3, 3] += (self._velocity() + self._tremor) * self._period_s
        previous, self._positions = self._positions, xarm.reach(self._tool, self._positions)
        return self._positions + np.arange(PLAN_STEPS)[:, None] * (self._positions - previous)

    def _velocity(self) -> np.ndarray:
        # Each pad's y points down the finger, so a push from below moves it backwards.
        felt_n = -SHEAR_STIFFNESS * sum(pad.deflection[1] for pad in self._pads.values())
        tip = self._port.tip_offset()
        entered = tip[2] < -_ENTERED_M
        self._landed |= entered or felt_n > _CONTACT_N
        if not self._landed:
            return self._approach()
        slide = _limit(-2 * _GAIN * tip[:2], _SLIDE_SPEED)
        if entered:
            free_speed = np.clip(_GAIN * (tip[2] + self._port.depth), _LANDING_SPEED / 2, _PUSH_SPEED)
            return np.append(slide / 2, -free_speed * max(1 - felt_n / _PUSH_N, -1))
        return np.append(slide, -(_LANDING_SPEED if felt_n < _CONTACT_N else _ADMITTANCE * (_PRESS_N - felt_n)))

    def _approach(self) -> np.ndarray:
        to_go = self._aim - self._tool[:3, 3]
        # Staying inside a cone above the aim lines the plug up before it lands.
        room = -to_go[2] - _LANDING_HEIGHT - np.linalg.norm(to_go[:2])
        descent = np.clip(_GAIN * room, _LANDING_SPEED, _APPROACH_SPEED)
        return np.append(_limit(_GAIN * to_go[:2], _APPROACH_SPEED), -descent)


def _limit(velocity: np.ndarray, speed: float) -> np.ndarray:
    return velocity * speed / max(float(np.linalg.norm(velocity)), speed)
