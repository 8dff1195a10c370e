"""The demonstrator for both plugs: aim by eye, land softly, then press lightly and give way to what the pads feel.

It is never told where the socket is. It knows only where the case is, roughly, and the load on the pads.
"""

from dataclasses import dataclass

import numpy as np

from rate_sim.hand import Hand
from rate_sim.scenes.unsteady_hand import UnsteadyHand, beyond, limit

_AIM_ERROR_M = 0.7e-3
_APPROACH_SPEED, _SLIDE_SPEED, _TURN_SPEED = 0.035, 0.006, 0.25  # m/s and rad/s
_GAIN = 3.0  # speed for each metre still to go, 1/s
_FEELING_HEIGHT = 3e-3  # below this, above the throat, it goes by touch alone
_IGNORED_N, _IGNORED_NM = 0.3, 0.002  # a sideways load below these may be the cable
_GIVE_WAY = 0.004  # m/s for each newton beyond that


@dataclass(frozen=True)
class Manner:
    """How it presses, against the tip's expected height above the throat.

    Attributes:
        heights: In metres, increasing.
        descents: Its unopposed speed at each, in m/s.
        stalls: The push from below at which it stops descending, in newtons.
        give_way_in_yaw: Rad/s for each newton metre.
    """

    heights: tuple[float, ...]
    descents: tuple[float, ...]
    stalls: tuple[float, ...]
    give_way_in_yaw: float = 0.0


class InsertionExpert:
    """An `Expert`."""

    busy = False

    def __init__(
        self, hand: Hand, manner: Manner, rng: np.random.Generator, aim: np.ndarray, yaw: float | None = None
    ) -> None:
        """`aim`, (3,), and `yaw` are the tool's with the tip at the throat, were everything as it looks."""
        self._hand, self._manner = UnsteadyHand(hand, rng), manner
        self._yaw = self._hand.yaw if yaw is None else yaw
        self._aim = aim + np.append(rng.normal(0, _AIM_ERROR_M, 2), 0)

    def step(self) -> np.ndarray:
        to_go = self._aim - self._hand.tool[:3, 3]
        return self._approach(to_go) if -to_go[2] > _FEELING_HEIGHT else self._feel(-to_go[2])

    def _approach(self, to_go: np.ndarray) -> np.ndarray:
        # Staying inside a cone above the aim lines the plug up before it lands.
        room = -to_go[2] - _FEELING_HEIGHT - np.linalg.norm(to_go[:2])
        descent = np.clip(_GAIN * room, self._manner.descents[-1], _APPROACH_SPEED)
        turn = np.clip(_GAIN * (self._yaw - self._hand.yaw), -_TURN_SPEED, _TURN_SPEED)
        return self._hand.move(np.append(limit(_GAIN * to_go[:2], _APPROACH_SPEED), -descent), turn)

    def _feel(self, height: float) -> np.ndarray:
        manner, force = self._manner, self._hand.force()
        stall_n = np.interp(height, manner.heights, manner.stalls)
        descent = np.interp(height, manner.heights, manner.descents) * max(1 - force[2] / stall_n, -1)
        slide = limit(_GIVE_WAY * beyond(force[:2], _IGNORED_N), _SLIDE_SPEED)
        turn = np.clip(manner.give_way_in_yaw * beyond(self._hand.twist(), _IGNORED_NM), -_TURN_SPEED, _TURN_SPEED)
        return self._hand.move(np.append(slide, -descent), float(turn))
