"""The benchmark's objects, from primitives. Sizes here are in millimetres, and masses in grams."""

import math
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from rate_sim.links import UNSEEN
from rate_sim.scenes.univtac.common import MM

Colour = tuple[float, float, float, float]
STEEL, DARK, WOOD = (0.7, 0.72, 0.75, 1), (0.08, 0.08, 0.09, 1), (0.45, 0.3, 0.18, 1)
BLUE, RED = (0.25, 0.45, 0.75, 1), (0.8, 0.18, 0.15, 1)
LOOKS: dict[str, Any] = {"contype": 0, "conaffinity": 0}  # it is drawn and felt, and does not collide
_SIDES = 16  # of a bore


class Props:
    """Adds shapes to one body, all of one friction and colour unless they say otherwise."""

    def __init__(self, spec: mujoco.MjSpec, name: str, friction: float, colour: Colour, *, free: bool = False) -> None:
        self._spec, self._body = spec, spec.worldbody.add_body(name=name, mocap=not free)
        self._defaults = {"friction": (friction, 0, 0), "rgba": colour, "mass": 0}
        if free:
            self._body.add_freejoint()

    def _add(self, kind: mujoco.mjtGeom, grams: float = 0, **geom: Any) -> None:
        self._body.add_geom(type=kind, **self._defaults | {"mass": grams / 1000} | geom)

    def box(self, lowest: ArrayLike, highest: ArrayLike, yaw: float = 0.0, **geom: Any) -> None:
        """Between two corners, and then turned about the body's z."""
        low, high = np.asarray(lowest), np.asarray(highest)
        (x, y, z), size = MM * (low + high) / 2, MM * (high - low) / 2
        centre = x * math.cos(yaw) - y * math.sin(yaw), x * math.sin(yaw) + y * math.cos(yaw), z
        turn = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        self._add(mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=size, quat=turn, **geom)

    def cylinder(self, diameter: float, start: ArrayLike, end: ArrayLike, **geom: Any) -> None:
        """Between the centres of its two faces."""
        self._rod(mujoco.mjtGeom.mjGEOM_CYLINDER, diameter, np.append(start, end), geom)

    def capsule(self, diameter: float, bottom: float, top: float, **geom: Any) -> None:
        """Along z, from tip to tip."""
        ends = np.array([0, 0, bottom + diameter / 2, 0, 0, top - diameter / 2])
        self._rod(mujoco.mjtGeom.mjGEOM_CAPSULE, diameter, ends, geom)

    def _rod(self, kind: mujoco.mjtGeom, diameter: float, ends: np.ndarray, geom: dict[str, Any]) -> None:
        self._add(kind, fromto=MM * ends, size=[MM * diameter / 2] * 3, **geom)

    def mesh(self, points: ArrayLike, faces: ArrayLike = (), **geom: Any) -> None:
        """Of `faces` over `points`, (N, 3), or else their convex hull, which is also what collides."""
        name = f"{self._body.name}{len(self._spec.meshes)}"
        self._spec.add_mesh(name=name, uservert=MM * np.ravel(points), userface=np.ravel(faces).astype(int))
        self._add(mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **geom)

    def bore(self, diameter: float, depth: float, face_slope: float = 0.0) -> None:
        """The unseen walls and floor of a blind hole down z, in a face that rises by `face_slope` along x."""
        corner = diameter / 2 / math.cos(math.pi / _SIDES)
        for angles in pairwise(math.tau * (np.arange(_SIDES + 1) + 0.5) / _SIDES):
            outline = [(radius * math.cos(each), radius * math.sin(each)) for radius in (corner, 45) for each in angles]
            self.mesh([(x, y, z) for x, y in outline for z in (face_slope * x, -depth)], group=UNSEEN)
        self.box((-20, -20, -depth - 10), (20, 20, -depth), group=UNSEEN)


def add_bottle(spec: mujoco.MjSpec, friction: float) -> None:
    """The object: 150 long, with a chamfered body of Ø50 and a neck of Ø25. Its origin is at its base."""
    bottle, angles = Props(spec, "object", friction, BLUE, free=True), np.linspace(0, math.tau, 24, endpoint=False)
    profile = (19, 0), (25, 6), (25, 94), (19, 100)
    bottle.mesh([(r * math.cos(each), r * math.sin(each), z) for r, z in profile for each in angles], grams=190)
    bottle.cylinder(25, (0, 0, 100), (0, 0, 150), grams=24)
