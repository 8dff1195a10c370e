"""The simulated grippers. Any robot can carry either, with the pads meeting at its own tool point."""

from typing import Protocol

import mujoco
import numpy as np

from rate_core.robot.model import RobotModel
from rate_sim.links import BLACK, GREY, WHITE, add_link, add_rod, add_servo, add_shape

GRIPPER_BODY, TOOL_SITE = "gripper", "tool"
FINGER_SIDES = {"left": 1.0, "right": -1.0}  # the sign of each finger's y in the tool frame
FINGER_THICKNESS = 0.025  # of the parallel gripper, behind a pad's face


class Gripper(Protocol):
    """Its servos all take one target, which is zero when it is open. Its fingers are `left_finger` and `right_finger`.

    Attributes:
        length: From its base to the tool point, in metres.
        pad_centre: How far inwards and forwards of its finger's origin a pad's face is.
    """

    length: float
    pad_centre: tuple[float, float]

    def closed(self, robot: RobotModel) -> float:
        """Its servos' target when the robot's gripper joint is closed."""

    def add_to(self, spec: mujoco.MjSpec, base: mujoco.MjsBody, robot: RobotModel, pad_m: np.ndarray) -> None:
        """Build it on `base`, for pads of that width and height."""


class LinkageGripper:
    """The xArm's. Each finger is a parallelogram: its knuckle turns in, and the finger turns back as much."""

    length, pad_centre = 0.172, (0.0269, 0.0585)
    _KNUCKLE_PIVOT = (0.035, 0.0591)  # y and z from the gripper's base
    _FINGER_PIVOT = (0.0355, 0.0420)  # y and z from the knuckle's pivot
    _SERVO = 2000.0, 0.1  # stiffness and rotor inertia; not published, so our estimates

    def closed(self, robot: RobotModel) -> float:
        return 0.85

    def add_to(self, spec: mujoco.MjSpec, base: mujoco.MjsBody, robot: RobotModel, pad_m: np.ndarray) -> None:
        add_shape(base, pos=(0, 0, 0.04), size=(0.03, 0.045, 0.04), rgba=GREY)
        for side, sign in FINGER_SIDES.items():
            reach = (0, sign * self._FINGER_PIVOT[0], self._FINGER_PIVOT[1])
            pivot = (0, sign * self._KNUCKLE_PIVOT[0], self._KNUCKLE_PIVOT[1])
            knuckle = add_link(base, f"{side}_knuckle", 0.055, np.array(reach) / 2, pos=pivot)
            add_rod(knuckle, reach, 0.008, BLACK)
            add_servo(spec, knuckle, f"{side}_knuckle", (sign, 0, 0), *self._SERVO)
            finger = add_link(knuckle, name := f"{side}_finger", 0.05, (0, -sign * 0.015, 0.03), pos=reach)
            add_shape(finger, name=name, pos=(0, -sign * 0.0135, 0.0335), size=(0.012, 0.0105, 0.034), rgba=BLACK)
            add_servo(spec, finger, name, (-sign, 0, 0), *self._SERVO)


class ParallelGripper:
    """Sliding jaws in the shape of a Franka Hand, with the stroke of the robot's own gripper."""

    length, pad_centre = 0.1034, (0.0, 0.0)
    _PALM_LENGTH, _GEL_HEIGHT = 0.049, 0.003  # the second is how far a pad stands out of its finger
    _SERVO = 2e5, 4.0  # N/m and kg; our estimates for a lead screw

    def closed(self, robot: RobotModel) -> float:
        return robot.gripper.stroke_mm / 2000

    def add_to(self, spec: mujoco.MjSpec, base: mujoco.MjsBody, robot: RobotModel, pad_m: np.ndarray) -> None:
        half_palm = self._PALM_LENGTH / 2
        add_shape(base, pos=(0, 0, half_palm), size=(0.025, 0.1, half_palm), rgba=WHITE)
        tip, root = pad_m[1] / 2 + 0.0005, self._PALM_LENGTH - self.length
        size = pad_m[0] / 2 + 0.0015, (FINGER_THICKNESS - self._GEL_HEIGHT) / 2, (tip - root) / 2
        for side, sign in FINGER_SIDES.items():
            name, centre = f"{side}_finger", (0, sign * (self._GEL_HEIGHT + size[1]), (tip + root) / 2)
            finger = add_link(base, name, 0.05, centre, pos=(0, sign * self.closed(robot), self.length))
            add_shape(finger, name=name, pos=centre, size=size, rgba=BLACK)
            add_servo(spec, finger, name, (0, -sign, 0), *self._SERVO).type = mujoco.mjtJoint.mjJNT_SLIDE
