"""A supervisor on a clock that the test drives, with an arm that does exactly as it is told."""

import numpy as np

from rate_core.devices import DeviceError
from rate_core.rig import Limits
from rate_core.trajectory import Trajectory
from rate_robot.supervisor import Supervisor
from support.robots import XARM7

PERIOD_NS = 8_000_000
MS = 1_000_000


class IdealArm:
    def __init__(self, positions):
        self.positions, self.error, self.engaged, self.halts = np.array(positions), None, False, 0
        self.streams = []  # the targets of each engagement, after the pose that it began from

    def read(self):
        return self.positions.copy()

    def check(self):
        if self.error:
            raise DeviceError(self.error)

    def engage(self):
        self.check()
        self.engaged = True
        self.streams.append([self.read()])
        return self.read()

    def servo(self, target):
        assert self.engaged
        self.positions = target
        self.streams[-1].append(target)

    def release(self):
        self.engaged = False

    def halt_gripper(self, overloaded):
        self.halts += overloaded

    def recover(self):
        self.error = None


class Bench:
    """`depth_mm` and `shear_mm` are what the pads report as time passes; `None` is silence."""

    def __init__(self, task, limits=None, arm=None):
        self.robot = task.robot_model
        self.now_ns, self.limits = 10**9, limits or Limits()
        self.arm = arm or IdealArm(np.append(task.home[:-1], (self.robot.lower + self.robot.upper)[-1] / 2))
        self.supervisor = Supervisor(self.arm, task, self.limits, lambda: self.now_ns, PERIOD_NS)
        self.depth_mm, self.shear_mm = 0.5, 0.0
        self._rng = np.random.default_rng(0)
        self.run(8)

    @property
    def mode(self):
        return self.supervisor.mode.value

    def run(self, milliseconds, each=lambda: None):
        for _ in range(milliseconds * MS // PERIOD_NS):
            self.now_ns += PERIOD_NS
            each()
            for field, value, shape in (("depth", self.depth_mm, (12, 16)), ("shear", self.shear_mm, (12, 16, 2))):
                if value is not None:
                    frame = self._rng.normal(0, 1e-7, shape) + value / 1000 * (
                        1 if field == "depth" else np.array([0, 1])
                    )
                    for pad in ("left", "right"):
                        self.supervisor.touch.update_reading(pad, field, self.now_ns, frame.astype(np.float32))
            self.supervisor.servo()

    def to(self, target, age_ms=0):
        return Trajectory.from_plan(self.now_ns - age_ms * MS, 50 * MS, np.atleast_2d(target))

    def moved(self, joint, radians):
        return self.arm.read() + radians * np.eye(self.robot.dof + 1)[joint]

    def closing(self, millimetres):
        """What to add to a target to close the gripper that far."""
        return millimetres * self.robot.gripper.per_mm * np.eye(self.robot.dof + 1)[-1]

    def lifted(self, metres):
        tool = self.robot.tool_pose(self.arm.read())
        tool[2, 3] += metres
        return self.robot.solve_ik(tool, self.arm.read())


def assert_within_limits(stream, limits, period_s=PERIOD_NS / 1e9, rounding=1e-12, robot=XARM7):
    """`stream` begins with the pose at rest. `rounding` is how precisely the positions were kept."""
    stream = np.array([stream[0]] * 2 + list(stream))
    for order, limit in enumerate((limits.joint_speed, limits.joint_acceleration, limits.joint_jerk), 1):
        steps = np.abs(np.diff(stream[:, :-1], order, axis=0))
        assert steps.max(initial=0) <= limit * period_s**order * 1.0001 + 2**order * rounding
    tool = robot.tool_position(stream)
    assert np.linalg.norm(np.diff(tool, axis=0), axis=1).max() <= limits.tool_speed * period_s + 4 * rounding
    box = np.array([limits.workspace.x, limits.workspace.y, limits.workspace.z]).T
    assert ((tool >= box[0] - 4 * rounding) & (tool <= box[1] + 4 * rounding)).all()
    assert ((stream[:, :-1] >= robot.lower[:-1]) & (stream[:, :-1] <= robot.upper[:-1])).all()
