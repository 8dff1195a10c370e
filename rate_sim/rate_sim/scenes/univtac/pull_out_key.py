"""Turn a key until its hidden teeth line up with the keyway, just short of a hard stop, and pull it out."""

import math

import mujoco
import numpy as np

from rate_sim.hand import GRIP_M, Hand, Script
from rate_sim.links import UNSEEN
from rate_sim.poses import UP, pointing_down, pose
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, WITHIN_15_DEGREES, BenchmarkScene, grasp_at
from rate_sim.scenes.univtac.props import DARK, LOOKS, STEEL, Props

_FRICTION, _BOW, _BRASS = 2.0, 10 * MM, (0.8, 0.65, 0.25, 1)
_PLATES = (27, 29.9), (35.6, 40.8), (46.4, 57)  # heights of the lock between its grooves, with its base at 2
_KEY_HEIGHT, _HAND_TO_GRASP_CENTRE = 80.5 * MM, 131 * MM
_TOOL_YAW = math.pi / 2  # from the teeth; the other way of holding the bow would pass the wrist's range


class PullOutKey(BenchmarkScene):
    """The `Scene` for `pull_out_key_sim`. The lock's origin is on the key's axis, and its slot lies along x."""

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        key = Props(spec := mujoco.MjSpec(), "object", _FRICTION, _BRASS, free=True)
        key.cylinder(20, (-5, 0, 0), (5, 0, 0), grams=15)
        key.box((-2.5, -2.5, -53), (2.5, 2.5, -9), grams=8)
        for bottom, top in (-38.3, -34.5), (-49.1, -45.4):
            key.box((0, -2.25, bottom), (12.7, 2.25, top), grams=1)
        lock = Props(spec, "lock", _FRICTION, STEEL)
        lock.cylinder(100, (2, 0, 0), (2, 0, 57), **LOOKS)
        lock.box((-4.4, -3, 57), (14, 3, 57.1), rgba=DARK, **LOOKS)
        lock.box((-35, -35, 0), (35, 35, 27), group=UNSEEN)
        lock.box((3.2, 3, 27), (35, 35, 57), group=UNSEEN)  # this side of the slot goes through the grooves: the stop
        for bottom, top in _PLATES:
            lock.box((3.2, -35, bottom), (35, -3, top), group=UNSEEN)
            lock.box((14, -3, bottom), (35, 3, top), group=UNSEEN)
            for eighth in range(2, 7):  # around the shaft's hole
                lock.box((4.4, -15, bottom), (35, 15, top), eighth * math.tau / 8, group=UNSEEN)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        foot = MM * np.array([500 + rng.uniform(-5, 5), rng.uniform(-5, 5), 0])
        self._aligned, turned = np.radians(rng.uniform((-45, -90), (45, -45)))
        self.place("lock", pose(foot, yaw=self._aligned))
        origin, yaw = foot + _KEY_HEIGHT * UP, self._aligned + turned
        grasp = grasp_at(origin - MM * rng.uniform(10, 15) * UP, yaw=yaw + _TOOL_YAW)
        return self.begin(pose(origin, yaw=yaw), grasp, _BOW - 2 * GRIP_M)

    def achieved(self) -> bool:
        return self.position[2] > 90 * MM and self.tilt < WITHIN_15_DEGREES and not self.lost()

    def lost(self) -> str | None:
        hand_height = self.grasp_centre()[2] + _HAND_TO_GRASP_CENTRE
        return "the key slipped out" if hand_height - self.position[2] > 140 * MM else None

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        def turned_to(past: float) -> np.ndarray:
            return pointing_down(hand.tool[:3, 3], yaw=self._aligned + past + _TOOL_YAW)

        yield from hand.move_to(turned_to(rng.uniform(0.09, 0.16)), turn_speed=0.5)
        yield from hand.move_to(turned_to(0.05), turn_speed=0.3)
        yield from hand.move_by(30 * MM * UP, speed=0.03)
