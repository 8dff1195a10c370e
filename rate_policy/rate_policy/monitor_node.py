"""Publishes what rviz shows."""

from collections import deque
from contextlib import suppress

from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float32, String
from visualization_msgs.msg import MarkerArray

from rate_core import messages, topics
from rate_core.modes import Mode
from rate_core.ros.convert import array_to_image
from rate_core.ros.newest import Newest, to_pixels
from rate_core.ros.node import RateNode
from rate_core.ros.process import run_node
from rate_policy.markers import alert_markers
from rate_policy.panel import TRACE_STEPS, draw_panel
from rate_policy.robot_view import RobotView
from rate_policy.tf_output import TFMessage, transforms_to_messages

_REFRESH_S = 0.1
_TF_PERIOD_NS = 30_000_000  # at least


class MonitorNode(RateNode):
    """The panel, the alert bar, and the robot for rviz. It draws only while something subscribes."""

    def __init__(self) -> None:
        super().__init__("monitor")
        self._newest = Newest()
        self._alerts: deque[float] = deque(maxlen=TRACE_STEPS)
        self._mode, self._recorder = "no arm", ""
        robot = self.task.robot_model
        self._base_frame = "" if robot is None else robot.base_frame
        if robot is not None:
            self._show_robot(RobotView(self.task, robot))
        self._panel = self.advertise(Image, topics.PANEL)
        self._markers = self.advertise(MarkerArray, topics.MARKERS)
        for topic in topics.pictures(self.task):
            self._newest.follow_images(self, topic, when=lambda: self._panel.get_subscription_count() > 0)
        self.listen(String, topics.RECORD_STATUS, self._on_recorder)
        self.listen(Float32, topics.ALERT, self._on_alert)
        self.listen(String, topics.MODE, self._on_mode)
        self.every(_REFRESH_S, self._refresh)

    def _show_robot(self, view: RobotView) -> None:
        self.advertise(String, topics.ROBOT_DESCRIPTION).publish(String(data=view.urdf()))
        if TFMessage is not None:
            self._view, self._tf, self._tf_ns = view, self.advertise(TFMessage, topics.TF), 0
            self._joints = messages.JointReader(self.task.joints, self.task.gripper_joints)
            self.listen(JointState, topics.JOINT_STATES, self._on_joints)

    def _on_joints(self, message: JointState) -> None:
        with suppress(ValueError):  # the policy node reports bad inputs
            reading = self._joints.read(message)
            if reading and not 0 <= reading[0] - self._tf_ns < _TF_PERIOD_NS and self._tf.get_subscription_count():
                self._tf_ns, transforms = reading[0], self._view.transforms(reading[1])
                self._tf.publish(TFMessage(transforms=transforms_to_messages(transforms, self._tf_ns)))

    def _on_alert(self, message: Float32) -> None:
        if 0 <= message.data <= 1:
            self._alerts.append(message.data)
            self._newest.keep(topics.ALERT, message.data)

    def _on_mode(self, message: String) -> None:
        self._mode = message.data
        if message.data == Mode.POLICY.value:
            self._alerts.clear()

    def _on_recorder(self, message: String) -> None:
        self._recorder = message.data

    def _refresh(self) -> None:
        if self._panel.get_subscription_count():
            cameras = {name: to_pixels(self._newest.get(topics.camera_image(name))) for name in self.task.cameras}
            pads = {name: to_pixels(self._newest.get(topics.tactile_image(name))) for name in self.task.tactile}
            panel = draw_panel(cameras, pads, self._alerts, f"{self._mode}   {self._recorder}".strip())
            self._panel.publish(array_to_image(panel, self.now_ns(), self._base_frame))
        if self._markers.get_subscription_count() and (alert := self._newest.get(topics.ALERT)) is not None:
            self._markers.publish(MarkerArray(markers=alert_markers(alert, self._base_frame)))


def main() -> None:
    run_node(MonitorNode)


if __name__ == "__main__":
    main()
