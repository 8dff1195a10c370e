"""Bottle cap: turn a cap that is already on its thread until it seals, and stop there, leaving the bottle in place."""

import math
from pathlib import Path

import mujoco
import numpy as np

from rate_sim.contacts import GEL_FRICTION, PADS, add_contacts, net_force
from rate_sim.hand import Hand
from rate_sim.hardware import PAPER_RIG
from rate_sim.scene import Scene
from rate_sim.scenes.bottle_expert import BottleExpert

_RADIUS, _HALF_HEIGHT = 0.014, 0.009
_KNURLS, _KNURL_DEPTH = 36, 0.08e-3

# Ranges of the uniform draws for each episode. Torques are in newton metres.
_OFF_CENTRE_M = np.array([0.0035, 0.0, 0.0025])  # the cap from the tool point: along the pads, and in height
_SEAT_RAD = math.radians(60), math.radians(140)
_THREAD_TORQUE = 0.017, 0.023
_LINER_STIFFNESS = 0.6, 1.2  # for each radian
# The bridges of the tamper ring catch and snap one after another, and each feels for a moment like the seat.
_BRIDGES, _BRIDGE_TORQUE, _BRIDGE_RAD = 3, (0.04, 0.07), math.radians(5)

_SEALED, _STRIPPED = 0.080, 0.096  # the liner's torque
_AT_REST_RAD_PER_S = 0.05
_DRAGGED_M, _DRAGGED_RAD = 0.002, math.radians(3)


def _imprint(points: np.ndarray) -> tuple[np.ndarray, ...]:
    x, y, z = np.moveaxis(points, -1, 0)
    radius = np.hypot(x, y)
    gap = radius - radius.min()  # the cap curves away from the pad on both sides of where they meet
    outside = np.maximum(np.abs(z) - _HALF_HEIGHT, 4 * (gap - 1e-3))
    return outside, gap + _KNURL_DEPTH * (0.5 + 0.5 * np.cos(_KNURLS * np.arctan2(y, x)))


class BottleScene(Scene):
    """The `Scene` for `bottle_cap`."""

    hardware, imprint = PAPER_RIG, (_imprint, "cap")

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(Path(__file__).with_suffix(".xml")))
        add_contacts(spec, ["cap_upper", "cap_lower"], PADS, GEL_FRICTION)
        return spec

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(model, data)
        self._turn, self._liner = data.joint("cap_turn").qpos, model.tendon("liner").id
        self._thread = model.joint("cap_turn").dofadr[0]

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> None:
        self.model.body("bottle").pos = tool[:3, 3] + tool[:3, :3] @ rng.uniform(-_OFF_CENTRE_M, _OFF_CENTRE_M)
        self._seat = self.model.tendon_lengthspring[self._liner, 1] = rng.uniform(*_SEAT_RAD)
        self._stiffness = self.model.tendon_stiffness[self._liner] = rng.uniform(*_LINER_STIFFNESS)
        self._friction = self.model.dof_frictionloss[self._thread] = rng.uniform(*_THREAD_TORQUE)
        spacing = (self._seat - 4 * _BRIDGE_RAD) / _BRIDGES
        self._bridges = 2 * _BRIDGE_RAD + spacing * (np.arange(_BRIDGES) + rng.uniform(0.2, 0.8, _BRIDGES))
        self._bridge_torques = rng.uniform(*_BRIDGE_TORQUE, _BRIDGES)
        self._spoilt, self._last = False, (0.0, 1.0)

    def disturb(self, seconds: float) -> None:
        catching = (1 - np.abs(self._turn[0] - self._bridges) / _BRIDGE_RAD).clip(0)
        self.model.dof_frictionloss[self._thread] = self._friction + (catching * self._bridge_torques).max()
        self._last = self._turn[0], seconds

    def contact_force(self) -> float:
        """The pull on the bottle, plus the force at the cap's rim that gives its torque."""
        turning = abs(self.data.qfrc_passive[self._thread]) + self.model.dof_frictionloss[self._thread]
        return net_force(self.model, self.data, self.model.body("bottle").id) + turning / _RADIUS

    def achieved(self) -> bool:
        torque = self._stiffness * (self._turn[0] - self._seat)
        x, y, yaw = (self.data.joint(f"bottle_{name}").qpos[0] for name in ("x", "y", "yaw"))
        self._spoilt |= torque > _STRIPPED or math.hypot(x, y) > _DRAGGED_M or abs(yaw) > _DRAGGED_RAD
        earlier, seconds = self._last
        at_rest = abs(self._turn[0] - earlier) < _AT_REST_RAD_PER_S * seconds
        return bool(torque > _SEALED and at_rest and not self._spoilt)

    def expert(self, hand: Hand, rng: np.random.Generator) -> BottleExpert:
        return BottleExpert(hand, rng)
