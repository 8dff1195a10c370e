"""A rectangular hole with a lead-in, made of boxes. Its frame is at the centre of its throat, below the lead-in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco

_Box = tuple[tuple[float, ...], ...]  # position, half-size and turn


@dataclass(frozen=True)
class Hole:
    """In metres and radians.

    Attributes:
        throat: Its half-widths along x and y.
        depth: From the throat to the floor.
        lead_in_width: On each side.
        lead_in_angle: From the horizontal.
    """

    throat: tuple[float, float]
    depth: float
    lead_in_width: float
    lead_in_angle: float

    def add_to(self, body: mujoco.MjsBody, name: str, x: float = 0.0) -> list[str]:
        """Cut it `x` along `body`, and return its geoms' names. Only what is paired with those meets it."""
        boxes: list[_Box] = [((0, 0, -self.depth - 0.005), (0.02, 0.02, 0.005), (0, 0, 0))]
        boxes += (box for axis in (0, 1) for sign in (1, -1) for box in self._side(axis, sign))
        names = [f"{name}{index}" for index in range(len(boxes))]
        for each, ((along, *rest), size, turn) in zip(names, boxes, strict=True):
            body.add_geom(
                name=each, type=mujoco.mjtGeom.mjGEOM_BOX, pos=(x + along, *rest), size=size, euler=turn, group=3
            )
        return names

    def _side(self, axis: int, sign: int) -> Iterator[_Box]:
        """The wall, the lead-in and the flat face on one side."""
        throat, cos, sin = self.throat[axis], math.cos(self.lead_in_angle), math.sin(self.lead_in_angle)
        slope, thick, rise = self.lead_in_width / cos / 2, 0.002, self.lead_in_width * sin / cos
        sections = [  # outward and upward: centre, then half-size; then the tilt
            (throat + 0.005, -self.depth / 2 - 0.05e-3, 0.005, self.depth / 2, 0.0),
            (throat + slope * cos + thick * sin, slope * sin - thick * cos, slope, thick, sign * self.lead_in_angle),
            (throat + self.lead_in_width + 0.015, rise - 0.005, 0.015, 0.005, 0.0),
        ]
        for out, up, half_out, half_up, tilt in sections:
            if axis == 0:
                yield (sign * out, 0, up), (half_out, 0.03, half_up), (0, -tilt, 0)
            else:
                yield (0, sign * out, up), (0.03, half_out, half_up), (tilt, 0, 0)
