"""The simulated cell as a process: the device nodes, the clock, and an operator who repeats the task."""

import itertools
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int64, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from rate_core import RateError, topics
from rate_core.messages import nanoseconds
from rate_core.modes import Mode
from rate_core.observation import Touch
from rate_core.ros.convert import header, trajectory_to_message
from rate_core.ros.environment import ANOTHER_ARM, sole_arm
from rate_core.ros.node import ERROR, OK, RateNode
from rate_core.ros.process import NodeProcess, run_process
from rate_core.trajectory import Trajectory
from rate_data.trial_log import CORRECTED, STOPPED, Trial, append_trial
from rate_perception.camera_node import CameraNode
from rate_perception.tactile_node import TactileNode
from rate_robot.arm_node import ArmNode
from rate_sim.requirements import DEVICES, EXPERT, check_simulable

_SILENCE_S = 30.0  # of wall time, after which the clock stops waiting for a node that has hung
_REMINDER_S = 10.0


class CellNode(RateNode):
    """Owns the cell and `/clock`. While a policy runs, the clock waits for each step's command."""

    def __init__(self, process: NodeProcess) -> None:
        super().__init__("cell")
        devices = self.setting("devices", ",".join(DEVICES), "Which device nodes to run.").split(",")
        self._awaited = self.setting("awaited", "", "The nodes that each episode waits for.").split()
        self._policy = self.setting("policy", "", "The policy's name, `expert`, or empty to leave the arm to others.")
        self._operated = self.setting("operated", False, "Whether there is an operator, to demonstrate or to correct.")
        self._guided = self.setting(
            "guided", False, "Lay out the scenes that /rate/scene asks for, and await each start."
        )
        self._episodes = self.setting("episodes", 0, "Exit after this many episodes; 0 never does.")
        self._seed = self.setting("seed", 0, "The first episode's seed.")
        self._trial_log = self.setting("trial_log", "", "Where to write the trial log, if anywhere.")
        check_simulable(self.task)
        process.hold(sole_arm())
        from rate_sim.cell import shared_cell  # only now, since importing MuJoCo fails without EGL

        self._process, self._cell = process, shared_cell(self.task)
        self._supervisor = self._cell.supervisor(self.rig.limits)
        self._reports: dict[str, tuple[int, bytes, str]] = {}
        self._next_step_at = 0.0
        process.add(self)
        self.every(0.1, self._refuse_another_arm)
        self.listen(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics)
        self._clocks = self.advertise(Clock, topics.CLOCK)
        self.every(0.2, self._publish_clock)  # a node that missed it would otherwise wait as long as we wait for it
        self._commands = self.advertise(JointTrajectory, topics.COMMAND) if self._policy == EXPERT else None
        services = (topics.RECORD_START, topics.RECORD_KEEP, topics.RECORD_DISCARD)
        self._recorder = {name: self.create_client(Trigger, name) for name in services if "recorder" in self._awaited}
        self._recording = self._scene_over = False
        self._doing = "running"
        self._asked_for: int | None = None
        if self._guided:
            self.listen(Int64, topics.SCENE, lambda message: setattr(self, "_asked_for", message.data), depth=1)
        if self._operated:
            self.listen(String, topics.RECORD_STATUS, self._on_recorder)
        if self._operated and not self._policy:
            self.serve(topics.NEXT_SCENE, self._next_scene)
        self._camera = process.add(CameraNode(self._cell.cameras)) if "camera" in devices else None
        self._tactile = process.add(TactileNode(self._cell.pads)) if "tactile" in devices else None
        self._arm = process.add(ArmNode()) if "arm" in devices else None
        if self._arm is not None:
            self._arm.attach(self._supervisor, self.now_ns)

    def now_ns(self) -> int:
        return self._cell.now_ns

    def status(self) -> tuple[bytes, str]:
        return OK, self._doing

    def run(self) -> None:
        """Repeat the task, or with no policy just run in real time."""
        self._cell.reset(self._seed)
        indices = range(self._episodes) if self._episodes else itertools.count()
        while self._guided:
            self._serve_guide()
        if not self._policy and not self._operated:
            self._idle_until(lambda: False)
        self._idle_until(lambda: not self._laggards(0) and self._supervisor.touch.silence() is None)
        for index in indices:
            if not self._policy:
                self._lay_out(self._seed + index)
                continue
            trial = self._attempt(index + 1, self._seed + index)
            outcome = (
                "success" if trial.success else CORRECTED if trial.ending == CORRECTED else f"failure ({trial.ending})"
            )
            self.get_logger().info(f"Episode {trial.trial}, seed {trial.seed}: {outcome} after {trial.seconds:.1f} s.")
            if self._trial_log:
                append_trial(Path(self._trial_log), trial)
            if trial.ending == STOPPED:
                self.get_logger().info(f"Stopped. Call {topics.START} for the next episode.")
                self._idle_until(lambda: self._supervisor.mode is Mode.POLICY)

    def _lay_out(self, seed: int) -> None:
        """Give the operator a started arm in a new scene, until a take ends or they ask for the next."""
        self._cell.reset(seed)
        self._supervisor.power_on()
        self._idle_until(lambda: self._supervisor.touch.silence() is None)
        self._supervisor.start()
        self._scene_over = False
        self.get_logger().info(f"Scene {seed} is ready.")
        self._idle_until(lambda: self._scene_over or self._cell.scene.achieved())
        if not self._scene_over:
            self.get_logger().info("The goal is reached.")
        self._idle_until(lambda: self._scene_over)

    def _on_recorder(self, message: String) -> None:
        earlier, self._recording = self._recording, message.data.startswith(topics.RECORDING)
        self._scene_over |= earlier and not self._recording

    def _next_scene(self) -> str:
        if self._recording:
            raise ValueError("a take is being recorded; keep or discard it")
        self._scene_over = True
        return "laying it out"

    def _serve_guide(self) -> None:
        """One trial of `rate trial`, which follows this node's status."""
        self._idle_until(lambda: self._asked_for is not None)
        seed = self._asked_for or 0
        self._cell.reset(seed)
        self._supervisor.power_on()
        self._doing = f"scene {seed}"
        self._idle_until(lambda: self._supervisor.mode in (Mode.POLICY, Mode.FAULT) or self._asked_for != seed)
        if self._asked_for == seed:
            self._doing = "playing"
            ending = self._play(self._capture(), 1, seed).ending
            self._doing, self._asked_for = f"over: {ending}", None

    def _attempt(self, number: int, seed: int) -> Trial:
        assert self._arm is not None
        self._cell.reset(seed)
        self._supervisor.power_on()
        self._arm.publish_mode()
        self._ask_recorder(topics.RECORD_START)
        felt = self._capture()
        self._await_nodes(self.now_ns())
        self._process.spin_until(self._felt)
        self._supervisor.start()
        self._arm.publish_mode()
        trial = self._play(felt, number, seed)
        # Someone who is there to correct a policy does not want its own rollouts among the data.
        wanted = trial.ending == CORRECTED or (trial.success and not self._operated)
        self._ask_recorder(topics.RECORD_KEEP if wanted else topics.RECORD_DISCARD)
        return trial

    def _play(self, felt: Mapping[str, Touch], number: int, seed: int) -> Trial:
        """From a started arm, and the step that has just been captured, until the arm has been told to stop."""
        from rate_sim.trial import play

        assert self._arm is not None
        arm, cell, supervisor = self._arm, self._cell, self._supervisor
        expert, first = cell.expert(), [felt]
        patience_s = _SILENCE_S

        asked = True  # whether the policy had the arm when this step began

        def answered() -> bool:
            awaited = asked and supervisor.mode is Mode.POLICY
            return self._felt() and (arm.command_stamp_ns >= self.now_ns() or not awaited)

        def tick() -> Mapping[str, Touch]:
            nonlocal patience_s, asked, expert
            touch = first.pop() if first else self._capture()
            resumed, asked = not asked, supervisor.mode is Mode.POLICY
            if self._commands is not None and asked:
                expert = cell.expert(supervisor.hold) if resumed else expert
                trajectory = Trajectory.from_plan(self.now_ns(), self.task.period_ns, expert.step())
                self._commands.publish(trajectory_to_message(trajectory, self.task.joints))
            patience_s = _SILENCE_S if self._process.spin_until(answered, patience_s) else 0.0
            return touch

        trial = play(cell, supervisor, tick, policy=self._policy or "guided", number=number, seed=seed)
        self._await_nodes(self.now_ns() - self.task.period_ns)  # so that a bag has every step before it has the stop
        if trial.ending != STOPPED:
            supervisor.stop()
        arm.publish_mode()
        return trial

    def _capture(self) -> Mapping[str, Touch]:
        """Publish this step's clock and sensors, no sooner than real time allows."""
        if self._arm is not None:  # first, so that the operator's answer is there before the step is run
            self._arm.publish_hold()
        self._process.spin(self._next_step_at - time.monotonic())
        self._next_step_at = time.monotonic() + 1 / self.task.rate_hz
        self._publish_clock()
        if self._arm is not None:
            self._supervisor.measure()
            self._arm.publish()
        if self._camera is not None:
            for name in self._cell.cameras:
                self._camera.capture(name)
        return {} if self._tactile is None else {name: self._tactile.capture(name) for name in self._cell.pads}

    def _publish_clock(self) -> None:
        self._clocks.publish(Clock(clock=header(self.now_ns()).stamp))

    def _idle_until(self, done: Callable[[], bool]) -> None:
        reminded = time.monotonic()
        while not done():
            self._capture()
            self._process.spin_until(self._felt, 1.0)
            if self._guided and not self._supervisor.engaged:  # so that every policy meets the same disturbances
                self._cell.now_ns += self.task.period_ns
            else:
                self._cell.advance(self._supervisor.servo)
            if time.monotonic() - reminded > _REMINDER_S and (laggards := self._laggards(0)):
                self.get_logger().warning(f"Waiting for {laggards}.")
                reminded = time.monotonic()

    def _felt(self) -> bool:
        """Whether the arm's guard has this step's touch, if there is any for it to have."""
        return not (self._arm and self._tactile) or self._supervisor.touch.caught_up(self.now_ns())

    def _await_nodes(self, stamp_ns: int) -> None:
        while not self._process.spin_until(lambda: not self._laggards(stamp_ns), _REMINDER_S):
            self.get_logger().warning(f"Waiting for {self._laggards(stamp_ns)}.")

    def _laggards(self, stamp_ns: int) -> str:
        """The awaited nodes that are not yet well and up to `stamp_ns`, each with what it last said."""
        reports = {name: self._reports.get(f"rate_{name}", (-1, b"", "not started")) for name in self._awaited}
        return ", ".join(
            f"the {name} node ({message})"
            for name, (reached_ns, level, message) in reports.items()
            if level != OK or reached_ns < stamp_ns
        )

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == "rate_recorder" and status.level == ERROR and self._policy:
                raise RateError(f"The {status.message}.", "Free some space on that disk, and start again.")
            self._reports[status.name] = nanoseconds(message.header.stamp), status.level, status.message

    def _ask_recorder(self, service: str) -> None:
        if (client := self._recorder.get(service)) and (self._recording or service == topics.RECORD_START):
            self._process.spin_until(client.service_is_ready)
            answer = client.call_async(Trigger.Request())
            self._process.spin_until(answer.done)
            self._recording = service == topics.RECORD_START
            if not answer.result().success:
                self.get_logger().warning(f"The recorder refused {service}: {answer.result().message}.")

    def _refuse_another_arm(self) -> None:
        """Give way to one on another machine: our topics would reach it, and it may be real."""
        if self.count_publishers(self.rig.topic(topics.MODE)) > (self._arm is not None):
            raise ANOTHER_ARM


def main() -> None:
    run_process(lambda process: CellNode(process).run())


if __name__ == "__main__":
    main()
