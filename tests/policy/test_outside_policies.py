"""A user's class, as the runner, `rate eval` and the stack take it."""

import dataclasses
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rate_bringup.catalogue import find_task
from rate_core import RateError
from rate_data.trial_log import read_trials
from rate_policy.outside import runner
from rate_policy.outside.course import Course
from rate_policy.outside.runner import PolicyRunner
from support.commands import HEADLESS, rate, rate_json, stack
from support.samples import observation

EXAMPLE = f"{Path(__file__).parents[2]}/examples/own_policy.py:LowerUntilTouch"


class Scripted:
    """It counts its steps, and gives `answer` for that count once it is warm."""

    def __init__(self, answer):
        self.answer, self.calls, self.skipped = answer, 0, []

    def reset(self):
        self.count = -1

    def skip(self, steps):
        self.count += steps
        self.skipped.append(steps)

    def step(self, _):
        self.count, self.calls = self.count + 1, self.calls + 1
        return self.answer(self.count) if self.calls > 2 else np.zeros(8)


def ramp(step):
    """The position at step t is t."""
    return (step + 1 + np.arange(20.0))[:, None] * np.ones(8)


@pytest.fixture
def seen(task):
    return observation(task, np.random.default_rng(0))


@pytest.mark.parametrize(("latency_ms", "calls"), [(0, 13), (100, 6), (300, 2)])
def test_the_last_chunk_is_followed_while_the_next_is_computed(task, seen, latency_ms, calls):
    policy = Scripted(ramp)
    running = PolicyRunner("ramp", lambda: policy, task, latency_ms)
    assert [running.step(seen)[0] for _ in range(13)] == list(range(1, 14))
    assert policy.calls - 2 in (calls, calls + 1)  # the last may be under way


@given(st.integers(1, 6), st.floats(-1, 1))
def test_a_late_chunk_that_disagrees_is_joined_without_a_jump(late, disagreement):
    course, positions = Course(join_steps=4), []
    course.add(ramp(0), 0, 0)
    for step in range(14):
        if step == 1 + late:
            course.add(ramp(1) + disagreement, 1, step)
        positions.append(course.plan(step)[0, 0])
    assert np.abs(np.diff(positions) - 1).max() <= 0.35 * abs(disagreement) + 1e-9
    assert positions[-1] == pytest.approx(14 + disagreement)


def test_on_a_rig_nothing_is_commanded_before_the_first_answer_and_a_hang_is_an_error(task, seen, monkeypatch):
    monkeypatch.setattr(runner, "POLICY_ANSWER_NS", 10**12)
    gate = threading.Semaphore(0)
    running = PolicyRunner("slow", lambda: Scripted(lambda step: gate.acquire() and ramp(0)), task, None)
    assert [running.step(seen) for _ in range(3)] == [None] * 3
    gate.release()
    while (action := running.step(seen)) is None:
        pass
    assert action[0] == 1  # from its first row, since the arm has stood still
    monkeypatch.setattr(runner, "POLICY_ANSWER_NS", 10**7)
    hung = PolicyRunner("hung", lambda: Scripted(lambda _: threading.Event().wait()), task, None)
    with pytest.raises(RateError, match="The policy hung gave no answer"):
        hung.step(seen)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: 1 / 0, "failed: ZeroDivisionError.* at line"),
        (lambda _: exit(), "failed: SystemExit"),
        (lambda _: np.full((4, 8), np.nan), "returned NaN"),
        (lambda _: np.zeros(7), r"returned the shape \(7,\)"),
        (lambda _: np.zeros((0, 8)), "returned the shape"),
        (lambda _: {"actions": 0}, "returned a dict"),
    ],
)
def test_a_policy_that_goes_wrong_is_named(task, seen, answer, cause):
    with pytest.raises(RateError, match=f"The policy mine {cause}"):
        PolicyRunner("mine", lambda: Scripted(answer), task, 0).step(seen)


def test_the_example_stops_at_its_first_touch_alike_in_rollouts_and_on_the_stack(tmp_path):
    brief = tmp_path / "task.yaml"
    brief.write_text(find_task("usb_insertion").read_text().replace("max_seconds: 12", "max_seconds: 4"))
    rate_json("eval", brief, EXAMPLE, "--episodes=1", "--seed=5", "--out", tmp_path)
    rate("run", brief, f"policy:={EXAMPLE}", "episodes:=1", "seed:=5", f"trial_log:={tmp_path}/stack.csv", *HEADLESS)
    (rolled,), (run,) = (read_trials(tmp_path / name) for name in ("trials.csv", "stack.csv"))
    assert rolled.ending == "timeout" and 1 < rolled.max_force_n < 15
    assert run == dataclasses.replace(rolled, bag="")


def test_rollouts_that_ended_before_a_policy_failed_are_kept(tmp_path):
    (tmp_path / "task.yaml").write_text(find_task("usb_insertion").read_text().replace("seconds: 12", "seconds: 0.2"))
    (tmp_path / "mine.py").write_text("class Mine:\n    def __init__(self, task): raise OSError('no weights')\n")
    failed = rate("eval", tmp_path / "task.yaml", "expert", f"{tmp_path}/mine.py:Mine", "--out", tmp_path, expect=2)
    assert "no weights" in failed.stderr
    assert [trial.policy for trial in read_trials(tmp_path / "trials.csv")] == ["expert"]


def test_a_policy_that_raises_mid_episode_stops_the_stack_with_its_name(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    def __init__(self, task): pass\n"
        "    def reset(self): self.left = 5\n"
        "    def step(self, seen):\n"
        "        self.left -= 1\n"
        "        return seen.state + 0 / self.left\n"
    )
    with stack(f"policy:={tmp_path}/mine.py:Mine") as running:
        assert running.wait() == 2
        assert "mine.py:Mine failed: ZeroDivisionError" in running.output and "Traceback" not in running.output
