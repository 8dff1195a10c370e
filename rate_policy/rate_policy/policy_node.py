"""Runs a policy on live topics."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float32, String
from trajectory_msgs.msg import JointTrajectory

from rate_core import messages, topics
from rate_core.modes import Mode
from rate_core.ros.convert import trajectory_to_message
from rate_core.ros.node import OK, WARN, RateNode
from rate_core.ros.process import run_node
from rate_core.sampler import MAX_AGE_NS, Sampler, StaleInputError
from rate_core.trajectory import Trajectory
from rate_policy.controller import Controller
from rate_policy.folder import check_policy

_PATIENCE_NS = 5_000_000  # how long a step waits for streams that have not reached it
_BUFFERED = 64  # messages on each topic


class PolicyNode(RateNode):
    """The executor thread only files messages. A second thread samples each step and, in the policy mode, commands."""

    def __init__(self) -> None:
        super().__init__("policy")
        folder = Path(self.setting("policy", "", "The policy folder."))
        allowed = self.setting("allow_sim_policy", False, "Run a policy trained in simulation on a real rig.")
        check_policy(folder, self.task, allow_simulated=allowed or self.get_parameter("use_sim_time").value)
        self._controller = Controller.load(folder)
        self._commands = self.advertise(JointTrajectory, topics.COMMAND)
        self._alerts = self.advertise(Float32, topics.ALERT) if self._controller.manifest.parts.alert else None
        self._joints = messages.JointReader(self.task.joints, self.task.gripper_joints)
        self._problem = "waiting for inputs"
        self._commanded_ns: int | None = None  # the last step that went through the controller

        self._changed = threading.Condition()  # guards what follows
        self._sampler = Sampler(topics.observed(self.task), self.task.period_ns, _BUFFERED)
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
        return OK, "commanding" if self._running else "ready"

    def progress_ns(self) -> int:
        return max(self._sampled_ns, 0)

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
        """The newest step that every stream has reached or that has waited long enough, unless it is done."""
        now_ns = self.now_ns()
        if now_ns < self._sampled_ns - 5 * MAX_AGE_NS:  # the clock has gone back, as when a bag is played again
            self._sampler.clear()
            self._sampled_ns = -1
        complete_ns = min(self._sampler.complete_until() or 0, now_ns + self.task.period_ns)
        step_ns = self._sampler.step_at(max(complete_ns, now_ns - _PATIENCE_NS))
        if self._entered:
            return max(step_ns, self._sampled_ns)
        return step_ns if step_ns > self._sampled_ns else None

    def _seconds_until_due(self) -> float:
        due_ns = self._sampled_ns + self.task.period_ns + _PATIENCE_NS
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
