"""Push a tube into a bore that leans one of two ways. Only the way in which the tube first tips tells which."""

import math

import mujoco
import numpy as np

from rate_sim.hand import Hand, Script
from rate_sim.poses import UP, pose, turn_between
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, WITHIN_8_DEGREES
from rate_sim.scenes.univtac.props import DARK, LOOKS
from rate_sim.scenes.univtac.tubes import DIAMETER, LEAN, TubeScene

_BORE, _SPEED = 22, 0.03


class InsertHole(TubeScene):
    """The `Scene` for `insert_hole_sim`."""

    most_slip = 40 * MM

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        spec, block = cls.props(_BORE, 78, -math.tan(LEAN))
        block.box((-50, -50, 0), (50, 50, 100), **LOOKS)
        rim = [(math.cos(each) / math.cos(LEAN), math.sin(each)) for each in np.linspace(0, math.tau, 24)]
        block.mesh([(_BORE / 2 * x, _BORE / 2 * y, z) for x, y in rim for z in (99, 100.1)], rgba=DARK, **LOOKS)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        foot = MM * np.array([600 + rng.uniform(-20, 20), rng.uniform(-30, 30), 0])
        self.place("block", pose(foot))
        self.place("bore", pose(foot + 100 * MM * UP, -LEAN, rng.choice([0, math.pi])))
        return self.hold_tube(rng, pose(foot + 102 * MM * UP), 0.0)

    def achieved(self) -> bool:
        depth, aside, askew = self.in_bore()
        return depth > 40 * MM and aside < 10 * MM and askew < WITHIN_8_DEGREES and not self.lost()

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.move_by(-30 * MM * UP, _SPEED)
        tip_centre = self.position + DIAMETER / 2 * MM * self.axis
        yield from hand.swing(tip_centre, turn_between(self.axis, self.pose_of("bore")[:3, 2]), speed=2 * _SPEED)
        yield from hand.move_by(-40 * MM * self.axis, _SPEED)
