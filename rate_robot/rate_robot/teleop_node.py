"""Turns the operator's device into commands and service calls."""

from contextlib import suppress
from functools import partial

import numpy as np
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from rate_core import RateError, messages, topics
from rate_core.robot.model import RobotModel
from rate_core.ros.callers import Callers
from rate_core.ros.convert import trajectory_to_message
from rate_core.ros.node import RateNode
from rate_core.ros.process import run_node
from rate_core.status import Level, NodeStatus
from rate_robot.teleop import keyboard
from rate_robot.teleop.joystick import Joystick
from rate_robot.teleop.leader import Leader
from rate_robot.teleop.session import TeleopSession
from rate_robot.teleop.terminal import Terminal, has_terminal

_POLL_S = 0.02
_INPUTS = {"gamepad": topics.GAMEPAD, "spacemouse": topics.SPACEMOUSE, "leader": topics.LEADER}


class TeleopNode(RateNode):
    """It acts on each `/rate/hold`, and so keeps the arm's time, real or simulated."""

    def __init__(self) -> None:
        super().__init__("teleop")
        self._device = self.setting("device", "keyboard", "keyboard, browser, gamepad, spacemouse or leader.")
        self._assisting = self.setting(
            "assisting", False, "Whether a policy runs, from which a leader takes over if asked."
        )
        self._guided = self.setting("guided", False, "Whether only `rate trial` may start the policy.")
        robot = self.task.require_robot()
        device = None if self._device in ("keyboard", "browser") else self._open_device(robot)
        self._session = session = TeleopSession(robot, self.rig, device, self)
        if self._device == "browser":
            self.listen(String, topics.KEYS, lambda key: session.press(key.data))
        if isinstance(device, Joystick):
            self.listen(Joy, _INPUTS[self._device], lambda joy: session.read_joystick(joy.axes, joy.buttons))
        if isinstance(device, Leader):
            readers = messages.JointReader(robot.arm_joints), messages.JointReader([robot.gripper.joint])
            self.listen(JointState, topics.LEADER, partial(self._on_leader, device, *readers))
            self.serve(topics.TAKE_OVER, session.take_over)
        self._commands = self.advertise(JointTrajectory, topics.TELEOP_COMMAND)
        self._callers = Callers(self, (*keyboard.SERVICE_KEYS.values(), topics.TELEOP_START))
        self.listen(JointState, topics.HOLD, self._on_hold, depth=1)
        self.listen(String, topics.MODE, lambda message: session.update_mode(message.data))
        self._terminal = Terminal() if has_terminal() else None
        self.every(_POLL_S, self._poll)
        self._poll()
        if self._terminal is not None:
            session.show_keys()

    def status(self) -> NodeStatus:
        if self._device in _INPUTS and not self.count_publishers(name := self.rig.topic(_INPUTS[self._device])):
            self.get_logger().warning(
                f"Nothing publishes {name}. Start the {self._device}'s driver.", throttle_duration_sec=10
            )
            return NodeStatus(level=Level.WARN, message=f"nothing publishes {name}")
        return NodeStatus(message=self._device)

    def close(self) -> None:
        super().close()
        if self._terminal is not None:
            self._terminal.close()

    def call(self, service: str) -> None:
        self._callers.call(service)

    def has_policy(self) -> bool:
        return not self._guided and bool(self._assisting or self.count_publishers(self.rig.topic(topics.COMMAND)))

    def inform(self, text: str) -> None:
        self.get_logger().info(text)

    def _open_device(self, robot: RobotModel) -> Joystick | Leader:
        if self._device not in _INPUTS:
            raise RateError(f"There is no device '{self._device}'.", f"Choose keyboard, browser, {', '.join(_INPUTS)}.")
        if self._device == "leader":
            return Leader(robot, self.rig, self.complain, eager=not self._assisting)
        return Joystick(robot, self.rig, getattr(self.rig.teleop, self._device), self.complain)

    def _on_hold(self, message: JointState) -> None:
        if command := self._session.tick(messages.nanoseconds(message.header.stamp), np.array(message.position)):
            self._commands.publish(trajectory_to_message(command, self.task.joints))

    def _on_leader(
        self, leader: Leader, arm: messages.JointReader, gripper: messages.JointReader, message: JointState
    ) -> None:
        with suppress(ValueError):  # a reading that is not finite is no news
            if (joints := arm.read(message)) is not None:
                leader.read(joints[1])
            if (trigger := gripper.read(message)) is not None:
                leader.squeeze(trigger[1][0])
        if arm.missing:
            self.complain(f"{self.rig.topic(topics.LEADER)} lacks {', '.join(arm.missing)}.")

    def _poll(self) -> None:
        self._session.poll()
        for key in "" if self._terminal is None else self._terminal.keys():
            self._session.press(key)


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
