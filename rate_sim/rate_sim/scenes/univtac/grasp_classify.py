"""Sort a cylinder by its texture, which only the pads can tell: knurled to the orange mat, and plain to the green."""

import math

import mujoco
import numpy as np

from rate_sim.hand import Hand, Script
from rate_sim.links import DRAWN_ONLY, FELT_ONLY
from rate_sim.poses import UP, pose
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import GEL_SCALE, MM, WITHIN_15_DEGREES, BenchmarkScene, grasp_at, with_head_camera
from rate_sim.scenes.univtac.props import DARK, LOOKS, Props

_FRICTION, _DIAMETER, _LENGTH = 2.5, 22, 90
_MATS = {False: (80, (0.2, 0.65, 0.25, 1)), True: (-80, (0.95, 0.55, 0.1, 1))}  # y and colour, by whether it is knurled
_RIDGES, _REPEATS, _RADII = 40, 8, (10.7, 11.4)  # around it, and along it
_NOWHERE = 5  # a geom group that is neither drawn nor felt


def _knurl() -> tuple[np.ndarray, np.ndarray]:
    """Points and faces of two crossed sets of helical grooves, which leave a pyramid in each diamond between them."""
    around, along = 2 * _RIDGES, 2 * _REPEATS
    ring, column = np.indices((along + 1, around))
    radius, turn = np.take(_RADII, (ring + column + 1) % 2), math.tau * column / around
    points = np.stack([radius * np.cos(turn), radius * np.sin(turn), _LENGTH * ring / along], axis=-1)
    faces = []
    for row, place in np.ndindex(along, around):
        corners = [(row + up) * around + (place + on) % around for up, on in ((0, 0), (0, 1), (1, 1), (1, 0))]
        a, b, c, d = np.roll(corners, (row + place + 1) % 2)  # each cell folds along its groove
        faces += [(a, b, c), (a, c, d)]
    return points, np.array(faces)


class GraspClassify(BenchmarkScene):
    """The `Scene` for `grasp_classify_sim`. Cameras always see the plain cylinder."""

    hardware = with_head_camera((1000, 0, 150), (-1, 0, 0), 72)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        prism = Props(spec := mujoco.MjSpec(), "object", _FRICTION, DARK, free=True)
        prism.cylinder(_DIAMETER, (0, 0, 0), (0, 0, _LENGTH), grams=34, name="plain")
        prism.mesh(*_knurl(), name="knurl", **LOOKS)
        mats = Props(spec, "mats", _FRICTION, DARK)
        for y, colour in _MATS.values():
            mats.box((375, y - 25, 0), (425, y + 25, 10), rgba=colour)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        knurled = bool(rng.integers(2))
        self.model.geom("plain").group, self.model.geom("knurl").group = (
            (DRAWN_ONLY, FELT_ONLY) if knurled else (0, _NOWHERE)
        )
        self._goal, base = MM * np.array([400, _MATS[knurled][0], 15]), MM * np.array([350, 0, 50])
        opening = MM * (_DIAMETER - 2 * GEL_SCALE * rng.uniform(0.5, 1.5))
        return self.begin(pose(base), grasp_at(base + MM * rng.uniform(40, 50) * UP), opening)

    def achieved(self) -> bool:
        near = np.abs(self.position - self._goal) < MM * np.array([20, 20, 10])
        return bool(near.all()) and self.tilt < WITHIN_15_DEGREES

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.move_by(self._goal - self.position)
