"""Insert a tube that is aimed a few millimetres off a leaning bore, which has half a millimetre of play."""

import math

import mujoco
import numpy as np

from rate_sim.hand import Hand, Script
from rate_sim.poses import pose, relative
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, WITHIN_8_DEGREES, WITHIN_15_DEGREES
from rate_sim.scenes.univtac.props import DARK, LOOKS
from rate_sim.scenes.univtac.tubes import LEAN, TubeScene

_BORE, _MOUTH = 21, np.array([-8, 0, 77])
_PROBE, _SPEED = 10 * MM, 0.025


class InsertTube(TubeScene):
    """The `Scene` for `insert_tube_sim`."""

    most_slip = 30 * MM

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        spec, block = cls.props(_BORE, 84, 0.0)
        (x, _, z), slope = _MOUTH, math.tan(LEAN)
        outline = (-50, 0), (50, 0), (50, 100), (x + (100 - z) / slope, 100), (-50, z - slope * (50 + x))
        block.mesh([(x, y, z) for x, z in outline for y in (-50, 50)], **LOOKS)
        out = pose(_MOUTH, -LEAN)[:3, 2]
        block.cylinder(_BORE, _MOUTH - out, _MOUTH + 0.1 * out, rgba=DARK, **LOOKS)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        foot = MM * np.array([600 + rng.uniform(-5, 5), rng.uniform(-10, 10), 0])
        self.place("block", pose(foot))
        self.place("bore", bore := pose(foot + MM * _MOUTH, -LEAN))
        error = rng.choice([-1, 1], 2) * rng.uniform(1, 4, 2)
        return self.hold_tube(rng, bore @ pose(MM * np.append(error, 2)), -LEAN)

    def achieved(self) -> bool:
        depth, aside, askew = self.in_bore()
        return depth > 30 * MM and aside < 5 * MM and askew < WITHIN_15_DEGREES and not self.lost()

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        bore = self.pose_of("bore")
        yield from self._probe(hand, -bore[:3, 2])
        depth, _, askew = self.in_bore()
        if depth <= 20 * MM or askew > WITHIN_8_DEGREES:
            yield from hand.move_by(-bore[:3, :2] @ relative(hand.tool, bore)[:2, 3], _SPEED / 2)
            yield from self._probe(hand, -bore[:3, 2])
        yield from hand.move_by(-40 * MM * bore[:3, 2], _SPEED)

    def _probe(self, hand: Hand, inwards: np.ndarray) -> Script:
        """Up to two steps, of which the first to meet resistance is the last."""
        for _ in range(2):
            before = self.position
            yield from hand.move_by(_PROBE * inwards, _SPEED)
            if (self.position - before) @ inwards < _PROBE - MM:
                return
