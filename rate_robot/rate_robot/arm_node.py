"""Puts the supervisor on topics and services."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from rate_core import messages, topics, xarm
from rate_core.devices import Arm
from rate_core.modes import Mode
from rate_core.ros.convert import header
from rate_core.ros.node import ERROR, OK, RateNode
from rate_robot.supervisor import Supervisor


class ArmNode(RateNode):
    """Whoever owns the arm calls `supervisor.servo` each servo period, and `capture` to publish.

    Attributes:
        command_stamp_ns: The stamp of the last command that the supervisor took.
    """

    def __init__(self, arm: Arm, supervisor: Supervisor, clock: Callable[[], int]) -> None:
        super().__init__("arm")
        self._arm, self._supervisor, self._read_clock = arm, supervisor, clock
        self.command_stamp_ns = 0
        self._published_mode: Mode | None = None
        self._states = self.advertise(JointState, topics.JOINT_STATES)
        self._modes = self.advertise(String, topics.MODE, latched=True)
        self.listen(JointTrajectory, topics.COMMAND, self._on_command)
        for pad in self.task.tactile:
            self.listen(Image, topics.tactile_depth(pad), partial(self._on_touch, pad, messages.DEPTH))
            self.listen(Image, topics.tactile_shear(pad), partial(self._on_touch, pad, messages.SHEAR))
        self.serve(topics.START, partial(self._request, lambda: supervisor.start(clock())))
        self.serve(topics.HOME, partial(self._request, lambda: supervisor.go_home(clock())))
        self.serve(topics.STOP, partial(self._request, supervisor.stop))
        self.serve(topics.RESET, partial(self._request, supervisor.reset))
        self.publish_mode()

    def now_ns(self) -> int:
        return self._read_clock()

    def capture(self, stamp_ns: int) -> None:
        """Publish the measured positions, and the mode if it has changed."""
        self.publish_mode()
        positions = self._arm.read().tolist()
        self._states.publish(JointState(header=header(stamp_ns), name=list(xarm.JOINTS), position=positions))

    def publish_mode(self) -> None:
        """Publish the mode if it has changed."""
        if self._supervisor.mode is not self._published_mode:
            self._published_mode = self._supervisor.mode
            self._modes.publish(String(data=self._published_mode.value))
            if self._supervisor.reason:
                self.get_logger().warning(self.status()[1])

    def status(self) -> tuple[bytes, str]:
        mode, reason = self._supervisor.mode, self._supervisor.reason
        return ERROR if mode is Mode.FAULT else OK, f"{mode.value}: {reason}" if reason else mode.value

    def close(self) -> None:
        self._request(self._supervisor.stop)

    def _request(self, change: Callable[[], None]) -> str:
        change()
        self.publish_mode()
        return self._supervisor.mode.value

    def _on_command(self, message: JointTrajectory) -> None:
        try:
            trajectory = messages.message_to_trajectory(message, xarm.JOINTS, self.now_ns())
            self._supervisor.command(trajectory, self.now_ns())
        except ValueError as reason:
            self.complain(f"Dropped a command: {reason}.")
        else:
            self.command_stamp_ns = trajectory.stamp_ns

    def _on_touch(self, pad: str, encodings: tuple[str, ...], message: Image) -> None:
        try:
            field = messages.image_to_array(message, encodings)
        except ValueError as reason:
            self.complain(f"Dropped a frame from the {pad} pad: {reason}.")
            field = np.full((1, 1, 2), np.nan, np.float32)  # the guard must still expect this pad
        guard = self._supervisor.touch
        feel = guard.feel_depth if encodings == messages.DEPTH else guard.feel_shear
        feel(pad, messages.nanoseconds(message.header.stamp), field)
