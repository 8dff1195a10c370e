"""Any `Policy` in the place of our `Controller`: checked, timed, and computed while the arm moves."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from rate_core import Observation, RateError
from rate_core.observation import Touch
from rate_core.task import Task
from rate_core.timeouts import POLICY_ANSWER_NS, POLICY_LOADING_NS, SIMULATED_ANSWER_NS
from rate_policy.outside.course import Course
from rate_policy.outside.thread import Call, PolicyThread
from rate_policy.policy import Policy

_JOIN_S = 0.2
_PATIENCE = 0.5  # of a period; a policy that answers sooner is followed in the same step
_WARM_UP_STEPS = 2


class PolicyRunner:
    """The policy is asked again as soon as it has answered. Whatever is wrong with it raises `RateError`.

    Attributes:
        plan: After `step`, the positions for the next steps, (PLAN_STEPS, joints). It is empty until the first answer.
    """

    alert = None

    def __init__(self, name: str, build: Callable[[], Policy], task: Task, latency_ms: float | None) -> None:
        """In simulation each answer is waited for, and held back by `latency_ms`. On a real rig that is `None`."""
        self.task, self._name, self._thread = task, name, PolicyThread(name)
        self._delay_steps = None if latency_ms is None else math.ceil(round(latency_ms * task.rate_hz / 1000, 6))
        self._timeout_s = (POLICY_ANSWER_NS if latency_ms is None else SIMULATED_ANSWER_NS) / 1e9
        self._policy: Policy = self._thread.submit(build, POLICY_LOADING_NS / 1e9).result()
        self._warm = False
        self.reset()

    def warm_up(self, observation: Observation, touch: Mapping[str, Touch] | None = None) -> None:
        """Let the policy compile and fill its caches, with all the time that it needs. Nothing of that is kept."""
        for _ in range(_WARM_UP_STEPS):
            self._check(self._thread.submit(partial(self._ask, observation, 0), POLICY_LOADING_NS / 1e9).result())
        self._warm = True
        self.reset()

    def reset(self) -> None:
        """Forget the last episode. An answer that is still on its way is dropped."""
        self._course, self._fresh = Course(max(round(_JOIN_S * self.task.rate_hz), 1)), True
        self._step, self._asked = 0, -1
        self._call: Call | None = None
        self.plan = np.empty((0, len(self.task.joints)))

    resume = reset  # what such a policy had planned or remembered is out of date after a takeover

    def skip(self, steps: int) -> None:
        """Say that `steps` were missed since the last `step`."""
        self._step += steps

    def step(self, observation: Observation, touch: Mapping[str, Touch] | None = None) -> np.ndarray | None:
        """Where each joint should be at the next step, or `None` before the first answer."""
        if not self._warm:
            self.warm_up(observation)
        self._collect(0.0)
        if self._call is None:
            job = partial(self._ask, observation, self._step - self._asked - 1, fresh=self._fresh)
            self._call, self._asked, self._fresh = self._thread.submit(job, self._timeout_s), self._step, False
            self._collect(_PATIENCE / self.task.rate_hz)
        plan = self._course.plan(self._step)
        self.plan, self._step = self.plan if plan is None else plan, self._step + 1
        return None if plan is None else plan[0]

    def close(self) -> None:
        """Let the policy free what it holds, unless it hangs."""
        if hasattr(self._policy, "close"):
            self._thread.submit(self._policy.close, math.inf).done(1.0)

    def _ask(self, observation: Observation, missed: int, *, fresh: bool = False) -> object:
        if fresh or not self._warm:
            self._policy.reset()
        elif missed and hasattr(self._policy, "skip"):
            self._policy.skip(missed)
        return self._policy.step(replace(observation, state=np.array(observation.state)))  # it may change its copy

    def _collect(self, patience_s: float) -> None:
        if self._call is None:
            return
        if self._delay_steps is None:
            arrived = self._call.done(patience_s)
        else:  # a simulated arm need not stand waiting for its first chunk
            arrived = self._step - self._asked >= self._delay_steps or not len(self.plan)
        if arrived:
            self._course.add(self._check(self._call.result()), self._asked, self._step)
            self._call = None

    def _check(self, answer: object) -> np.ndarray:
        joints = len(self.task.joints)
        cure = (
            f"Its step must return ({joints},) or (steps, {joints}) finite positions of {', '.join(self.task.joints)}."
        )
        try:
            chunk = np.array(answer, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            raise RateError(f"The policy {self._name} returned a {type(answer).__name__}, not numbers.", cure) from None
        if chunk.ndim not in (1, 2) or chunk.shape[-1] != joints or not chunk.size:
            raise RateError(f"The policy {self._name} returned the shape {chunk.shape}.", cure)
        if not np.isfinite(chunk).all():
            raise RateError(f"The policy {self._name} returned NaN or infinity.", cure)
        return np.atleast_2d(chunk)
