"""What the two tube tasks share: a test tube, its empty stand, and a block with a bore that leans by 30°."""

import math
from typing import ClassVar

import mujoco
import numpy as np

from rate_sim.hand import GRIP_M
from rate_sim.poses import UP, angle, relative
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, BenchmarkScene, grasp_at
from rate_sim.scenes.univtac.props import BLUE, DARK, STEEL, Props

FRICTION, LEAN, DIAMETER = 0.5, math.radians(30), 20


class TubeScene(BenchmarkScene):
    """The body `bore` has its origin at the mouth, and z pointing out. The tube's origin is its tip.

    Attributes:
        most_slip: Beyond this the attempt is lost.
    """

    most_slip: ClassVar[float]

    @staticmethod
    def props(diameter: float, depth: float, face_slope: float) -> tuple[mujoco.MjSpec, Props]:
        """Everything but the block's outside, and the body `block` to draw that on."""
        tube = Props(spec := mujoco.MjSpec(), "object", FRICTION, BLUE, free=True)
        tube.capsule(DIAMETER, 0, 130, grams=20)
        Props(spec, "stand", FRICTION, STEEL).box((375, -25, 0), (425, 25, 50))
        Props(spec, "bore", FRICTION, DARK).bore(diameter, depth, face_slope)
        return spec, Props(spec, "block", FRICTION, STEEL)

    def hold_tube(self, rng: np.random.Generator, placed: np.ndarray, pitch: float) -> Start:
        """Begin with the tube at `placed`, and the hand along it."""
        grasp = grasp_at(placed[:3, 3] + MM * rng.uniform(95, 100) * placed[:3, 2], pitch)
        return self.begin(placed, grasp, DIAMETER * MM - 2 * GRIP_M)

    def in_bore(self) -> tuple[float, float, float]:
        """The tip's depth, the larger of its two sideways errors, and the angle between tube and bore."""
        tube = relative(self.pose_of("object"), self.pose_of("bore"))
        return -tube[2, 3], np.abs(tube[:2, 3]).max(), angle(tube[:3, 2], UP)

    def lost(self) -> str | None:
        return "the tube slipped" if self.slip > self.most_slip else None
