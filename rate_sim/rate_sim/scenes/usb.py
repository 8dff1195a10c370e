"""USB insertion: a plug held askew goes into a socket that floats behind a brush seal."""

import math
from pathlib import Path

import mujoco
import numpy as np

from rate_sim.contacts import FINGERS, GEL_FRICTION, PADS, add_contacts
from rate_sim.hand import Hand
from rate_sim.scenes.insertion import METAL_FRICTION, Insertion, Layout, ribbed_grip
from rate_sim.scenes.insertion_expert import InsertionExpert, Manner
from rate_sim.scenes.socket import Hole

_CLEARANCE = 0.5e-3  # socket less plug, across both sides
_HOLE = Hole((0.006 + _CLEARANCE / 2, 0.00225 + _CLEARANCE / 2), 0.010, 0.0045, math.radians(32))
# Slow for the floor, brisk inside, slow for the lead-in.
_MANNER = Manner(heights=(-9e-3, -7e-3, -3e-3, -1e-3), descents=(0.005, 0.010, 0.010, 0.005), stalls=(6.0,) * 4)


def _imprint(points: np.ndarray) -> tuple[np.ndarray, ...]:
    return ribbed_grip(points, half_width=0.008, centre=0.027, half_length=0.013)


class UsbScene(Insertion):
    """The `Scene` for `usb_insertion`."""

    imprint = _imprint, "plug"
    layout = Layout(tip_below_tool=0.025, socket_float=0.002, cable_drag=0.6)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(Path(__file__).with_suffix(".xml")))
        walls = _HOLE.add_to(spec.body("socket"), "socket")
        add_contacts(spec, ["shell", "grip", *FINGERS], walls, METAL_FRICTION[0])
        add_contacts(spec, ["grip"], PADS, GEL_FRICTION)
        return spec

    def achieved(self) -> bool:
        return self.seated(_HOLE.depth, _CLEARANCE)

    def expert(self, hand: Hand, rng: np.random.Generator) -> InsertionExpert:
        return InsertionExpert(hand, _MANNER, rng, self.aim)
