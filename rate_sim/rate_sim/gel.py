"""A gel pad: a plate on six spring joints, whose deflection and its imprint give depth and shear."""

import math
from collections.abc import Callable
from itertools import pairwise

import cv2
import mujoco
import numpy as np

from rate_core.micrometres import rounded
from rate_core.observation import Touch
from rate_sim.grippers import FINGER_SIDES
from rate_sim.hardware import Hardware
from rate_sim.imprint import Imprint
from rate_sim.links import UNSEEN, add_shape
from rate_sim.noise import PixelNoise

WIDTH, HEIGHT = 160, 120
_FIELD_SHAPE = (60, 80)  # the smooth fields are computed at half size
_HALF_THICKNESS_M = 0.002

_RELAXATION_S = 0.008  # damping over stiffness
_EDGE_M = 0.7e-3  # how far from an edge the gel still follows the object
_SHEAR_REACH_M = 2.5e-3
_BULGE_M = 0.25e-3  # gel flows out from under a press: shear per unit of slope

_PIXEL_NOISE_M = 5e-6
_DRIFT_M_PER_ROOT_S = 8e-6  # the zero wanders as the gel warms and relaxes
_DRIFT_AT_START_M = 15e-6
_SET_M = 0.15e-3  # gel creeps, so where it grips it keeps some of the shear of earlier attempts, with no force
_THICKNESS_SPREAD_M = 0.1e-3  # gel and object tolerances: the same gripper position grips with a different force
_BREATHING_M = 0.02e-3  # the gripper's servo hunts around its target
_BREATHING_HZ = (0.1, 0.5)


def add_pads(spec: mujoco.MjSpec, hardware: Hardware, pad_m: np.ndarray) -> None:
    """Put a pad of that width and height on each finger.

    In its frame x runs along the image's columns, y down its rows towards the fingertip, and z out of the gel.
    """
    (inwards, forwards), dome_m = hardware.gripper.pad_centre, hardware.gel.dome_m
    for side, sign in FINGER_SIDES.items():
        name, position = f"{side}_pad", (0, -sign * inwards, forwards)
        pad = spec.body(f"{side}_finger").add_body(name=name, pos=position, xyaxes=(sign, 0, 0, 0, 0, 1))
        size, colour = (*pad_m / 2, _HALF_THICKNESS_M), (0.6, 0.65, 0.7, 1)
        add_shape(pad, name=name, pos=(0, 0, -_HALF_THICKNESS_M - dome_m), size=size, rgba=colour)
        if dome_m:
            _add_dome(pad, pad_m)
        for index, stiffness in enumerate(hardware.gel.stiffness):
            kind = mujoco.mjtJoint.mjJNT_SLIDE if index < 3 else mujoco.mjtJoint.mjJNT_HINGE
            # The added inertia keeps the spring slow enough for the time step.
            joint = pad.add_joint(type=kind, axis=np.eye(3)[index % 3], armature=stiffness * (_RELAXATION_S / 2) ** 2)
            joint.stiffness[0], joint.damping[0] = stiffness, stiffness * _RELAXATION_S


def _add_dome(pad: mujoco.MjsBody, pad_m: np.ndarray) -> None:
    """Four rods around the pad's middle half. They resist pivoting as even pressure on the whole pad would.

    A cylinder crosses them at two steady points, where on a flat plate its contacts would jump from end to end.
    """
    corners = [(*pad_m / 4 * signs, -_HALF_THICKNESS_M) for signs in ((1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1))]
    for start, end in pairwise(corners):
        add_shape(
            pad, type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=[*start, *end], size=[_HALF_THICKNESS_M] * 3, group=UNSEEN
        )


