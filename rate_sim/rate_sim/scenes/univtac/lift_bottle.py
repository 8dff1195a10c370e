"""Stand a lying bottle up against a wall. The grip must let its neck pivot, and not let it escape."""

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
from rate_sim.scenes.univtac.props import WOOD, Props, add_bottle

_FRICTION, _NECK, _BASE_X, _WALL_X = 0.5, 25 * MM, (670 - NEARER) * MM, (700 - NEARER) * MM
_PATIENCE_S = 15.0  # the benchmark's 300 actions


class LiftBottle(BenchmarkScene):
    """The `Scene` for `lift_bottle_sim`."""

    hardware = side_view(NEARER)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        add_bottle(spec := mujoco.MjSpec(), _FRICTION)
        Props(spec, "wall", _FRICTION, WOOD).box((700 - NEARER, -200, 0), (800 - NEARER, 200, 400))
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        base = _BASE_X + MM * rng.uniform(-10, 10), MM * rng.uniform(-50, 50), 25 * MM
        yaw, pitch = np.radians(rng.uniform((-10, -15), (10, 0)))
        lying = pose(base, -math.pi / 2, yaw)
        return self.begin(lying, grasp_at(base + MM * (130 * lying[:3, 2] - 15 * UP), pitch, yaw), OPEN)

    def achieved(self) -> bool:
        x, y, z = self.position / MM
        return x > 650 - NEARER and abs(y) < 100 and z < 1 and self.tilt < WITHIN_8_DEGREES

    def lost(self) -> str | None:
        lying = angle(self.axis, np.array([-1, 0, 0])) < WITHIN_8_DEGREES
        return "the bottle is still lying down" if self.data.time > _PATIENCE_S and lying else None

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.grip(_NECK, 0.7 * GEL_SCALE * MM)
        yield from self.raise_on_base(hand)
        if (shortfall := _BASE_X - self.position[0]) >= 10 * MM:
            yield from hand.move_to(hand.tool @ pose((0, 0, 0), math.radians(30)))
            room = _WALL_X - 32 * MM - hand.tool[0, 3]  # the fingers must still have room to open
            yield from hand.move_by((min(shortfall + 20 * MM, room), 0, 0))
        yield from hand.open_to(OPEN / 2)
        yield from hand.wait(0.3)
