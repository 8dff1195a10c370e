"""The node behind the live page. It takes the sensors' topics only while a page is in view."""

import math
import time
from collections import deque
from contextlib import suppress
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import Log
from rclpy.logging import LoggingSeverity
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32, String

from rate_core import messages, topics
from rate_core.progress import say
from rate_core.prompt import Answer, Prompt
from rate_core.ros.callers import Callers
from rate_core.ros.newest import Newest
from rate_core.ros.node import RateNode
from rate_core.ros.process import NodeProcess, run_process
from rate_core.status import Level, NodeStatus, read_statuses
from rate_web.drawing import render_page
from rate_web.live.controls import RECORDER_KEYS, Controls
from rate_web.live.page import LivePage
from rate_web.live.state import Line, StackState
from rate_web.server import serve_page

_LINES_KEPT = 5
_UNWATCHED_S = 2.0
_TALKERS = ("rate_arm", "rate_cell", "rate_teleop", "rate_web")  # not the policy, whose log could unblind a trial


class WebNode(RateNode):
    """The executor thread only files messages in `state`. Each page's thread draws from there."""

    def __init__(self) -> None:
        super().__init__("web")
        self.controls = Controls(
            driving=self.setting("driving", False, "Whether the page may move the arm, through the teleop node."),
            guided=self.setting("guided", False, "Whether `rate trial` runs, so that nothing may show the policy."),
        )
        self.state = state = StackState(self.task, self.rig, Newest(), deque(maxlen=_LINES_KEPT))
        self._drawn_at = -math.inf
        self._joints = messages.JointReader(self.task.joints, self.task.gripper_joints)
        self._callers = Callers(self, [topics.STOP, *RECORDER_KEYS.values()])
        self._keys, self._answers = self.advertise(String, topics.KEYS), self.advertise(String, topics.ANSWER)
        for topic in (*topics.pictures(self.task), *topics.touch_fields(self.task), topics.OVERLAY):
            state.newest.follow_images(self, topic, when=self._watched)
        self.listen(JointState, topics.JOINT_STATES, self._on_joints, when=self._watched)
        self.listen(Float32, topics.ALERT, self._on_alert, when=self._watched)
        self.listen(String, topics.PROMPT, self._on_prompt, when=self._watched)
        self.listen(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, depth=50)
        self.listen(String, topics.MODE, lambda message: setattr(state, "mode", message.data))
        self.listen(Log, topics.LOG, self._on_log, depth=50)

    def note_drawing(self) -> None:
        self._drawn_at = time.monotonic()

    def call(self, service: str) -> None:
        self._callers.call(service)

    def press(self, key: str) -> None:
        self._keys.publish(String(data=key))

    def answer(self, answer: Answer) -> None:
        self._answers.publish(String(data=answer.model_dump_json()))

    def _watched(self) -> bool:
        return time.monotonic() - self._drawn_at < _UNWATCHED_S

    def _on_joints(self, message: JointState) -> None:
        with suppress(ValueError):  # the policy node reports bad inputs
            if reading := self._joints.read(message):
                self.state.newest.keep(topics.JOINT_STATES, reading[1])

    def _on_alert(self, message: Float32) -> None:
        if 0 <= message.data <= 1:
            self.state.newest.keep(topics.ALERT, message.data)

    def _on_prompt(self, message: String) -> None:
        with suppress(ValueError):
            self.state.newest.keep(topics.PROMPT, Prompt.model_validate_json(message.data))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for name, status in read_statuses(message).items():
            self.state.update_status(name, status)

    def _on_log(self, message: Log) -> None:
        line = Line(message.msg, Level.WARN if message.level >= LoggingSeverity.WARN else Level.OK)
        if message.name == "rate_recorder":
            self.state.verdict = line
        elif message.name in _TALKERS and "\n" not in line.text:  # the list of keys is on the page already
            self.state.lines.append(line)

    def status(self) -> NodeStatus:
        return NodeStatus(message="a page is open" if self._watched() else "no page is open")


def _serve(process: NodeProcess) -> None:
    node = process.add(WebNode())
    render = partial(render_page, "live.html", task=node.task, controls=node.controls)
    address = process.hold(serve_page(render, partial(LivePage, node.state, node.controls, node)))
    say(f"The live page is at {address}")  # not through the logger, which would publish the token on /rosout
    process.spin()


def main() -> None:
    run_process(_serve)


if __name__ == "__main__":
    main()
