"""Plug insertion: two pins go past stiff clips, into a socket that sits askew behind its shutter."""

import math
from pathlib import Path

import mujoco
import numpy as np

from rate_sim.contacts import GEL_FRICTION, PADS, add_contacts
from rate_sim.hand import Hand
from rate_sim.scenes.insertion import METAL_FRICTION, Insertion, Layout, ribbed_grip
from rate_sim.scenes.insertion_expert import InsertionExpert, Manner
from rate_sim.scenes.socket import Hole

_PIN_RADIUS, _PIN_SPACING, _CLEARANCE = 0.002, 0.019, 0.5e-3
_HOLE = Hole((_PIN_RADIUS + _CLEARANCE / 2,) * 2, 0.012, 0.0045, math.radians(30))
_CASE_YAW, _SOCKET_YAW = math.radians(6), math.radians(6)  # half-ranges; the cameras see the first and not the second
# The clips push back harder than it would ever press on the lead-in, so it leans on the plug only once that is in.
_MANNER = Manner(
    heights=(-11e-3, -8.5e-3, -4.5e-3, -3e-3),
    descents=(0.005, 0.011, 0.011, 0.006),
    stalls=(8.5, 12.0, 12.0, 5.0),
    give_way_in_yaw=4.0,
)


def _imprint(points: np.ndarray) -> tuple[np.ndarray, ...]:
    return ribbed_grip(points, half_width=0.008, centre=0.028, half_length=0.012)


class PlugScene(Insertion):
    """The `Scene` for `plug_insertion`."""

    imprint = _imprint, "plug"
    layout = Layout(tip_below_tool=0.028, socket_float=0.0025, cable_drag=0.7)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(Path(__file__).with_suffix(".xml")))
        for pin, side in enumerate((-1, 1)):
            walls = _HOLE.add_to(spec.body("socket"), f"hole{pin}_", side * _PIN_SPACING / 2)
            add_contacts(spec, [f"pin{pin}"], [*walls, f"clip{pin}"], METAL_FRICTION[0])
        add_contacts(spec, ["grip"], PADS, GEL_FRICTION)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> None:
        super().reset(rng, tool)
        self._case_yaw = rng.uniform(-_CASE_YAW, _CASE_YAW)
        yaws = self._case_yaw, self._case_yaw + rng.uniform(-_SOCKET_YAW, _SOCKET_YAW)
        self.data.mocap_quat[self._mocaps] = [(math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)) for yaw in yaws]

    def achieved(self) -> bool:
        return self.seated(_HOLE.depth, _CLEARANCE)

    def expert(self, hand: Hand, rng: np.random.Generator) -> InsertionExpert:
        return InsertionExpert(hand, _MANNER, rng, self.aim, self._case_yaw)
