"""The guide's place in the graph: it watches the arm and the pads, and shows the overlay."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Int64, String
from std_srvs.srv import Trigger

from rate_core import images, topics
from rate_core.prompt import Answer, Prompt
from rate_core.ros.convert import array_to_image
from rate_core.ros.node import RateNode
from rate_core.ros.process import NodeProcess
from rate_core.status import NOT_STARTED, NodeStatus, State, read_statuses
from rate_core.touch import peak

_OVERLAY_S = 0.1


class GuideNode(RateNode):
    """It is spun by whichever wait the guide is in.

    Attributes:
        mode: The arm's.
        statuses: Each node's latest diagnostics.
        peaks: The largest value of each of the pads' fields since it was last cleared.
        reference: The picture that the overlay lays over the first camera's, if any.
        prompt: What the live page is to show.
        answer: The last one from that page.
    """

    def __init__(self, process: NodeProcess, parameters: Mapping[str, Any]) -> None:
        super().__init__(
            "trial", parameter_overrides=[Parameter(name, value=each) for name, each in parameters.items()]
        )
        self._process = process
        self.mode, self.statuses = "", dict[str, NodeStatus]()
        self.peaks: dict[str, float] = {}
        self.reference: np.ndarray | None = None
        self.prompt, self.answer = Prompt(), Answer(number=-1, choice="")
        self._prompts = self.advertise(String, topics.PROMPT)
        self._frame: Any = None
        self._overlays = self.advertise(Image, topics.OVERLAY)
        self._scenes = self.advertise(Int64, topics.SCENE)
        self._callers: dict[str, Any] = {}
        camera = topics.camera_image(self.task.cameras[0])
        self.listen(Image, camera, partial(setattr, self, "_frame"), depth=1)
        self.listen_compressed(camera, partial(setattr, self, "_frame"), depth=1)
        for pad in self.task.tactile:
            for field in self.task.touch_fields:
                self.listen(Image, topics.tactile_field(pad, field), partial(self._on_touch, field), depth=100)
        self.listen(String, topics.MODE, lambda message: setattr(self, "mode", message.data))
        self.listen(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, depth=50)
        self.listen(String, topics.ANSWER, self._on_answer)
        self.every(_OVERLAY_S, self._show_overlay)
        self.every(_OVERLAY_S, lambda: self._prompts.publish(String(data=self.prompt.model_dump_json())))

    def status_of(self, node: str) -> NodeStatus:
        """What a node last said of itself."""
        return self.statuses.get(node, NOT_STARTED)

    def lay_out(self, seed: int) -> bool:
        """Ask the simulated cell for a scene, unless it has it. Return whether it has."""
        cell = self.status_of("cell")
        if not (there := (cell.state, cell.seed) == (State.LAID_OUT, seed)):
            self._scenes.publish(Int64(data=seed))
        return there

    def ask(self, service: str) -> Trigger.Response:
        """Call a service, however long it takes to answer."""
        if service not in self._callers:
            self._callers[service] = self.create_client(Trigger, service)
        return self._process.call(self._callers[service])

    def picture(self) -> np.ndarray | None:
        """The first camera's newest frame."""
        with suppress(ValueError):
            return None if self._frame is None else images.image_to_array(self._frame)
        return None

    def overlay(self) -> np.ndarray | None:
        """The reference in magenta and the live frame in green, so that whatever is in its place shows grey."""
        live = self.picture()
        if live is None or self.reference is None:
            return live
        then, now = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (self.reference, live))
        then = cv2.resize(then, now.shape[::-1])
        return np.dstack([then, now, then])

    def _show_overlay(self) -> None:
        if self._overlays.get_subscription_count() and (overlay := self.overlay()) is not None:
            self._overlays.publish(array_to_image(overlay, self.now_ns(), ""))

    def _on_answer(self, message: String) -> None:
        with suppress(ValueError):
            self.answer = Answer.model_validate_json(message.data)

    def _on_touch(self, field: str, message: Image) -> None:
        with suppress(ValueError):  # the arm node reports bad frames
            frame = images.image_to_array(message, images.FIELDS[field])
            self.peaks[field] = max(self.peaks.get(field, 0.0), peak(field, frame))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self.statuses |= read_statuses(message)
