"""The USB demonstrator: aim by eye, land softly, then press lightly and give way to what the pads feel.

It is never told where the socket is. It knows only where the case is, roughly, and the force on the pads.
"""

import math
from collections.abc import Iterable

import numpy as np

from rate_core import xarm
from rate_core.trajectory import PLAN_STEPS
from rate_sim.gel import GelPad

_AIM_ERROR_M = 0.7e-3
_TREMOR_M_PER_S, _TREMOR_MEMORY_S = 1.0e-3, 0.25
# Occasional twitches, so that the demonstrations also show how to recover from pressing too hard or the wrong way.
_TWITCHES_PER_S, _TWITCH_M = 1.0, 0.25e-3

_APPROACH_SPEED, _SLIDE_SPEED = 0.035, 0.006  # m/s
_GAIN = 3.0  # speed for each metre still to go, 1/s
_FEELING_HEIGHT = 3e-3  # below this, above the throat, it goes by touch alone
# Unopposed descent in m/s against the tip's expected height: slow for the floor, brisk inside, slow for the lead-in.
_HEIGHTS, _DESCENTS = (-9e-3, -7e-3, -3e-3, -1e-3), (0.005, 0.010, 0.010, 0.005)
_STALL_N = 6.0  # the push from below at which it stops descending
_IGNORED_N = 0.3  # a sideways force below this may be the cable
_GIVE_WAY = 0.004  # m/s for each newton beyond that


class UsbExpert:
    """The `Expert` for `usb_insertion`."""

    def __init__(
        self, aim: np.ndarray, rng: np.random.Generator, pads: Iterable[GelPad], start: np.ndarray, period_s: float
    ) -> None:
        """`aim`, (3,), is where the tool would be with the tip at the throat, were everything as it looks."""
        self._rng, self._pads, self._period_s = rng, list(pads), period_s
        self._positions = start
        self._tool = xarm.tool_pose(start)
        self._aim = aim + np.append(rng.normal(0, _AIM_ERROR_M, 2), 0)
        self._tremor = np.zeros(3)

    def step(self) -> np.ndarray:
        to_go = self._aim - self._tool[:3, 3]
        velocity = _approach(to_go) if -to_go[2] > _FEELING_HEIGHT else self._feel(-to_go[2])
        kept = math.exp(-self._period_s / _TREMOR_MEMORY_S)
        self._tremor = kept * self._tremor + self._rng.normal(0, _TREMOR_M_PER_S * math.sqrt(1 - kept**2), 3)
        twitch = self._rng.normal(0, _TWITCH_M, 3) * (self._rng.random() < _TWITCHES_PER_S * self._period_s)
        self._tool[:3, 3] += (velocity + self._tremor) * self._period_s + twitch
        previous, self._positions = self._positions, xarm.reach(self._tool, self._positions)
        return self._positions + np.arange(PLAN_STEPS)[:, None] * (self._positions - previous)

    def _feel(self, height: float) -> np.ndarray:
        force = np.sum([pad.force() for pad in self._pads], axis=0)
        sideways = force[:2] - force[:2].clip(-_IGNORED_N, _IGNORED_N)
        descent = np.interp(height, _HEIGHTS, _DESCENTS) * max(1 - force[2] / _STALL_N, -1)
        return np.append(_limit(_GIVE_WAY * sideways, _SLIDE_SPEED), -descent)


def _approach(to_go: np.ndarray) -> np.ndarray:
    # Staying inside a cone above the aim lines the plug up before it lands.
    room = -to_go[2] - _FEELING_HEIGHT - np.linalg.norm(to_go[:2])
    descent = np.clip(_GAIN * room, _DESCENTS[-1], _APPROACH_SPEED)
    return np.append(_limit(_GAIN * to_go[:2], _APPROACH_SPEED), -descent)


def _limit(velocity: np.ndarray, speed: float) -> np.ndarray:
    return velocity * speed / max(float(np.linalg.norm(velocity)), speed)
