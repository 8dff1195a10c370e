"""A robot's arm in MuJoCo."""

import mujoco
import numpy as np

from rate_core.robot.appearance import link_radius
from rate_core.robot.model import RobotModel, to_matrix
from rate_sim.grippers import GRIPPER_BODY, TOOL_SITE, Gripper
from rate_sim.links import WHITE, add_link, add_rod, add_servo
from rate_sim.poses import quaternion

# Not published, so our estimates: a geared joint is far stiffer than the gel, and settles within 50 ms.
_JOINT_SERVO = {"stiffness": 20000.0, "rotor_inertia": 1.0}
_WRIST_RADIUS, _LONGEST_GAP = 0.03, 0.05  # a gripper further than the second from the last joint hangs on a rod


def add_arm(spec: mujoco.MjSpec, robot: RobotModel, gripper: Gripper, pad_m: np.ndarray) -> None:
    """Add the arm at the origin, with `gripper` for pads of that width and height."""
    per_rad = 180 / np.pi if spec.compiler.degree else 1  # the scene's own angles may be in either unit
    body = spec.worldbody.add_body(name="arm/base")
    for index, described in enumerate(robot.description.arm):
        origin, name = to_matrix(described.origin), f"arm/{described.link}"
        if origin[:3, 3].any():
            add_rod(body, tuple(origin[:3, 3]), link_radius(index), WHITE)
        body = add_link(body, name, described.mass, described.centre, pos=origin[:3, 3], quat=quaternion(origin))
        joint = add_servo(spec, body, name, described.axis, **_JOINT_SERVO)
        joint.damping[0] = described.damping
        joint.range = per_rad * described.lower, per_rad * described.upper
        joint.actfrcrange = -described.torque, described.torque
    mount = to_matrix(robot.description.tool)
    mount[:3, 3] -= gripper.length * mount[:3, 2]
    if np.linalg.norm(mount[:3, 3]) > _LONGEST_GAP:
        add_rod(body, tuple(mount[:3, 3]), _WRIST_RADIUS, WHITE)
    base = add_link(body, GRIPPER_BODY, 0.542, (0, 0, 0.05), pos=mount[:3, 3], quat=quaternion(mount))
    base.add_site(name=TOOL_SITE, pos=(0, 0, gripper.length), group=5)
    gripper.add_to(spec, base, robot, pad_m)


class SimulatedArm:
    """The `Arm` device."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, robot: RobotModel, gripper: Gripper) -> None:
        self._data, self._dof, self._gripper = data, robot.dof, robot.gripper
        first = model.actuator(f"arm/{robot.description.arm[0].link}").id  # a scene's own actuators come before
        self._qpos, self._targets = model.jnt_qposadr[model.actuator_trnid[first:, 0]], data.ctrl[first:]
        self._per_unit = (robot.gripper.closed - robot.gripper.open) / gripper.closed(robot)

    def read(self) -> np.ndarray:
        positions = self._data.qpos[self._qpos[: self._dof + 1]]
        positions[-1] = self._gripper.open + self._per_unit * positions[-1]
        return positions

    def engage(self) -> np.ndarray:
        return np.append(self.read()[:-1], self._gripper.open + self._per_unit * self._targets[-1])

    def servo(self, target: np.ndarray) -> None:
        self._targets[: self._dof] = target[:-1]
        self._targets[self._dof :] = (target[-1] - self._gripper.open) / self._per_unit

    def _nothing(self, **_: bool) -> None:
        """This arm has no faults, holds its last target, and has a gripper that keeps up."""

    check = release = halt_gripper = recover = _nothing

    def place(self, positions: np.ndarray) -> None:
        """Put the arm at `positions` without moving it there."""
        self.servo(positions)
        self._data.qpos[self._qpos] = self._targets