def cell_places(pad_mm: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The x and the y of each cell of a pad's fields, in metres from its centre, each (rows, columns)."""
    (rows, columns), (y, x) = _FIELD_SHAPE, np.indices(_FIELD_SHAPE, dtype=np.float32)
    return (x - (columns - 1) / 2) * (pad_mm[0] / 1000 / columns), (y - (rows - 1) / 2) * (pad_mm[1] / 1000 / rows)


class GelPad:
    """The `TactileSensor` device.

    Attributes:
        frames: The `depth` and `shear` that were last read.
    """

    def __init__(
        self,
        pad: str,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        pad_mm: tuple[float, float],
        imprint: Imprint,
        clock: Callable[[], int],
        *,
        imperfect: bool,
    ) -> None:
        self._model, self._data, self._clock, self._imperfect = model, data, clock, imperfect
        self._pad, self._imprint, joint = data.body(pad), imprint, model.body(pad).jntadr[0]
        self._joints = slice(model.jnt_qposadr[joint], model.jnt_qposadr[joint] + 6)
        self._stiffness = model.jnt_stiffness[joint : joint + 6]
        self._x, self._y = cell_places(pad_mm)
        self._pitches_m = pad_mm[1] / 1000 / _FIELD_SHAPE[0], pad_mm[0] / 1000 / _FIELD_SHAPE[1]
        self._drift, self._set = np.zeros(3), [0.0, 0.0]
        self._depth_noise = PixelNoise((HEIGHT, WIDTH), _PIXEL_NOISE_M, np.float32)
        self._shear_noise = PixelNoise((HEIGHT, WIDTH, 2), _PIXEL_NOISE_M, np.float32)

    @property
    def deflection(self) -> np.ndarray:
        """The plate's travel from rest along and about its own x, y and z, (6,). Pressing makes z negative."""
        return self._data.qpos[self._joints] - self._model.qpos_spring[self._joints]

    def force(self) -> np.ndarray:
        """The force on the gel in newtons, in the world's frame, (3,)."""
        return self._pad.xmat.reshape(3, 3) @ (self.deflection[:3] * self._stiffness[:3])

    @property
    def position(self) -> np.ndarray:
        """The centre of its face, (3,)."""
        return self._pad.xpos

    def torque(self, about: np.ndarray) -> np.ndarray:
        """The torque on the gel about a point, in newton metres in the world's frame, (3,)."""
        own = self._pad.xmat.reshape(3, 3) @ (self.deflection[3:] * self._stiffness[3:])
        return own + np.cross(self.position - about, self.force())

    def reset(self, rng: np.random.Generator) -> None:
        """Draw this episode's grip, drift and set."""
        self._rng = rng
        if not self._imperfect:
            return
        self._drift = rng.normal(0, _DRIFT_AT_START_M, 3)  # shear x, shear y, depth
        self._thickness = rng.uniform(-_THICKNESS_SPREAD_M, _THICKNESS_SPREAD_M)
        self._set = rng.uniform(-_SET_M, _SET_M, 2).tolist()
        self._breathing = math.tau * rng.uniform(*_BREATHING_HZ), rng.uniform(0, math.tau)

    def disturb(self, seconds: float) -> None:
        """Advance the drift and the grip by `seconds`."""
        if not self._imperfect:
            return
        self._drift += self._rng.normal(0, _DRIFT_M_PER_ROOT_S * math.sqrt(seconds), 3)
        breath = _BREATHING_M * math.sin(self._breathing[0] * self._data.time + self._breathing[1])
        self._model.qpos_spring[self._joints.start + 2] = self._thickness + breath

    def read(self) -> tuple[int, Touch]:
        along_x, along_y, along_z, about_x, about_y, twist = self.deflection.tolist()
        outside, relief = self._imprint()
        press = -along_z - about_x * self._y + about_y * self._x
        depth = np.maximum(press - relief, 0) * (0.5 - 0.5 * np.tanh(outside / _EDGE_M))
        dragged = np.exp(-np.square(np.maximum(outside, 0) / _SHEAR_REACH_M))
        slope_y, slope_x = np.gradient(cv2.blur(depth, (7, 7)), *self._pitches_m)
        drift_x, drift_y, drift_depth = self._drift.tolist()
        shear = cv2.merge(
            [
                dragged * (along_x + self._set[0] - twist * self._y) - _BULGE_M * slope_x + drift_x,
                dragged * (along_y + self._set[1] + twist * self._x) - _BULGE_M * slope_y + drift_y,
            ]
        )
        self.frames = {  # in whole micrometres, so that an episode keeps them exactly
            "depth": self._depth_noise.add_to(rounded(depth + drift_depth), self._rng),
            "shear": self._shear_noise.add_to(rounded(shear), self._rng),
        }
        return self._clock(), Touch(**{field: frame.pixels() for field, frame in self.frames.items()})

    def close(self) -> None:
        """There is nothing to free."""
