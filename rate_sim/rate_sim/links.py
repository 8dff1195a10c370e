"""The links and servos that the simulated arm and grippers are made of."""

import math

import mujoco
import numpy as np

DRAWN_ONLY, FELT_ONLY, UNSEEN = 1, 3, 4  # geom groups; cameras draw and pads feel the default one, 0
WHITE, GREY, BLACK = (0.92, 0.92, 0.93, 1), (0.55, 0.56, 0.58, 1), (0.16, 0.16, 0.18, 1)
_GYRATION_M = 0.06


def add_link(
    parent: mujoco.MjsBody, name: str, mass: float, centre: np.typing.ArrayLike, **pose: object
) -> mujoco.MjsBody:
    """A body whose weight the robot's controller cancels."""
    inertia = [mass * _GYRATION_M**2] * 3
    return parent.add_body(
        name=name, mass=mass, ipos=centre, inertia=inertia, explicitinertial=True, gravcomp=1, **pose
    )


def add_shape(body: mujoco.MjsBody, **geom: object) -> None:
    """A part of the robot, by default a box. It collides with props, at their friction, and not with the robot."""
    body.add_geom(
        **{"type": mujoco.mjtGeom.mjGEOM_BOX, "group": DRAWN_ONLY, "conaffinity": 0, "friction": (0, 0, 0)} | geom
    )


def add_rod(body: mujoco.MjsBody, end: tuple[float, ...], radius: float, colour: tuple[float, ...]) -> None:
    """A capsule from the body's origin to `end`."""
    add_shape(body, type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=[0, 0, 0, *end], size=[radius] * 3, rgba=colour)


def add_servo(
    spec: mujoco.MjSpec,
    body: mujoco.MjsBody,
    name: str,
    axis: tuple[float, float, float],
    stiffness: float,
    rotor_inertia: float,
) -> mujoco.MjsJoint:
    """A hinge with a critically damped position servo."""
    joint = body.add_joint(name=name, axis=axis, armature=rotor_inertia)
    actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=stiffness, kv=2 * math.sqrt(stiffness * rotor_inertia))
    return joint
