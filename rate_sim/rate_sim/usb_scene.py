"""USB insertion: a plug held askew goes into a socket that floats behind a brush seal."""

import math
from collections.abc import Mapping
from pathlib import Path

import mujoco
import numpy as np

from rate_sim.contacts import FINGERS, PADS, add_contacts, net_force
from rate_sim.gel import GelPad
from rate_sim.usb_expert import UsbExpert

_SHELL_HALF = np.array([0.006, 0.00225])
_GRIP_HALF_WIDTH, _GRIP_CENTRE, _GRIP_HALF_LENGTH = 0.008, 0.027, 0.013
_TIP_BELOW_TOOL = 0.025
_RIB_PITCH, _RIB_DEPTH = 0.003, 0.08e-3

_CLEARANCE = 0.5e-3  # socket less plug, across both sides
_LEAD_IN_WIDTH, _LEAD_IN_ANGLE = 0.0045, math.radians(32)
_DEPTH = 0.010
_SEATED_WITHIN = 1e-3
_SHELL_FRICTION, _GEL_FRICTION = 0.35, 1.2

# Half-ranges of the uniform draws for each episode.
_CASE_CENTRE, _CASE_SPREAD = np.array([0.45, 0.0, 0.041]), np.array([0.015, 0.015, 0.0005])
_SOCKET_FLOAT = np.array([0.0015, 0.0015, 0.0])
_GRASP_OFFSET = np.array([0.001, 0.0, 0.0005])
_GRASP_PITCH = math.radians(1.0)

_CABLE_DRAG_N, _CABLE_MEMORY_S = 0.25, 1.5  # standard deviation on each axis, and correlation time

_Box = tuple[tuple[float, ...], ...]  # position, half-size and turn


class UsbScene:
    """The `Scene` for `usb_insertion`. The socket's frame is at the centre of its throat, below the lead-in."""

    held = "plug"

    @staticmethod
    def build() -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(Path(__file__).with_suffix(".xml")))
        boxes: list[_Box] = [((0, 0, -_DEPTH - 0.005), (0.02, 0.02, 0.005), (0, 0, 0))]
        for axis in (0, 1):
            for sign in (1, -1):
                boxes += _socket_side(axis, sign)
        names = [f"socket{index}" for index in range(len(boxes))]
        for name, (position, size, turn) in zip(names, boxes, strict=True):
            spec.body("socket").add_geom(
                name=name, type=mujoco.mjtGeom.mjGEOM_BOX, pos=position, size=size, euler=turn, group=3
            )
        add_contacts(spec, ["shell", "grip", *FINGERS], names, _SHELL_FRICTION)
        add_contacts(spec, ["grip"], PADS, _GEL_FRICTION)
        return spec

    @staticmethod
    def imprint(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        across, along = np.abs(points[..., 0]), points[..., 2]
        outside = np.maximum(across - _GRIP_HALF_WIDTH, np.abs(along - _GRIP_CENTRE) - _GRIP_HALF_LENGTH)
        ribbed = (4 - 6 * across / _GRIP_HALF_WIDTH).clip(0, 1)
        return outside, _RIB_DEPTH * ribbed * (0.5 + 0.5 * np.cos(math.tau / _RIB_PITCH * along))

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._plug, self._cable = data.body("plug"), data.site("cable")
        self._case, self._socket = (data.mocap_pos[model.body(name).mocapid[0]] for name in ("case", "socket"))
        self._socket_id = model.body("socket").id
        # MuJoCo scales a contact's stiffness with the inertia behind it, and a bare plug would sink in.
        first = model.joint("plug").dofadr[0]
        model.dof_armature[first : first + 6] = [0.2] * 3 + [2e-5] * 3
        mujoco.mj_setConst(model, data)

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> None:
        self._rng = rng
        self._case[:] = _CASE_CENTRE + rng.uniform(-_CASE_SPREAD, _CASE_SPREAD)
        self._socket[:] = self._case + rng.uniform(-_SOCKET_FLOAT, _SOCKET_FLOAT)
        self._drag = rng.normal(0, _CABLE_DRAG_N, 3)
        pitch = rng.uniform(-_GRASP_PITCH, _GRASP_PITCH)
        tip = tool[:3, 3] - _TIP_BELOW_TOOL * np.array([math.sin(pitch), 0, math.cos(pitch)])
        tip += rng.uniform(-_GRASP_OFFSET, _GRASP_OFFSET)
        self._data.joint("plug").qpos = [*tip, math.cos(pitch / 2), 0, math.sin(pitch / 2), 0]

    def disturb(self, seconds: float) -> None:
        kept = math.exp(-seconds / _CABLE_MEMORY_S)
        self._drag = kept * self._drag + self._rng.normal(0, _CABLE_DRAG_N * math.sqrt(1 - kept**2), 3)
        wrench = self._plug.xfrc_applied
        wrench[:3] = self._drag
        mujoco.mju_cross(wrench[3:], self._cable.xpos - self._plug.xipos, self._drag)

    def contact_force(self) -> float:
        return net_force(self._model, self._data, self._socket_id)

    def achieved(self) -> bool:
        tip = self._plug.xpos - self._socket
        return bool(np.abs(tip[:2]).max() < _CLEARANCE and tip[2] < _SEATED_WITHIN - _DEPTH)

    def expert(
        self, rng: np.random.Generator, pads: Mapping[str, GelPad], start: np.ndarray, period_s: float
    ) -> UsbExpert:
        return UsbExpert(self._case + np.array([0, 0, _TIP_BELOW_TOOL]), rng, pads.values(), start, period_s)


def _socket_side(axis: int, sign: int) -> list[_Box]:
    """The wall, the lead-in and the flat face on one side."""
    throat = _SHELL_HALF[axis] + _CLEARANCE / 2
    cos, sin = math.cos(_LEAD_IN_ANGLE), math.sin(_LEAD_IN_ANGLE)
    slope_half, thick_half = _LEAD_IN_WIDTH / cos / 2, 0.002
    rise = _LEAD_IN_WIDTH * sin / cos
    sections = [  # outward and upward: centre, then half-size; then the tilt
        (throat + 0.005, -_DEPTH / 2 - 0.05e-3, 0.005, _DEPTH / 2, 0.0),
        (
            throat + slope_half * cos + thick_half * sin,
            slope_half * sin - thick_half * cos,
            slope_half,
            thick_half,
            1.0,
        ),
        (throat + _LEAD_IN_WIDTH + 0.015, rise - 0.005, 0.015, 0.005, 0.0),
    ]
    tilt = sign * _LEAD_IN_ANGLE
    return [
        ((sign * out, 0, up), (half_out, 0.03, half_up), (0, -tilted * tilt, 0))
        if axis == 0
        else ((0, sign * out, up), (0.03, half_out, half_up), (tilted * tilt, 0, 0))
        for out, up, half_out, half_up, tilted in sections
    ]
