"""One tab's live view: what it shows, and what it may do."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from rate_core import images, messages, topics
from rate_core.prompt import Answer, Prompt
from rate_core.ros.newest import to_message, to_pixels
from rate_core.timeouts import STALE_PAGE_NS
from rate_core.touch import UNITS, peak
from rate_eval.charts import Chart, chart, load_chart
from rate_web.drawing import draw_picture, draw_robot, picture_titles, regions
from rate_web.live.controls import RECORDER_KEYS, STOP_KEY, Controls
from rate_web.live.state import StackState
from rate_web.server import Request

T = TypeVar("T")
_HISTORY_S, _POINTS_PER_S = 10, 5


class Outlet(Protocol):
    """How a page reaches the stack."""

    def note_drawing(self) -> None:
        """Say that the sensors' topics are wanted."""

    def call(self, service: str) -> None:
        """Call a service, without waiting for its answer."""

    def press(self, key: str) -> None:
        """Give the teleop node a key."""

    def answer(self, answer: Answer) -> None:
        """Answer `rate trial`."""

    def complain(self, text: str) -> None:
        """Tell the operator something that may recur many times a second."""


class Gauge(NamedTuple):
    """A value, or `None` for no signal, on a scale from 0 to `top`. Past `caution` it is too high."""

    name: str
    value: float | None
    unit: str
    caution: float | None
    top: float


class LivePage:
    """A `Page`."""

    def __init__(self, state: StackState, controls: Controls, outlet: Outlet) -> None:
        self._state, self._controls, self._outlet = state, controls, outlet
        self._made: dict[str, tuple[Any, Any]] = {}
        self._history: dict[str, np.ndarray] = defaultdict(partial(np.full, _HISTORY_S * _POINTS_PER_S, np.nan))
        self._point = 0

    def act(self, request: Request) -> None:
        key, controls, prompt = request.value, self._controls, self._state.newest.get(topics.PROMPT)
        if request.action == "answer" and prompt is not None:
            number, _, choice = request.value.partition(" ")
            if number == str(prompt.number) and (not prompt.moves or self._may_move(request)):
                self._outlet.answer(Answer(number=prompt.number, choice=choice))
        elif request.action == "key" and key == STOP_KEY:
            self._outlet.call(topics.STOP)
        elif request.action == "key" and key in controls.recorder:
            self._outlet.call(RECORDER_KEYS[key])
        elif request.action == "key" and key in controls.arm | controls.jog and self._may_move(request):
            self._outlet.press(key)

    def draw(self, request: Request) -> dict[str, str]:
        self._outlet.note_drawing()
        state, task, html = self._state, self._state.task, regions()
        statuses, pictures = state.statuses(), dict(zip(topics.pictures(task), picture_titles(task), strict=True))
        if self._controls.guided:
            statuses.pop("policy", None)  # how soon it is ready can tell one policy from another
            pictures[topics.OVERLAY] = "overlay: whatever is in its place shows grey"
        drawn = {
            f"picture-{index}": self._from_newest(topic, partial(_draw_frame, title))
            for index, (topic, title) in enumerate(pictures.items())
        }
        gauges, prompt = self._gauges(), state.newest.get(topics.PROMPT) or Prompt()
        if self._extend_history(gauges):
            drawn["charts"] = html.charts(self._charts())
        return drawn | {
            "robot": draw_robot(task.robot_model, state.newest.get(topics.JOINT_STATES), request),
            "mode": html.mode(state.mode),
            "fault": html.fault(statuses.get("arm")),
            "prompt": html.prompt(prompt, self._controls.driving or not prompt.moves),
            "gauges": html.gauges([gauge for each in gauges.values() for gauge in each]),
            "take": html.take(statuses.get("recorder"), None if self._controls.guided else state.verdict),
            "health": html.health(statuses),
            "log": html.log(list(state.lines)),
        }

    def _may_move(self, request: Request) -> bool:
        """A hidden, frozen or cut-off page paints nothing, so keys that come from it late are dropped."""
        if self._controls.driving and not 0 <= request.age_ns < STALE_PAGE_NS:
            self._outlet.complain("A key was dropped, because the page had fallen behind the robot.")
            return False
        return self._controls.driving

    def _from_newest(self, topic: str, make: Callable[[Any], T]) -> T:
        """`make` runs once for each frame."""
        frame = self._state.newest.get(topic)
        if topic not in self._made or self._made[topic][0] is not frame:
            self._made[topic] = frame, make(frame)
        return self._made[topic][1]

    def _gauges(self) -> dict[str, list[Gauge]]:
        """By what they measure."""
        task, limits = self._state.task, self._state.rig.limits
        alert = [] if self._controls.guided else [Gauge("alert", self._state.newest.get(topics.ALERT), "", None, 1)]
        return {"alert": alert} | {
            field: [
                Gauge(
                    f"{pad} {field}",
                    self._from_newest(topics.tactile_field(pad, field), partial(_peak, field)),
                    UNITS[field],
                    task.contact.safe_limit(field),
                    limits.hard_limit(field),
                )
                for pad in task.tactile
            ]
            for field in task.touch_fields
        }

    def _extend_history(self, gauges: dict[str, list[Gauge]]) -> bool:
        """Each point keeps the highest value of its time. Return whether a new point has begun."""
        now = int(time.monotonic() * _POINTS_PER_S)
        passed, self._point = min(now - self._point, _HISTORY_S * _POINTS_PER_S), now
        for name, group in gauges.items():
            history = self._history[name] = np.append(self._history[name][passed:], np.full(passed, np.nan))
            history[-1] = np.fmax.reduce([history[-1], *(each.value for each in group if each.value is not None)])
        return passed > 0

    def _charts(self) -> list[Chart]:
        task, limits, seconds = self._state.task, self._state.rig.limits, (-_HISTORY_S, 0)
        alert = chart("alert", {"predicted": self._history["alert"]}, seconds, (0, 1))
        fields = task.touch_fields if task.tactile else ()
        loads = [load_chart(task, field, self._history[field], seconds, limits) for field in fields]
        return loads if self._controls.guided else [alert, *loads]


def _draw_frame(title: str, frame: Any) -> str:
    message = to_message(frame)
    return draw_picture(title, to_pixels(message), 0 if frame is None else messages.nanoseconds(message.header.stamp))


def _peak(field: str, frame: Any) -> float | None:
    pixels = to_pixels(frame, images.FIELDS[field])
    return peak(field, pixels) if pixels is not None and np.isfinite(pixels).all() else None
