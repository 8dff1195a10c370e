"""Explicit contact pairs. Nothing else in the cell collides."""

from collections.abc import Iterable

import mujoco
import numpy as np

from rate_sim.arm import FINGER_SIDES

PADS = [f"{side}_pad" for side in FINGER_SIDES]
FINGERS = [f"{side}_finger" for side in FINGER_SIDES]
GEL_FRICTION = 1.2


def add_contacts(spec: mujoco.MjSpec, moving: Iterable[str], fixed: list[str], friction: float) -> None:
    """Let each of the geoms `moving` touch each of `fixed`, stiffly: the gel's springs are the only give."""
    for first in moving:
        for second in fixed:
            spec.add_pair(
                geomname1=first,
                geomname2=second,
                condim=3,
                friction=[friction, friction, 0, 0, 0],
                solref=[0.004, 1],
                solimp=[0.98, 0.99, 0.0005, 0.5, 2],
            )


def net_force(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> float:
    """The size of the summed contact force on the body numbered `body` and those that hang on it, in newtons."""
    total, wrench = np.zeros(3), np.zeros(6)
    for index, (first, second) in enumerate(model.body_rootid[model.geom_bodyid[data.contact.geom]].tolist()):
        if body in (first, second):
            mujoco.mj_contactForce(model, data, index, wrench)
            total += (1 if body == second else -1) * wrench[:3] @ data.contact.frame[index].reshape(3, 3)
    return float(np.linalg.norm(total))
