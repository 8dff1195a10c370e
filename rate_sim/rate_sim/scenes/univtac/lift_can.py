"""Stand up a lying can of one of three sizes. The grip must suit its diameter, and let it pivot."""

import math

import mujoco
import numpy as np

from rate_sim.hand import Hand, Script
from rate_sim.poses import UP, angle, pose
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import (
    GEL_SCALE,
    MM,
    NEARER,
    OPEN,
    WITHIN_8_DEGREES,
    BenchmarkScene,
    grasp_at,
    side_view,
)
from rate_sim.scenes.univtac.props import RED, Props

_GRAMS = {40: 99, 50: 155, 60: 223}  # by diameter
_LENGTH, _FRICTION = 80, 0.5
_LYING = np.array([-1.0, 0.0, 0.0])


class LiftCan(BenchmarkScene):
    """The `Scene` for `lift_can_sim`."""

    hardware = side_view(NEARER)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        can, largest = Props(spec := mujoco.MjSpec(), "object", _FRICTION, RED, free=True), max(_GRAMS)
        can.cylinder(largest, (0, 0, 0), (0, 0, _LENGTH), grams=_GRAMS[largest], name="can")
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        self._resize(int(rng.choice(list(_GRAMS))))
        base = MM * (700 - NEARER + rng.uniform(-20, 20)), MM * rng.uniform(-50, 50), self._diameter / 2
        grasp = grasp_at(base + MM * (65 * _LYING - 8 * UP), math.radians(rng.uniform(-30, -10)))
        return self.begin(pose(base, -math.pi / 2), grasp, OPEN)

    def _resize(self, diameter: int) -> None:
        """The model was compiled with the largest can, so its bounding boxes hold for all."""
        can, mass, radius = self.model.body("object"), _GRAMS[diameter] / 1000, diameter * MM / 2
        across = mass * (3 * radius**2 + (_LENGTH * MM) ** 2) / 12
        can.mass, can.inertia = mass, (across, across, mass * radius**2 / 2)
        self.model.geom("can").size[0], self._diameter = radius, 2 * radius
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))

    def achieved(self) -> bool:
        return self.position[2] < 10 * MM and self.tilt < WITHIN_8_DEGREES

    def lost(self) -> str | None:
        return "the can slipped out" if self.slip > 50 * MM and angle(self.axis, _LYING) < WITHIN_8_DEGREES else None

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.grip(self._diameter, 0.75 * GEL_SCALE * MM)
        yield from self.raise_on_base(hand, speed=0.05)  # any faster, and the can swings through the upright
        if math.cos(self.tilt) <= 0.95:
            yield from self.let_hang(hand)
        yield from hand.open_to(OPEN)
