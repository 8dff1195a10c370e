"""The arm's modes and guards. The real arm and the simulated one both move through this alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from rate_core.devices import Arm, DeviceError
from rate_core.modes import Mode
from rate_core.rig import Limits
from rate_core.task import Task
from rate_core.timeouts import STALE_TOUCH_NS, START_TIMEOUT_NS, WATCHDOG_NS
from rate_core.trajectory import Trajectory
from rate_robot import faults
from rate_robot.command_queue import CommandQueue
from rate_robot.contact_recovery import ContactRecovery
from rate_robot.envelope import Envelope
from rate_robot.follower import Follower
from rate_robot.handover import Handover
from rate_robot.homing import homing_path, homing_route, opening_path
from rate_robot.touch_guard import TouchGuard

MAX_JUMP_RAD = 0.3
_SLACK = 0.002  # a target this little outside the workspace is held at its edge, and is no fault
_ARRIVED_RAD = 0.01


class Supervisor:
    """Decides what the arm follows. Requests that it refuses, and commands that it drops, raise `ValueError`.

    Attributes:
        mode: What the arm follows now.
        reason: Why it entered that mode, where nobody asked for it.
        fault: In the fault mode, which kind it is.
        measured: The time and positions of the last reading, or `None` while the arm cannot be read.
        touch: Give it every frame of the pads' fields.
    """

    def __init__(
        self, arm: Arm, task: Task, limits: Limits, clock: Callable[[], int], period_ns: int, latency_ns: int = 0
    ) -> None:
        """`period_ns` is the time between calls of `servo`. A command waits until `latency_ns` after its stamp."""
        self._arm, self._task, self._limits, self._clock, self._period_ns = arm, task, limits, clock, period_ns
        self.robot = task.require_robot()
        self._envelope = Envelope(self.robot, limits.workspace)
        self._commands, self._inputs = CommandQueue(latency_ns), CommandQueue(0)
        self.mode, self.reason = Mode.IDLE, ""
        self._deadline_ns: int | None = None  # when the present motion ends unless it is renewed
        self._recovery: ContactRecovery | None = None  # there is one only in a contact fault
        self._handover: Handover | None = None
        self.power_on()

    def power_on(self) -> None:
        """Begin idle, knowing nothing of the arm or the pads."""
        self.touch = TouchGuard(self._task, self._limits, self._clock)
        self.measured: tuple[int, np.ndarray] | None = None
        self._follower: Follower | None = None  # there is one only while the arm is engaged
        self._engaged_ns = self._servoed_ns = 0
        self._homing_route: np.ndarray | None = None  # the last one, until something else has had the arm
        self._enter(Mode.IDLE)

    @property
    def engaged(self) -> bool:
        """Whether targets are being streamed to the arm."""
        return self._follower is not None

    @property
    def hold(self) -> np.ndarray | None:
        """While the arm is engaged, the target at which it would come to rest if it braked now, (joints,)."""
        return None if self._follower is None else self._follower.rest

    def start(self) -> None:
        """Follow the policy's commands from now on. After the operator, the arm eases onto them."""
        if self.mode is not Mode.POLICY:
            handed_back = self.mode is Mode.TELEOP
            self._engage()
            self._enter(Mode.POLICY)
            self._handed_back, self._homing_route = handed_back, None
            self._deadline_ns = self._clock() + START_TIMEOUT_NS

    def start_teleop(self) -> None:
        """Follow the operator alone, until `start`."""
        self._engage()
        self._enter(Mode.TELEOP)
        self._homing_route = None

    def stop(self) -> None:
        """Come to rest. A fault stays, and no longer lets the operator back out."""
        if self.mode is Mode.FAULT:
            self._enter(Mode.FAULT, self.reason, self.fault)
        else:
            self._enter(Mode.IDLE)

    def reset(self) -> None:
        """Clear a fault, leaving the arm idle."""
        if self.mode is not Mode.FAULT:
            return
        self._require_rest()
        with self._refusing_on_device_error():
            if self.engaged:
                self._release()
            self._arm.recover()
        self._enter(Mode.IDLE)

    def go_home(self) -> None:
        """Retreat, and go to the task's home pose."""
        if self._task.home is None:
            raise ValueError("the task file has no home pose")
        if (self.touch.loaded or self.touch.overload()) and self.mode is not Mode.FAULT:
            raise ValueError("the pads are under load")
        follower = self._engage()
        self._homing_route = homing_route(self.robot, follower.rest, np.array(self._task.home), self._homing_route)
        self._travel(follower, homing_path(self._homing_route, self._limits, self._clock()))

    def open_gripper(self) -> None:
        """Open the gripper of an idle arm. This needs no touch, since the pads are zeroed only once it is open."""
        if self.mode is not Mode.IDLE:
            raise ValueError(f"the arm is in the {self.mode.value} mode, and not idle")
        self._require_rest()
        follower = self._engage(needs_touch=False)
        self._travel(follower, opening_path(self.robot, follower.position, self._limits, self._clock()))
        self._guarding_touch = False

    def command(self, trajectory: Trajectory) -> None:
        """Take the policy's command. Outside the policy mode it is ignored."""
        if self.mode is Mode.POLICY:
            self._commands.add(trajectory, self._clock())
            # Checked here too, since a servo loop that has stalled for long would find only the new command.
            if self._deadline_ns is not None and trajectory.stamp_ns > self._deadline_ns + WATCHDOG_NS:
                self._lapse()

    def teleoperate(self, trajectory: Trajectory) -> None:
        """Take the operator's command. It is ignored unless the arm is started or in a contact fault."""
        if self.mode in (Mode.POLICY, Mode.TELEOP) or self._recovery is not None:
            self._inputs.add(trajectory, self._clock())

    def measure(self) -> np.ndarray:
        """Read the arm into `measured`."""
        self.measured = None
        self.measured = self._clock(), self._arm.read()
        self.touch.grasp.update_gripper(self.measured[0], self.measured[1][-1:])
        return self.measured[1]

    def servo(self) -> None:
        """Check the guards and send the arm its next target. Call it once each period."""
        try:
            positions = self.measure()
            self._arm.check()
            if (follower := self._follower) is not None:
                self._guard_clock()
                self._guard_touch(follower)
                self._steer(follower, positions, self._clock())
                self._arm.servo(follower.step(self._clock()))
                if follower.at_rest and self.mode in (Mode.IDLE, Mode.FAULT) and self._recovery is None:
                    self._release()
        except DeviceError as error:
            self._lose_arm(error)

    def _guard_clock(self) -> None:
        earlier_ns, self._servoed_ns = self._servoed_ns, self._clock()
        if self._servoed_ns < earlier_ns:  # every deadline would be put off by as much
            self._enter(Mode.FAULT, "this machine's clock was set back", faults.CLOCK)

    def _guard_touch(self, follower: Follower) -> None:
        if self._recovery is not None:
            if self.touch.silence() or self._recovery.worsens(follower.position, self.touch.loads):
                self._inputs.clear()
                follower.brake()
        elif self._guarding_touch and self.mode not in (Mode.IDLE, Mode.FAULT):
            # Engaging can keep the node from its messages for a second; the pads were fresh just before.
            settled = self._clock() - self._engaged_ns > STALE_TOUCH_NS
            if overload := self.touch.overload():
                self._enter_contact_fault(follower, overload)
            elif settled and (silence := self.touch.silence()):
                self._enter(Mode.FAULT, silence, faults.SILENT_PAD)

    def _steer(self, follower: Follower, positions: np.ndarray, now_ns: int) -> None:
        operator = self._inputs.due(now_ns)
        if operator is not None and self.mode is Mode.POLICY:
            self.mode, self.reason = Mode.TELEOP, ""
            self._commands.clear()
            follower.brake()  # the operator's course then begins where the arm can stop, and not where it was bound
        if (trajectory := operator or self._commands.due(now_ns)) is not None:
            upcoming = min(int(np.searchsorted(trajectory.times_ns, now_ns)), len(trajectory.times_ns) - 1)
            if self._admits(trajectory.positions[upcoming], follower, positions):
                follower.follow(self._eased(trajectory, follower, now_ns), now_ns)
                self._deadline_ns, self._commanded = now_ns + WATCHDOG_NS, True
        # Later points count too, as the arm comes to them.
        if (goal := follower.goal(now_ns)) is not None:
            self._admits(goal, follower, positions)
        if self._deadline_ns is not None and now_ns > self._deadline_ns:
            if self.mode is Mode.POLICY:
                self._lapse()
            elif self.mode is Mode.HOMING:
                arrived = goal is not None and np.abs(goal - follower.position).max() < _ARRIVED_RAD
                self._enter(Mode.IDLE, "" if arrived else "the limits kept it from getting home")
            else:
                follower.brake()

    def _lapse(self) -> None:
        unanswered = "no command followed the start within 1 s; no policy is running, or one of its inputs is missing"
        self._enter(Mode.IDLE, "the commands lapsed" if self._commanded else unanswered)

    def _eased(self, trajectory: Trajectory, follower: Follower, now_ns: int) -> Trajectory:
        if self.mode is not Mode.POLICY or not self._handed_back:
            return trajectory
        self._handover = self._handover or Handover(follower.rest, trajectory.positions[0], now_ns, self.robot.gripper)
        return replace(trajectory, positions=self._handover.ease(trajectory.positions, trajectory.times_ns))

    def _admits(self, target: np.ndarray, follower: Follower, positions: np.ndarray) -> bool:
        """Whether the arm may steer for `target`. If not, it brakes, and outside a fault enters one."""
        jumps = np.abs(target - positions)[:-1]
        here, there = self._envelope.coordinates(np.array([follower.position, follower.confine(target)]))
        if jumps.max() > MAX_JUMP_RAD:
            joint = self.robot.joints[jumps.argmax()]
            return self._refuse(follower, f"a target is {jumps.max():.2f} rad from where {joint} is", faults.JUMP)
        if breach := self._envelope.breach(there[None], here, _SLACK):
            return self._refuse(follower, f"a target would take {breach}", faults.WORKSPACE)
        if self._recovery is not None and not self._recovery.request(follower.position, target):
            follower.brake()
            return False
        return True

    def _refuse(self, follower: Follower, reason: str, fault: faults.Fault) -> bool:
        follower.brake()
        if self.mode is not Mode.FAULT:
            self._enter(Mode.FAULT, reason, fault)
        return False

    def _travel(self, follower: Follower, path: Trajectory) -> None:
        self._enter(Mode.HOMING)
        follower.follow(path, path.stamp_ns)
        self._deadline_ns = int(path.times_ns[-1]) + WATCHDOG_NS

    def _engage(self, *, needs_touch: bool = True) -> Follower:
        """Begin streaming from the measured pose, if the arm may move."""
        if self.mode is Mode.FAULT:
            raise ValueError(f"the arm is in a fault ({self.reason}); call /rate/reset first")
        if needs_touch and (silence := self.touch.silence()):
            raise ValueError(silence)
        if self._follower is None:
            with self._refusing_on_device_error():
                self._follower = Follower(self.robot, self._arm.engage(), self._limits, self._period_ns)
            self._engaged_ns = self._servoed_ns = self._clock()
        return self._follower

    def _require_rest(self) -> None:
        if self._follower is not None and not self._follower.at_rest:
            raise ValueError("the arm is still moving")

    @contextmanager
    def _refusing_on_device_error(self) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            self._lose_arm(error)
            raise ValueError(str(error)) from None

    def _lose_arm(self, error: DeviceError) -> None:
        # The first cause is the one worth reading, unless it was only contact.
        earlier = self.mode is Mode.FAULT and not self.engaged
        self._enter(Mode.FAULT, self.reason if earlier else str(error), self.fault if earlier else faults.DEVICE)
        if self.engaged:
            with suppress(DeviceError):
                self._release()

    def _release(self) -> None:
        self._follower = None
        self._arm.release()

    def _enter_contact_fault(self, follower: Follower, reason: str) -> None:
        self._enter(Mode.FAULT, reason, faults.CONTACT)
        self._recovery, follower.creeping = ContactRecovery(), True
        self._arm.halt_gripper(overloaded=True)

    def _enter(self, mode: Mode, reason: str = "", fault: faults.Fault | None = None) -> None:
        self.mode, self.reason, self.fault = mode, reason, fault
        self._commands.clear()
        self._inputs.clear()
        self._deadline_ns = self._recovery = self._handover = None
        self._guarding_touch, self._handed_back, self._commanded = True, False, False
        if self._follower is not None:
            self._follower.brake()
            self._follower.creeping = False
            self._arm.halt_gripper(overloaded=False)
