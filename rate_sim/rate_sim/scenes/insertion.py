"""What the two plug tasks share: a plug on a cable, held askew, and a socket that floats inside its case."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from rate_sim.contacts import net_force
from rate_sim.hardware import PAPER_RIG
from rate_sim.scene import Scene

METAL_FRICTION = 0.35, 0.5  # the range, from clean to dull and scratched
SEATED_WITHIN = 1e-3
_CASE_CENTRE, _CASE_SPREAD = np.array([0.45, 0.0, 0.041]), np.array([0.015, 0.015, 0.0005])
_GRASP_OFFSET, _GRASP_PITCH = np.array([0.001, 0.0, 0.0005]), math.radians(1.0)
_RIB_PITCH, _RIB_DEPTH = 0.003, 0.08e-3
_CABLE_MEMORY_S = 1.5


@dataclass(frozen=True)
class Layout:
    """In metres and newtons.

    Attributes:
        tip_below_tool: How far the plug sticks out.
        socket_float: The half-range of the socket's place in its case, on both axes.
        cable_drag: The standard deviation of the cable's pull, on each axis.
    """

    tip_below_tool: float
    socket_float: float
    cable_drag: float


def ribbed_grip(points: np.ndarray, half_width: float, centre: float, half_length: float) -> tuple[np.ndarray, ...]:
    """The imprint of a rectangular face with ribs across it."""
    across, along = np.abs(points[..., 0]), points[..., 2]
    outside = np.maximum(across - half_width, np.abs(along - centre) - half_length)
    ribbed = (4 - 6 * across / half_width).clip(0, 1)
    return outside, _RIB_DEPTH * ribbed * (0.5 + 0.5 * np.cos(math.tau / _RIB_PITCH * along))


class Insertion(Scene):
    """Most of a `Scene`. The model has the bodies `plug`, `case` and `socket`, and the site `cable`."""

    hardware = PAPER_RIG
    layout: Layout

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(model, data)
        self._plug, self._cable = data.body("plug"), data.site("cable")
        self._mocaps = [model.body(name).mocapid[0] for name in ("case", "socket")]
        self._case, self._socket = (data.mocap_pos[number] for number in self._mocaps)
        self._metal = model.pair_friction[:, 0] == METAL_FRICTION[0]
        # MuJoCo scales a contact's stiffness with the inertia behind it, and a bare plug would sink in.
        first = model.joint("plug").dofadr[0]
        model.dof_armature[first : first + 6] = [0.2] * 3 + [2e-5] * 3
        mujoco.mj_setConst(model, data)

    @property
    def aim(self) -> np.ndarray:
        """The tool's place with the tip at the throat, were the socket in the middle of its case."""
        return self._case + np.array([0, 0, self.layout.tip_below_tool])

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> None:
        self._rng, play = rng, self.layout.socket_float * np.array([1, 1, 0])
        self._case[:] = _CASE_CENTRE + rng.uniform(-_CASE_SPREAD, _CASE_SPREAD)
        self._socket[:] = self._case + rng.uniform(-play, play)
        self.model.pair_friction[self._metal, :2] = rng.uniform(*METAL_FRICTION)
        self._drag = rng.normal(0, self.layout.cable_drag, 3)
        pitch = rng.uniform(-_GRASP_PITCH, _GRASP_PITCH)
        tip = tool[:3, 3] - self.layout.tip_below_tool * np.array([math.sin(pitch), 0, math.cos(pitch)])
        tip += rng.uniform(-_GRASP_OFFSET, _GRASP_OFFSET)
        self.data.joint("plug").qpos = [*tip, math.cos(pitch / 2), 0, math.sin(pitch / 2), 0]

    def disturb(self, seconds: float) -> None:
        kept = math.exp(-seconds / _CABLE_MEMORY_S)
        self._drag = kept * self._drag + self._rng.normal(0, self.layout.cable_drag * math.sqrt(1 - kept**2), 3)
        wrench = self._plug.xfrc_applied
        wrench[:3] = self._drag
        mujoco.mju_cross(wrench[3:], self._cable.xpos - self._plug.xipos, self._drag)

    def contact_force(self) -> float:
        return net_force(self.model, self.data, self.model.body("socket").id)

    def seated(self, depth: float, clearance: float) -> bool:
        """Whether the tip is at the floor of a socket of that depth."""
        tip = self._plug.xpos - self._socket
        return bool(np.abs(tip[:2]).max() < clearance and tip[2] < SEATED_WITHIN - depth)
