"""The simulated cell in the graph: the device nodes and the clock."""

import time
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from trajectory_msgs.msg import JointTrajectory

from rate_core import RateError, topics
from rate_core.modes import Mode
from rate_core.observation import Touch
from rate_core.ros.convert import header, trajectory_to_message
from rate_core.ros.environment import ANOTHER_ARM, sole_arm
from rate_core.ros.node import RateNode
from rate_core.ros.process import NodeProcess
from rate_core.status import NOT_STARTED, Level, NodeStatus, State, read_statuses
from rate_core.trajectory import Trajectory
from rate_data.trial_log import STOPPED, Trial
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
        self.awaited = self.setting("awaited", "", "The nodes that each episode waits for.").split()
        self._peers = self.setting("peers", "", "The nodes that must discover each other before any episode.").split()
        self.policy = self.setting("policy", "", "The policy's name, `expert`, or empty to leave the arm to others.")
        check_simulable(self.task)
        process.hold(sole_arm())
        from rate_sim.cell import shared_cell  # only now, since importing MuJoCo fails without EGL

        self._process, self.cell = process, shared_cell(self.task)
        self.supervisor = self.cell.supervisor(self.rig.limits)
        self.statuses: dict[str, NodeStatus] = {}  # of the other nodes
        self._next_step_at = 0.0
        process.add(self)
        self.every(0.1, self._refuse_another_arm)
        self.listen(DiagnosticArray, topics.DIAGNOSTICS, self._on_diagnostics, depth=50)
        self._clocks = self.advertise(Clock, topics.CLOCK)
        self.every(0.2, self._publish_clock)  # a node that missed it would otherwise wait as long as we wait for it
        self._commands = self.advertise(JointTrajectory, topics.COMMAND) if self.policy == EXPERT else None
        self.own_status = NodeStatus()
        self._camera = process.add(CameraNode(self.cell.cameras)) if "camera" in devices else None
        self._tactile = process.add(TactileNode(self.cell.pads)) if "tactile" in devices else None
        self._arm = process.add(ArmNode()) if "arm" in devices else None
        if self._arm is not None:
            self._arm.attach(self.supervisor, self.now_ns)

    def now_ns(self) -> int:
        return self.cell.now_ns

    def status(self) -> NodeStatus:
        return self.own_status

    def lay_out(self, seed: int) -> None:
        """Begin a scene, with an idle arm."""
        assert self._arm is not None
        self.cell.reset(seed)
        self.supervisor.power_on()
        self._arm.publish_mode()

    def play(self, number: int, seed: int, *, start: bool) -> Trial:
        """One episode, until the arm has been told to stop. With `start` it starts it, once every node is ready."""
        from rate_sim.trial import play

        assert self._arm is not None
        arm, cell, supervisor = self._arm, self.cell, self.supervisor
        expert, first = cell.expert(), [self._capture()]
        if start:
            self._await_nodes(self.now_ns())
            self._process.spin_until(self._felt)
            supervisor.start()
            arm.publish_mode()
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

        def busy() -> bool:
            return self.policy == EXPERT and expert.busy

        trial = play(cell, supervisor, tick, policy=self.policy or "guided", number=number, seed=seed, busy=busy)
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
            self.supervisor.measure()
            self._arm.publish()
        if self._camera is not None:
            for name in self.cell.cameras:
                self._camera.capture(name)
        return {} if self._tactile is None else {name: self._tactile.capture(name) for name in self.cell.pads}

    def _publish_clock(self) -> None:
        self._clocks.publish(Clock(clock=header(self.now_ns()).stamp))

    def idle_until(self, done: Callable[[], bool], *, frozen: bool = False) -> None:
        """Run in real time. If `frozen`, only the clock does, unless the arm is engaged."""
        reminded = time.monotonic()
        while not done():
            self._capture()
            self._process.spin_until(self._felt, 1.0)
            if frozen and not self.supervisor.engaged:
                self.cell.now_ns += self.task.period_ns
            else:
                self.cell.advance(self.supervisor.servo)
            if time.monotonic() - reminded > _REMINDER_S and (laggards := self.laggards(0)):
                self.get_logger().warning(f"Waiting for {laggards}.")
                reminded = time.monotonic()

    def _felt(self) -> bool:
        """Whether the arm's guard has this step's touch, if there is any for it to have."""
        return not (self._arm and self._tactile) or self.supervisor.touch.caught_up(self.now_ns())

    def _await_nodes(self, stamp_ns: int) -> None:
        while not self._process.spin_until(lambda: not self.laggards(stamp_ns), _REMINDER_S):
            self.get_logger().warning(f"Waiting for {self.laggards(stamp_ns)}.")

    def peers_connected(self) -> bool:
        """Whether each peer has discovered the others. Until then, what one sends another is lost."""
        found = (self.statuses.get(name, NOT_STARTED).discovered.split() for name in self._peers)
        return all(set(self._peers) <= set(names) for names in found)

    def laggards(self, stamp_ns: int) -> str:
        """The awaited nodes that are not yet well and up to `stamp_ns`, each with what it last said."""
        statuses = {name: self.statuses.get(name, NOT_STARTED) for name in self.awaited}
        return ", ".join(
            f"the {name} node ({status.message})"
            for name, status in statuses.items()
            if status.level is not Level.OK or status.progress_ns < stamp_ns
        )

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self.statuses |= read_statuses(message)
        if (recorder := self.statuses.get("recorder", NOT_STARTED)).state is State.FAILED and self.policy:
            raise RateError(f"The {recorder.message}.", "Free some space on that disk, and start again.")

    def _refuse_another_arm(self) -> None:
        """Give way to one on another machine: our topics would reach it, and it may be real."""
        if self.count_publishers(self.rig.topic(topics.MODE)) > (self._arm is not None):
            raise ANOTHER_ARM
