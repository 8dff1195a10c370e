"""Put a bottle in a shelf. The hand must pitch to get in, and loosen its grip so that the bottle hangs upright."""

import math

import mujoco
import numpy as np

from rate_sim.hand import GRIP_M, Hand, Script
from rate_sim.poses import UP, pose
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, NEARER, OPEN, WITHIN_15_DEGREES, BenchmarkScene, grasp_at, side_view
from rate_sim.scenes.univtac.props import WOOD, Props, add_bottle

_FRICTION, _NECK = 1.0, 25 * MM
_GOAL, _TOLERANCE = MM * np.array([-200, 0, 210]), MM * np.array([20, 100, 20])  # from the middle of the shelf's base


class PutBottleInShelf(BenchmarkScene):
    """The `Scene` for `put_bottle_in_shelf_sim`."""

    hardware = side_view(NEARER)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        add_bottle(spec := mujoco.MjSpec(), _FRICTION)
        shelf = Props(spec, "shelf", _FRICTION, WOOD)
        shelf.box((-250, -250, 0), (250, 250, 206))
        shelf.box((-250, -250, 456), (250, 250, 500))
        shelf.box((123, -200, 206), (250, 200, 456))
        for side in (-250, 200):
            shelf.box((-250, side, 206), (250, side + 50, 456))
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        shelf = MM * np.array([900 - NEARER + rng.uniform(-50, 50), 0, 0])
        self.place("shelf", pose(shelf))
        self._goal, base = shelf + _GOAL, MM * np.array([500 - NEARER, rng.uniform(-30, 30), 0])
        grasp = grasp_at(base + MM * rng.uniform(110, 120) * UP, math.radians(rng.uniform(-10, 10)))
        return self.begin(pose(base), grasp, _NECK - 2 * GRIP_M)

    def achieved(self) -> bool:
        return bool((np.abs(self.position - self._goal) < _TOLERANCE).all()) and self.tilt < WITHIN_15_DEGREES

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.move_by(MM * rng.uniform(150, 200) * UP, speed=0.15)
        yield from hand.move_to(hand.tool @ pose((0, 0, 0), math.radians(rng.uniform(60, 71))))
        yield from self.let_hang(hand)
        above = self._goal + 10 * MM * UP  # the rim of a base that hangs askew must clear the floor
        yield from hand.move_by((above - self.position) * UP)
        yield from hand.move_by(above - self.position, speed=0.15)
        yield from hand.move_by(self._goal + 3 * MM * UP - self.position)
        yield from hand.open_to(OPEN / 2)
