"""The base of every node: the task and rig, renamed topics, matching QoS, services and diagnostics."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node, PublisherEventCallbacks
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from rate_core import topics
from rate_core.errors import RateError
from rate_core.rig import load_rig
from rate_core.ros.convert import header
from rate_core.ros.inputs import Input
from rate_core.status import NODE_PREFIX, NodeStatus
from rate_core.task import load_task

_HOUSEKEEPING_S = 0.25
_QUEUE_DEPTH = 10
# rclpy's warnings of a mismatch slow the executor down, and the subscriber gets them too.
_NO_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)


class RateNode(Node):
    """Topics are given by their default names, and renamed here as the rig file says.

    Attributes:
        closing: Set when the node is to end. Its `work` must then return.
        input_group: The callback group of the subscriptions that `listen` makes, if not the default.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(NODE_PREFIX + name, **options)
        self.closing = threading.Event()
        self.input_group: CallbackGroup | None = None
        self._jobs: list[Future] = []
        task_file, rig_file = self.setting("task", "", "The task file."), self.setting("rig", "", "The rig file.")
        if not task_file:
            raise RateError(f"The {name} node has no task file.", "Start it with --ros-args -p task:=FILE.")
        self.task = load_task(Path(task_file))
        self.rig = load_rig(Path(rig_file) if rig_file else None, self.task)
        self._inputs: list[Input] = []
        self._diagnostics = self.advertise(DiagnosticArray, topics.DIAGNOSTICS)
        self.every(_HOUSEKEEPING_S, self._keep_house)

    def setting(self, name: str, default: Any, description: str) -> Any:
        """Declare a parameter that is fixed at start-up, and return its value."""
        return self.declare_parameter(name, default, ParameterDescriptor(description=description, read_only=True)).value

    def now_ns(self) -> int:
        """The ROS time."""
        return self.get_clock().now().nanoseconds

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back at intervals of wall time, which go on while a simulated clock stands still."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def work(self, job: Callable[[], None]) -> None:
        """Run `job` off the executor thread. If it raises, so does the executor, and the process ends."""
        self._jobs.append(ThreadPoolExecutor(1).submit(job))

    def advertise(self, message_type: type, topic: str) -> Publisher:
        """A reliable publisher, which suits every subscriber."""
        latched = topic in topics.LATCHED
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=1 if latched else _QUEUE_DEPTH, durability=durability)
        return self.create_publisher(message_type, self.rig.topic(topic), qos, event_callbacks=_NO_EVENTS)

    def listen(
        self,
        message_type: type,
        topic: str,
        callback: Callable[..., None],
        *,
        depth: int = _QUEUE_DEPTH,
        raw: bool = False,
        when: Callable[[], bool] | None = None,
    ) -> None:
        """Subscribe with the strongest QoS that the topic's publishers offer.

        A reliable subscriber never hears a best-effort publisher, and a best-effort one loses large images.
        Given `when`, the subscription exists only while that holds.
        """
        wanted = Input(message_type, self.rig.topic(topic), callback, depth, raw, when, latched=topic in topics.LATCHED)
        self._inputs.append(wanted)
        wanted.match_publishers(self, self.input_group)

    def listen_compressed(
        self,
        topic: str,
        callback: Callable[..., None],
        *,
        depth: int = _QUEUE_DEPTH,
        raw: bool = False,
        when: Callable[[], bool] | None = None,
    ) -> None:
        """Subscribe to an image topic's compressed form, whenever only that is published, as by a bag."""
        name = self.rig.topic(topic)
        self._inputs.append(Input(CompressedImage, name + topics.COMPRESSED, callback, depth, raw, when, unless=name))

    def serve(self, service: str, handler: Callable[[], str]) -> None:
        """A `Trigger` service. `handler` returns its answer, or raises `ValueError` with the reason for refusing."""

        def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message, response.success = handler(), True
            except ValueError as refusal:
                response.message, response.success = str(refusal), False
            return response

        self.create_service(Trigger, service, respond)

    def complain(self, text: str) -> None:
        """Warn about something that may recur many times a second."""
        self.get_logger().warning(text, throttle_duration_sec=2.0)

    def status(self) -> NodeStatus:
        """For `/diagnostics`."""
        return NodeStatus()

    def publish_status(self) -> None:
        """It is published four times a second anyway. Call this for a change that others are waiting for."""
        found = sorted(name.removeprefix(NODE_PREFIX) for name in self.get_node_names() if name.startswith(NODE_PREFIX))
        stamp_ns, status = self.progress_ns(), self.status().model_copy(update={"discovered": " ".join(found)})
        entry = DiagnosticStatus(
            level=bytes([status.level]), name=self.get_name(), message=status.message, hardware_id="rate"
        )
        entry.values = [KeyValue(key=key, value=value) for key, value in status.fields().items()]
        self._diagnostics.publish(DiagnosticArray(header=header(stamp_ns), status=[entry]))

    def progress_ns(self) -> int:
        """The time up to which this node has done its work. It stamps the node's diagnostics."""
        return self.now_ns()

    def close(self) -> None:
        """Finish up, while publishing still works."""
        self.closing.set()
        wait(self._jobs)

    def _keep_house(self) -> None:
        for job in self._jobs:
            if job.done():
                job.result()
        for wanted in self._inputs:
            wanted.match_publishers(self, self.input_group)
        self.publish_status()
