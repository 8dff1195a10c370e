"""Runs a policy on live topics."""

import math
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float32, String
from trajectory_msgs.msg import JointTrajectory

from rate_core import Observation, messages, topics
from rate_core.modes import Mode
from rate_core.ros.convert import trajectory_to_message
from rate_core.ros.node import OK, WARN, RateNode
from rate_core.ros.process import run_node
from rate_core.sampler import MAX_AGE_NS, Sampler, StaleInputError
from rate_core.trajectory import Trajectory
from rate_policy.controller import Controller
from rate_policy.folder import check_policy
from rate_policy.pacing import PATIENCE_NS, Pacer
from rate_policy.runtime.saved import choose_runtime

_TRIAL_STEPS = 5
_BUFFERED = 64  # messages on each topic


class PolicyNode(RateNode):
    """The executor thread only files messages. A second thread samples each step and, in the policy mode, commands."""

    def __init__(self) -> None:
        super().__init__("policy")
        folder = Path(self.setting("policy", "", "The policy folder."))
        allowed = self.setting("allow_sim_policy", False, "Run a policy trained in simulation on a real rig.")
        self._simulated = self.get_parameter("use_sim_time").value
        manifest = check_policy(folder, self.task, allow_simulated=allowed or self._simulated)
        self._controller = Controller(manifest, choose_runtime(folder, manifest, None))
        self._too_slow = "" if self._simulated else self._try_out()  # a simulated clock waits
        self._commands = self.advertise(JointTrajectory, topics.COMMAND)
        blind = self.setting("blind", False, "Publish no alert, which would tell an operator which policy this is.")
        self._alerts = self.advertise(Float32, topics.ALERT) if manifest.parts.alert and not blind else None
        self._joints = messages.JointReader(self.task.joints, self.task.gripper_joints)
        self._problem = "waiting for inputs"
        self._commanded_ns: int | None = None  # the last step that went through the controller

        self._changed = threading.Condition()  # guards what follows
        self._sampler = Sampler(topics.observed(self.task), self.task.period_ns, _BUFFERED)
        self._pacer = Pacer(topics.observed(self.task))
        self._sampled_ns = -1
        self._running = self._entered = False

        for topic in topics.pictures(self.task):
            self.listen(Image, topic, partial(self._on_image, topic))
            self.listen_compressed(topic, partial(self._on_image, topic))
        self.listen(JointState, topics.JOINT_STATES, self._on_joints)
        self.listen(String, topics.MODE, self._on_mode)
        self.work(self._work)

    def status(self) -> tuple[bytes, str]:
        if self._problem:
            return WARN, self._problem
        if not self._commands.get_subscription_count():
            return WARN, f"nothing listens to {self._commands.topic_name}"
        doing = "commanding" if self._running else "ready"
        return (WARN, f"{doing}, but {self._too_slow}") if self._too_slow else (OK, doing)

    def progress_ns(self) -> int:
        return max(self._sampled_ns, 0)

    def _try_out(self) -> str:
        """Warm the runtime up. Return, and say, how this machine falls short of the task's rate, if it does."""
        task, blank, seconds = self.task, np.zeros((480, 640, 3), np.uint8), math.inf
        observation = Observation(
            dict.fromkeys(task.cameras, blank), dict.fromkeys(task.tactile, blank), np.zeros(len(task.joints))
        )
        for _ in range(_TRIAL_STEPS):  # the quickest counts, since the other nodes are starting too
            start = time.perf_counter()
            self._controller.step(observation)
            seconds = min(seconds, time.perf_counter() - start)
        took = f"a step takes {1000 * seconds:.1f} ms on {self._controller.runtime.name}"
        if seconds < 1 / task.rate_hz:
            self.get_logger().info(f"Loaded; {took}.")
            return ""
        shortfall = f"this machine cannot hold {task.rate_hz:g} Hz: {took}"
        self.get_logger().warning(f"Do not start the arm: {shortfall}. Try `rate optimize`, or the small preset.")
        return shortfall

    def _on_image(self, topic: str, message: Image) -> None:
        self._file(topic, messages.nanoseconds(message.header.stamp), message)

    def _on_joints(self, message: JointState) -> None:
        try:
            reading = self._joints.read(message)
        except ValueError as reason:
            self.complain(f"Dropped a joint state: {reason}.")
            return
        if reading is not None:
            self._file(topics.JOINT_STATES, *reading)

    def _file(self, topic: str, stamp_ns: int, value: Any) -> None:
        with self._changed:
            self._sampler.add(topic, stamp_ns, value)
            self._pacer.add(topic, stamp_ns, self.now_ns())
            self._changed.notify()

    def _on_mode(self, message: String) -> None:
        with self._changed:
            # The arm publishes changes only, so each `policy` is an entry even if the `idle` before it was missed.
            self._running = self._entered = message.data == Mode.POLICY.value
            self._changed.notify()

    def _work(self) -> None:
        while not self.closing.is_set():
            with self._changed:
                if (step_ns := self._due_step()) is None:
                    self._changed.wait(self._seconds_until_due())
                    continue
                running, entered, self._entered = self._running, self._entered, False
                try:
                    sample = self._sampler.sample(step_ns)
                    self._problem = ""
                except StaleInputError as stale:
                    self._problem = self._describe(stale.streams)
                self._sampled_ns = step_ns
            if entered or self._problem:
                self._commanded_ns = None
            if running and not self._problem:
                self._command(step_ns, sample)
            if running and self._problem:
                self.complain(f"Not commanding: {self._problem}.")

    def _due_step(self) -> int | None:
        """The newest step that no message will still change or that has waited long enough, unless it is done."""
        now_ns = self.now_ns()
        if now_ns < self._sampled_ns - 5 * MAX_AGE_NS:  # the clock has gone back, as when a bag is played again
            self._sampler.clear()
            self._sampled_ns = -1
        complete_ns = min(self._sampler.complete_until() or 0, now_ns + self.task.period_ns)
        step_ns = self._sampler.step_at(max(complete_ns, now_ns - PATIENCE_NS))
        upcoming_ns = self._sampler.step_at(now_ns - PATIENCE_NS) + self.task.period_ns
        if not self._simulated and self._pacer.settled(upcoming_ns):
            step_ns = max(step_ns, upcoming_ns)
        if self._entered:
            return max(step_ns, self._sampled_ns)
        return step_ns if step_ns > self._sampled_ns else None

    def _seconds_until_due(self) -> float:
        due_ns = self._sampled_ns + self.task.period_ns + PATIENCE_NS
        return min(max(due_ns - self.now_ns(), 1e6), self.task.period_ns) / 1e9

    def _describe(self, stale: list[str]) -> str:
        problem = f"no fresh message on {', '.join(map(self.rig.topic, stale))}"
        if topics.JOINT_STATES in stale and self._joints.missing:
            problem += f"; no position yet for {', '.join(self._joints.missing)}"
        return problem

    def _command(self, step_ns: int, sample: dict[str, Any]) -> None:
        try:
            observation = messages.to_observation(self.task, sample)
        except ValueError as reason:
            self._problem = str(reason)
            return
        since_ns = None if self._commanded_ns is None else step_ns - self._commanded_ns
        if since_ns is None or since_ns > MAX_AGE_NS:
            self._controller.reset()
        if since_ns is not None and since_ns > self.task.period_ns:
            self.complain(f"Missed a step: this machine is not holding {self.task.rate_hz:g} Hz.")
        self._commanded_ns = step_ns
        self._controller.step(observation)
        trajectory = Trajectory.from_plan(step_ns, self.task.period_ns, self._controller.plan)
        self._commands.publish(trajectory_to_message(trajectory, self.task.joints))
        if self._alerts is not None:
            self._alerts.publish(Float32(data=self._controller.alert))


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
