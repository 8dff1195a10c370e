"""What a live page shows and may do, without a stack."""

import time
from collections import deque

import pytest

from rate_core import topics
from rate_core.prompt import Answer, Prompt
from rate_core.rig import Rig
from rate_core.ros.newest import Newest
from rate_core.status import Level, NodeStatus
from rate_web.live.controls import Controls
from rate_web.live.page import LivePage
from rate_web.live.state import Line, StackState
from rate_web.server import Request

MARKUP = "<img src=x onerror=alert(1)>"


class Outlet:
    def __init__(self):
        self.sent, self.complaints = [], []
        self.call = self.press = self.answer = self.sent.append
        self.complain, self.note_drawing = self.complaints.append, list


@pytest.fixture
def state(task, monkeypatch):
    monkeypatch.setattr(time, "monotonic_ns", lambda: 5_000_000_000)
    monkeypatch.setattr(time, "monotonic", lambda: 5.0)
    return StackState(task, Rig(version=1), Newest(), deque())


def sent(state, action, values, *, age_ms=50, driving=False, guided=False):
    page = LivePage(state, Controls(driving, guided), outlet := Outlet())
    for value in values:
        page.act(Request(action=action, value=value, painted_ms=5000 - age_ms))
    return outlet.sent


def test_only_a_driving_page_that_is_up_to_date_can_move_the_arm(state):
    harmless = [topics.STOP, topics.RECORD_START]
    assert sent(state, "key", " 1wgH?", driving=True) == [*harmless, "w", "g", "H"]
    assert sent(state, "key", " 1wgHXVt") == harmless
    for age_ms in (600, 5000, -1000):
        assert sent(state, "key", " 1wgHXVt", driving=True, age_ms=age_ms) == harmless


def test_in_a_trial_it_gives_verdicts_and_leaves_the_recorder_and_the_start_alone(state):
    state.newest.keep(topics.PROMPT, Prompt(number=4, choices={"y": "Yes"}))
    assert sent(state, "answer", ["3 y", "4 y"], guided=True) == [Answer(number=4, choice="y")]
    assert sent(state, "key", "123", guided=True, driving=True) == []
    state.newest.keep(topics.PROMPT, Prompt(number=5, choices={"": "Start"}, moves=True))
    assert sent(state, "answer", ["5 "], guided=True) == []
    assert sent(state, "answer", ["5 "], guided=True, driving=True, age_ms=600) == []
    assert sent(state, "answer", ["5 "], guided=True, driving=True) == [Answer(number=5, choice="")]


def test_text_stays_text_and_a_trial_shows_nothing_of_the_policy(state):
    state.update_status("policy", NodeStatus(message="warming up"))
    state.update_status("arm", NodeStatus(message=MARKUP, reason=MARKUP, cure=MARKUP))
    state.newest.keep(topics.ALERT, 0.77)
    state.newest.keep(topics.PROMPT, Prompt(told=[MARKUP], choices={MARKUP: MARKUP}))
    state.lines.append(Line(MARKUP, Level.WARN))
    state.verdict, state.mode = Line(MARKUP, Level.OK), MARKUP
    plain, blind = (
        "".join(LivePage(state, Controls(False, guided), Outlet()).draw(Request(action="draw")).values())
        for guided in (False, True)
    )
    assert "<img" not in plain + blind and "&lt;img" in plain
    assert all(word in plain and word not in blind for word in ("warming up", "0.77"))
