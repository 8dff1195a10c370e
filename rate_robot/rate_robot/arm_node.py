"""Puts the supervisor on topics and services, and runs it on the real arm."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from rate_core import RateError, images, messages, topics
from rate_core.arm_settings import Ros2ControlSettings
from rate_core.devices import DeviceError
from rate_core.drivers import OwnDriver
from rate_core.modes import Mode
from rate_core.ros.convert import header
from rate_core.ros.environment import sole_arm
from rate_core.ros.node import RateNode
from rate_core.ros.process import NodeProcess, run_process
from rate_core.status import Level, NodeStatus
from rate_core.trajectory import Trajectory
from rate_robot.own_arm import OwnArm
from rate_robot.ros2_control.arm import Ros2ControlArm
from rate_robot.supervisor import Supervisor
from rate_robot.xarm_driver import XArm

SERVO_PERIOD_NS = 8_000_000
_SHORTEST_GAP = 0.8  # of a period; after a late target the next is not hurried


class ArmNode(RateNode):
    """After `attach`, whoever owns the arm calls `supervisor.servo` each servo period, and `publish`.

    Attributes:
        command_stamp_ns: The stamp of the last command that the supervisor took.
    """

    def __init__(self) -> None:
        super().__init__("arm")
        self.command_stamp_ns = 0
        self._lock = threading.Lock()  # around the supervisor
        self._published_mode: Mode | None = None

    def attach(self, supervisor: Supervisor, clock: Callable[[], int]) -> None:
        """Open the topics and services."""
        self._supervisor, self._read_clock = supervisor, clock
        self._states = self.advertise(JointState, topics.JOINT_STATES)
        self._holds = self.advertise(JointState, topics.HOLD)
        self._modes = self.advertise(String, topics.MODE)
        self.listen(JointTrajectory, topics.COMMAND, partial(self._on_command, supervisor.command))
        self.listen(JointTrajectory, topics.TELEOP_COMMAND, partial(self._on_command, supervisor.teleoperate))
        for pad in self.task.tactile:
            for field in self.task.touch_fields:
                self.listen(Image, topics.tactile_field(pad, field), partial(self._on_touch, pad, field), depth=1)
        motions = {
            topics.START: supervisor.start,
            topics.TELEOP_START: supervisor.start_teleop,
            topics.HOME: supervisor.go_home,
            topics.OPEN: supervisor.open_gripper,
        }
        for service, motion in motions.items():
            self.serve(service, partial(self._request_motion, motion))
        self.serve(topics.STOP, partial(self._request, supervisor.stop))
        self.serve(topics.RESET, partial(self._request, supervisor.reset))
        self.publish_mode()

    def publish(self) -> None:
        """Publish the supervisor's last measurement, and the mode if it has changed."""
        self.publish_mode()
        if self._supervisor.measured is not None:
            self._states.publish(self._joint_state(*self._supervisor.measured))

    def publish_hold(self) -> None:
        """Tell the operator's device, if there is one, the target from which to go on."""
        if self._holds.get_subscription_count() and (hold := self._supervisor.hold) is not None:
            self._holds.publish(self._joint_state(self._read_clock(), hold))

    def publish_mode(self) -> None:
        """Publish the mode if it has changed."""
        if self._supervisor.mode is not self._published_mode:
            self._published_mode = self._supervisor.mode
            self._modes.publish(String(data=self._published_mode.value))
            if self._supervisor.reason:
                status = self.status()
                self.get_logger().warning(f"{status.message}. {status.cure or ''}".strip())

    def stream(self) -> None:
        """The real arm's servo loop. Once the node is closing, it brings the arm to rest and returns."""
        period_s, due = SERVO_PERIOD_NS / 1e9, time.monotonic()
        while not self.closing.is_set() or self._supervisor.engaged:
            due = max(due + period_s, time.monotonic() + _SHORTEST_GAP * period_s)
            with self._servo_turn():
                if self.closing.is_set():
                    self._supervisor.stop()
                self._supervisor.servo()
                self.publish()
                self.publish_hold()
            time.sleep(max(due - time.monotonic(), 1e-4))  # never zero, or a waiting request might never get the lock

    def status(self) -> NodeStatus:
        mode, reason = self._supervisor.mode, self._supervisor.reason
        level, message = (
            Level.ERROR if mode is Mode.FAULT else Level.OK,
            f"{mode.value}: {reason}" if reason else mode.value,
        )
        if mode is Mode.IDLE and not reason and (silence := self._supervisor.touch.silence()):
            level, message = Level.WARN, f"idle, and cannot start: {silence}"
        cure = fault.cure if (fault := self._supervisor.fault) else None
        return NodeStatus(level=level, message=message, mode=mode.value, reason=reason, cure=cure)

    @contextmanager
    def _servo_turn(self) -> Iterator[None]:
        """Hold the lock. While a request keeps it to ready the arm, joint states go on, so that none goes stale."""
        while not self._lock.acquire(timeout=SERVO_PERIOD_NS / 1e9):
            with suppress(DeviceError):  # the next servo step reports it
                self._states.publish(self._joint_state(self._read_clock(), self._supervisor.measure()))
        try:
            yield
        finally:
            self._lock.release()

    def _request_motion(self, motion: Callable[[], None]) -> str:
        if self.count_publishers(self._modes.topic_name) > 1:
            raise ValueError("another arm node is running in this ROS domain, and both would follow the same commands")
        return self._request(motion)

    def _request(self, change: Callable[[], None]) -> str:
        with self._lock:
            try:
                change()
            finally:
                self.publish_mode()
            return self._supervisor.mode.value

    def _on_command(self, take: Callable[[Trajectory], None], message: JointTrajectory) -> None:
        try:
            trajectory = messages.message_to_trajectory(message, self.task.joints, self._read_clock())
            with self._lock:
                take(trajectory)
        except ValueError as reason:
            self.complain(f"Dropped a command: {reason}.")
        else:
            self.command_stamp_ns = trajectory.stamp_ns

    def _on_touch(self, pad: str, field: str, message: Image) -> None:
        try:
            frame = images.image_to_array(message, images.FIELDS[field])
        except ValueError as reason:
            self.complain(f"Dropped a {field} image from the {pad} pad: {reason}.")
            frame = None
        self._supervisor.touch.update_reading(pad, field, messages.nanoseconds(message.header.stamp), frame)

    def _joint_state(self, stamp_ns: int, positions: np.ndarray) -> JointState:
        return JointState(header=header(stamp_ns), name=list(self.task.joints), position=positions.tolist())


