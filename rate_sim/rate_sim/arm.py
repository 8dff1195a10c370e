"""The xArm 7 and its gripper in MuJoCo, built from the maker's published numbers."""

import math

import mujoco
import numpy as np

from rate_core import xarm

GRIPPER_BODY = "gripper"
FINGER_SIDES = {"left": 1.0, "right": -1.0}  # the sign of each finger's y in the tool frame
PAD_CENTRE = (0.0269, 0.0585)  # inwards and forwards from a finger's pivot; the pads meet at the tool point

# For each link: mass (kg), centre of mass (mm), torque limit (N·m) and damping (N·m·s/rad).
_LINKS = (
    (2.382, (0, 29, -12), 50, 10),
    (1.869, (0, -129, 17), 50, 10),
    (1.638, (47, -25, -8), 30, 5),
    (1.727, (70, -116, 12), 30, 5),
    (1.320, (0, 16, -26), 30, 5),
    (1.325, (65, 33, 21), 20, 2),
    (0.170, (0, -7, -11), 20, 2),
)
_KNUCKLE_PIVOT = (0.035, 0.0591)  # y and z from the flange
_FINGER_PIVOT = (0.0355, 0.0420)  # y and z from the knuckle's pivot

# Not published, so our estimates: a geared joint is far stiffer than the gel, and settles within 50 ms.
_JOINT_SERVO = {"stiffness": 20000.0, "rotor_inertia": 1.0}
_FINGER_SERVO = {"stiffness": 2000.0, "rotor_inertia": 0.1}
_GYRATION_M = 0.06

_WHITE, _GREY, _BLACK = (0.92, 0.92, 0.93, 1), (0.55, 0.56, 0.58, 1), (0.16, 0.16, 0.18, 1)


def add_arm(spec: mujoco.MjSpec) -> None:
    """Add the arm at the origin. Its shapes only look; the scene says what collides."""
    body = spec.worldbody.add_body(name=xarm.BASE_FRAME)
    for index, ((origin, roll), (mass, centre_mm, torque, damping)) in enumerate(
        zip(xarm.ORIGINS, _LINKS, strict=True)
    ):
        if any(origin):
            radius = 0.055 - 0.003 * index
            _add_rod(body, origin, radius, _WHITE)
        quat = [math.cos(roll / 2), math.sin(roll / 2), 0, 0]
        body = _add_link(body, f"link{index + 1}", mass, np.array(centre_mm) / 1000, pos=origin, quat=quat)
        joint = _add_servo(spec, body, xarm.ARM_JOINTS[index], (0, 0, 1), **_JOINT_SERVO)
        joint.damping[0] = damping
        joint.range = xarm.LOWER[index], xarm.UPPER[index]
        joint.actfrcrange = -torque, torque
    _add_gripper(spec, body)


def _add_gripper(spec: mujoco.MjSpec, flange: mujoco.MjsBody) -> None:
    """Each finger is a parallelogram: the knuckle turns in by the drive angle, and the finger turns back as much."""
    base = _add_link(flange, GRIPPER_BODY, 0.542, (0, 0, 0.05))
    base.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=(0, 0, 0.04), size=(0.03, 0.045, 0.04), rgba=_GREY)
    for side, sign in FINGER_SIDES.items():
        reach = (0, sign * _FINGER_PIVOT[0], _FINGER_PIVOT[1])
        pivot = (0, sign * _KNUCKLE_PIVOT[0], _KNUCKLE_PIVOT[1])
        knuckle = _add_link(base, f"{side}_knuckle", 0.055, np.array(reach) / 2, pos=pivot)
        _add_rod(knuckle, reach, 0.008, _BLACK)
        _add_servo(spec, knuckle, f"{side}_knuckle", (sign, 0, 0), **_FINGER_SERVO)
        finger = _add_link(knuckle, f"{side}_finger", 0.05, (0, -sign * 0.015, 0.03), pos=reach)
        finger.add_geom(
            name=f"{side}_finger",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=(0, -sign * 0.0135, 0.0335),
            size=(0.012, 0.0105, 0.034),
            rgba=_BLACK,
        )
        _add_servo(spec, finger, f"{side}_finger", (-sign, 0, 0), **_FINGER_SERVO)


def _add_rod(body: mujoco.MjsBody, end: tuple[float, ...], radius: float, colour: tuple[float, ...]) -> None:
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=[0, 0, 0, *end], size=[radius] * 3, rgba=colour)


def _add_link(
    parent: mujoco.MjsBody, name: str, mass: float, centre: np.typing.ArrayLike, **pose: object
) -> mujoco.MjsBody:
    inertia = [mass * _GYRATION_M**2] * 3
    return parent.add_body(
        name=name, mass=mass, ipos=centre, inertia=inertia, explicitinertial=True, gravcomp=1, **pose
    )


def _add_servo(
    spec: mujoco.MjSpec,
    body: mujoco.MjsBody,
    name: str,
    axis: tuple[float, float, float],
    stiffness: float,
    rotor_inertia: float,
) -> mujoco.MjsJoint:
    joint = body.add_joint(name=name, axis=axis, armature=rotor_inertia)
    actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=stiffness, kv=2 * math.sqrt(stiffness * rotor_inertia))
    return joint


class SimulatedArm:
    """The `Arm` device."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._data = data
        self._qpos = model.jnt_qposadr[model.actuator_trnid[:, 0]]
        self._source = np.minimum(np.arange(model.nu), 7)  # the drive angle feeds all four gripper servos

    def read(self) -> np.ndarray:
        return self._data.qpos[self._qpos[:8]]

    def engage(self) -> np.ndarray:
        return np.append(self.read()[:7], self._data.ctrl[7])

    def servo(self, target: np.ndarray) -> None:
        self._data.ctrl[:] = target[self._source]

    def _nothing(self, **_: bool) -> None:
        """This arm has no faults, holds its last target, and has a gripper that keeps up."""

    check = release = halt_gripper = recover = _nothing

    def place(self, positions: np.ndarray) -> None:
        """Put the arm at `positions` without moving it there."""
        self._data.qpos[self._qpos] = positions[self._source]
        self.servo(positions)
