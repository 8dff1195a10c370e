"""The cap's demonstrator: turn, more slowly as it stiffens, and give way wherever the bottle pulls.

It is never told where the cap seats. It knows only the load on the pads.
"""

import numpy as np

from rate_sim.hand import Hand
from rate_sim.scenes.unsteady_hand import UnsteadyHand, beyond, limit

_TURN_SPEED, _RAMP_STEPS = 0.6, 6  # rad/s, reached over that many steps
_TIGHT_NM, _JUDGEMENT_NM = 0.105, 0.001  # the torque at which it stops, and its standard deviation between episodes
_GAIN = 7.0  # rad/s for each newton metre still to go
_IGNORED_N, _GIVE_WAY, _SLIDE_SPEED = 0.3, 0.0007, 0.006  # newtons; m/s for each beyond that; m/s


class BottleExpert:
    """The `Expert` for `bottle_cap`."""

    busy = False

    def __init__(self, hand: Hand, rng: np.random.Generator) -> None:
        self._hand, self._tight_nm, self._steps = UnsteadyHand(hand, rng), rng.normal(_TIGHT_NM, _JUDGEMENT_NM), 0

    def step(self) -> np.ndarray:
        self._steps += 1
        speed = np.clip(
            _GAIN * (self._tight_nm - self._hand.twist()), 0, _TURN_SPEED * min(self._steps / _RAMP_STEPS, 1)
        )
        slide = limit(_GIVE_WAY * beyond(self._hand.force(), _IGNORED_N), _SLIDE_SPEED)
        return self._hand.move(slide, -speed)
