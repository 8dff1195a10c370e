"""Contact pairs, for scenes in which nothing else collides, and the true forces of contacts."""

from collections.abc import Iterable, Iterator

import mujoco
import numpy as np

from rate_sim.grippers import FINGER_SIDES, GRIPPER_BODY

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
    total = np.zeros(3)
    for first, second, force in _forces(model, data):
        if body in (first, second):
            total += force if body == second else -force
    return float(np.linalg.norm(total))


def touched_bodies(model: mujoco.MjModel, data: mujoco.MjData) -> list[set[int]]:
    """For each pad, the root bodies in its contacts."""
    bodies = model.geom_bodyid[data.contact.geom]
    return [set(model.body_rootid[bodies[(bodies == model.body(pad).id).any(axis=1)]].flat) for pad in PADS]


def outside_force(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    """The sum of the sizes of the forces on the robot and on what both pads hold, from everything else, in newtons."""
    carried = set.intersection(*touched_bodies(model, data)) | {model.body(GRIPPER_BODY).rootid[0]}
    crossing = (force for first, second, force in _forces(model, data) if (first in carried) != (second in carried))
    return float(sum(map(np.linalg.norm, crossing)))


def _forces(model: mujoco.MjModel, data: mujoco.MjData) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each contact's two root bodies, and the force on the second, (3,)."""
    wrench = np.zeros(6)
    for index, (first, second) in enumerate(model.body_rootid[model.geom_bodyid[data.contact.geom]].tolist()):
        mujoco.mj_contactForce(model, data, index, wrench)
        yield first, second, wrench[:3] @ data.contact.frame[index].reshape(3, 3)
