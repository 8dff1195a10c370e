"""Runs a policy on live topics."""

import math
import threading
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float32, String
from trajectory_msgs.msg import JointTrajectory

from rate_core import images, messages, topics
from rate_core.observation import Observation, Touch
from rate_core.ros.convert import trajectory_to_message
from rate_core.ros.node import RateNode
from rate_core.ros.process import run_node
from rate_core.sampler import StaleInputError
from rate_core.status import Level, NodeStatus, State
from rate_core.trajectory import Trajectory
from rate_policy.attempt import Attempt
from rate_policy.controller import Controller
from rate_policy.folder import check_policy
from rate_policy.loading import AnyController, open_policy
from rate_policy.outside.runner import PolicyRunner
from rate_policy.outside.sources import find_source
from rate_policy.preprocessing import policy_inputs
from rate_policy.runtime.saved import choose_runtime
from rate_policy.scheduler import StepScheduler

_TRIAL_STEPS = 5


class PolicyNode(RateNode):
    """The executor thread only files messages. A second thread samples each step and, in the policy mode, commands."""

    def __init__(self) -> None:
        super().__init__("policy")
        simulated = self.get_parameter("use_sim_time").value
        self._controller = controller = self._open(simulated)
        manifest = controller.manifest if isinstance(controller, Controller) else None
        self._too_slow = self._try_out(controller) if isinstance(controller, Controller) and not simulated else ""
        self._attempt = Attempt(self._controller, simulated=simulated)
        self._commands = self.advertise(JointTrajectory, topics.COMMAND)
        blind = self.setting("blind", False, "Publish no alert, which would tell an operator which policy this is.")
        self._alerts = (
            self.advertise(Float32, topics.ALERT) if manifest and manifest.parts.alert and not blind else None
        )
        self._joints = messages.JointReader(self.task.joints, self.task.gripper_joints)
        self._problem, self._warm = "waiting for inputs", False
        reads_load = manifest and manifest.reads_load
        self._fields = {pad: self.rig.touch_fields(self.task, pad) for pad in self.task.tactile if reads_load}
        fields = [topics.tactile_field(pad, field) for pad, names in self._fields.items() for field in names]

        self._changed = threading.Condition()  # guards what follows
        self._scheduler = StepScheduler(topics.observed(self.task) + fields, self.task.period_ns, simulated=simulated)
        self._modes: deque[str] = deque()  # not yet given to the attempt

        for topic in topics.pictures(self.task) + fields:
            self.listen(Image, topic, partial(self._on_image, topic))
            self.listen_compressed(topic, partial(self._on_image, topic))
        self.listen(JointState, topics.JOINT_STATES, self._on_joints)
        self.listen(String, topics.MODE, self._on_mode)
        self.work(self._work)

    def status(self) -> NodeStatus:
        unheard = "" if self._commands.get_subscription_count() else f"nothing listens to {self._commands.topic_name}"
        if problem := self._problem or ("" if self._warm else "warming up") or unheard:
            state = State.WAITING if self._problem or self._warm else State.WARMING_UP
            return NodeStatus(level=Level.WARN, message=problem, state=state, holds_rate=not self._too_slow)
        state = State.COMMANDING if self._attempt.running else State.READY
        if self._too_slow:
            return NodeStatus(
                level=Level.WARN, message=f"{state.value}, but {self._too_slow}", state=state, holds_rate=False
            )
        return NodeStatus(message=state.value, state=state, holds_rate=True)

    def progress_ns(self) -> int:
        return max(self._scheduler.sampled_ns, 0)

    def close(self) -> None:
        super().close()
        if isinstance(self._controller, PolicyRunner):
            self._controller.close()

    def _open(self, simulated: bool) -> AnyController:
        name = self.setting("policy", "", "A policy folder, FILE.py:Class, a LeRobot checkpoint or a server.")
        allowed = self.setting("allow_sim_policy", False, "Run a policy trained in simulation on a real rig.")
        any_task = self.setting("any_task", False, "Run a policy that was trained for another task.")
        latency_ms = self.setting("latency_ms", 0, "In simulation, how long a policy of another kind takes.")
        if (source := find_source(name)) is not None:
            source.check(self.task)
            return open_policy(source, self.task, latency_ms=latency_ms if simulated else None)
        manifest = check_policy(Path(name), self.task, allow_simulated=allowed or simulated, any_task=any_task)
        return Controller(manifest, choose_runtime(Path(name), manifest, None))

    def _try_out(self, controller: Controller) -> str:
        """Warm the runtime up. Return, and say, how this machine falls short of the task's rate, if it does."""
        task, blank, seconds = self.task, np.zeros((480, 640, 3), np.uint8), math.inf
        cycle = controller.manifest.cycle
        observation = Observation(
            dict.fromkeys(task.cameras, blank), dict.fromkeys(task.tactile, blank), np.zeros(len(task.joints))
        )
        for _ in range(max(_TRIAL_STEPS // cycle, 2)):  # the quickest counts, since the other nodes are starting too
            start = time.perf_counter()
            for _ in range(cycle):
                controller.advance(policy_inputs(observation, controller.manifest, controller.cameras_due()))
            seconds = min(seconds, (time.perf_counter() - start) / cycle)
        took = f"a step takes {1000 * seconds:.1f} ms on {controller.runtime.name}"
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
            self._scheduler.add(topic, stamp_ns, value, self.now_ns())
            self._changed.notify()

    def _on_mode(self, message: String) -> None:
        with self._changed:
            self._modes.append(message.data)
            self._changed.notify()

    def _work(self) -> None:
        attempt = self._attempt
        while not self.closing.is_set():
            with self._changed:
                entered = bool(self._modes)
                while self._modes:
                    attempt.update_mode(self._modes.popleft())
                if (step_ns := self._scheduler.due_step(self.now_ns(), repeat=entered and attempt.running)) is None:
                    self._changed.wait(self._scheduler.seconds_until_due(self.now_ns()))
                    continue
                try:
                    sample, self._problem = self._scheduler.sample(step_ns), ""
                except StaleInputError as stale:
                    self._problem = self._describe(stale.streams)
                    attempt.lose_input()
            if not self._problem and (attempt.running or not self._warm):
                self._take_step(step_ns, sample)
            if attempt.running and self._problem:
                self.complain(f"Not commanding: {self._problem}.")

    def _describe(self, stale: list[str]) -> str:
        problem = f"no fresh message on {', '.join(map(self.rig.topic, stale))}"
        if topics.JOINT_STATES in stale and self._joints.missing:
            problem += f"; no position yet for {', '.join(self._joints.missing)}"
        return problem

    def _take_step(self, step_ns: int, sample: dict[str, Any]) -> None:
        try:
            observation = messages.to_observation(self.task, sample)
            touch = {pad: _touch(pad, fields, sample) for pad, fields in self._fields.items()}
        except ValueError as reason:
            self._problem = str(reason)
            return
        if not self._warm:  # before the arm is started
            self._controller.warm_up(observation, touch)
            self._warm = True
        if not self._attempt.running:
            return
        if self._attempt.given_up or (missed := self._attempt.step(step_ns, observation, touch)) is None:
            self._problem = f"there was a gap in its inputs or its steps; call {topics.START} to go on"
            return
        if missed:
            self.complain(f"Missed a step: this machine is not holding {self.task.rate_hz:g} Hz.")
        if not len(self._controller.plan):
            return
        trajectory = Trajectory.from_plan(step_ns, self.task.period_ns, self._controller.plan)
        self._commands.publish(trajectory_to_message(trajectory, self.task.joints))
        if self._alerts is not None:
            self._alerts.publish(Float32(data=self._controller.alert))


def _touch(pad: str, fields: tuple[str, ...], sample: dict[str, Any]) -> Touch:
    return Touch(
        **{name: messages.decode_image(topics.tactile_field(pad, name), sample, images.FIELDS[name]) for name in fields}
    )


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