def _open_arm(node: ArmNode, ip: str) -> Any:
    """The `Arm` that the rig file names, which also has `close`."""
    robot, settings = node.task.require_robot(), node.rig.arm
    if isinstance(settings, OwnDriver):
        return OwnArm(settings, robot)
    if isinstance(settings, Ros2ControlSettings):
        arm = Ros2ControlArm(node.rig, robot, SERVO_PERIOD_NS)
        if caveat := arm.caveat:
            node.get_logger().warning(f"{caveat}.")
        return arm
    try:
        return XArm(ip, node.rig, robot)
    except DeviceError as error:
        raise RateError(f"Cannot connect: {error}.", "Check robot_ip, the cable and this machine's subnet.") from None


def _run_real_arm(process: NodeProcess) -> None:
    sys.setswitchinterval(0.0005)  # the servo thread waits this long for the executor's, several times a period
    process.hold(sole_arm())
    node = ArmNode()
    ip = node.setting("robot_ip", "", "The xArm's address.")
    arm = process.hold(closing(_open_arm(node, ip)))
    node.attach(Supervisor(arm, node.task, node.rig.limits, time.time_ns, SERVO_PERIOD_NS), time.time_ns)
    process.add(node).work(node.stream)
    node.get_logger().info(f"Connected. The arm moves only after {topics.START}.")
    process.spin()


def main() -> None:
    run_process(_run_real_arm)


if __name__ == "__main__":
    main()
