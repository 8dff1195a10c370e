"""The arm's modes and guards. The arm node and simulated rollouts both move the arm through this alone."""

from collections import deque

import numpy as np

from rate_core import xarm
from rate_core.devices import Arm
from rate_core.modes import Mode
from rate_core.rig import Limits
from rate_core.sampler import MAX_AGE_NS
from rate_core.trajectory import Trajectory
from rate_robot.follower import SERVO_PERIOD_NS, Follower
from rate_robot.homing import homing_path
from rate_robot.touch_guard import TouchGuard

MAX_JUMP_RAD = 0.3
_MAX_PENDING = 64


class Supervisor:
    """Decides what the arm follows. It never reads a clock: callers pass the time.

    Requests that it refuses, and commands that it drops, raise `ValueError` with the reason.

    Attributes:
        mode: What the arm follows now.
        reason: Why it entered that mode, where nobody asked for it.
        touch: Give it every depth and shear frame.
    """

    def __init__(
        self,
        arm: Arm,
        limits: Limits,
        home: np.ndarray | None,
        period_ns: int = SERVO_PERIOD_NS,
        latency_ns: int = 0,
    ) -> None:
        """`period_ns` is the time between calls of `servo`. A command waits until `latency_ns` after its stamp."""
        self._arm = arm
        self._limits = limits
        self._home = home
        self._period_ns = period_ns
        self._latency_ns = latency_ns
        self._pending: deque[Trajectory] = deque(maxlen=_MAX_PENDING)
        self._newest_stamp_ns = 0  # of the commands taken since the last start
        self._deadline_ns: int | None = None  # when the present motion ends unless it is renewed
        self.power_on()

    def power_on(self) -> None:
        """Begin idle at the measured pose, knowing nothing of the pads."""
        self.touch = TouchGuard(self._limits)
        self._follower = Follower(self._arm.read(), self._limits, self._period_ns)
        self._enter(Mode.IDLE)

    def start(self, now_ns: int) -> None:
        """Follow commands from now on."""
        self._refuse_in_fault()
        if problem := self.touch.problem(now_ns):
            raise ValueError(problem)
        if self.mode is not Mode.POLICY:
            self._enter(Mode.POLICY)
            self._newest_stamp_ns = 0

    def stop(self) -> None:
        """Come to rest. A fault stays."""
        if self.mode is not Mode.FAULT:
            self._enter(Mode.IDLE)

    def reset(self) -> None:
        """Clear a fault, leaving the arm idle."""
        if self.mode is Mode.FAULT:
            self._enter(Mode.IDLE)

    def go_home(self, now_ns: int) -> None:
        """Retreat and go to the task's home pose."""
        self._refuse_in_fault()
        if self._home is None:
            raise ValueError("the task file has no home pose")
        if self.touch.loaded:
            raise ValueError("the pads are under load")
        path = homing_path(self._follower.position, self._home, now_ns)
        self._enter(Mode.HOMING)
        self._follower.follow(path, now_ns)
        self._deadline_ns = int(path.times_ns[-1]) + MAX_AGE_NS

    def command(self, trajectory: Trajectory, now_ns: int) -> None:
        """Take a command for `xarm.JOINTS`. Outside the policy mode it is ignored."""
        if self.mode is not Mode.POLICY:
            return
        age_ns = now_ns - trajectory.stamp_ns
        if abs(age_ns) > MAX_AGE_NS:
            raise ValueError(f"it is stamped {abs(age_ns) / 1e6:.0f} ms {'ago' if age_ns > 0 else 'ahead'}")
        if trajectory.stamp_ns < self._newest_stamp_ns:
            raise ValueError("a newer one came first")
        if not np.isfinite(trajectory.positions).all():
            raise ValueError("a position is not finite")
        self._newest_stamp_ns = trajectory.stamp_ns
        self._pending.append(trajectory)

    def servo(self, now_ns: int) -> None:
        """Check the guards and send the arm its next target. Call it once each period."""
        if self.mode in (Mode.POLICY, Mode.HOMING) and (problem := self.touch.problem(now_ns)):
            self._enter(Mode.FAULT, problem)
        while self._pending and self._pending[0].stamp_ns + self._latency_ns <= now_ns:
            self._apply(self._pending.popleft(), now_ns)
        if self._deadline_ns is not None and now_ns > self._deadline_ns:
            self._enter(Mode.IDLE, "the commands lapsed" if self.mode is Mode.POLICY else "")
        self._arm.servo(self._follower.step(now_ns))

    def _apply(self, trajectory: Trajectory, now_ns: int) -> None:
        # Later points count too: the arm goes on to them if no newer command comes.
        jumps = np.abs(np.diff(trajectory.positions, axis=0, prepend=self._arm.read()[None]))[:, :7].max(axis=0)
        if jumps.max() > MAX_JUMP_RAD:
            self._enter(Mode.FAULT, f"a command would make {xarm.JOINTS[jumps.argmax()]} jump {jumps.max():.2f} rad")
            return
        self._follower.follow(trajectory, now_ns)
        self._deadline_ns = now_ns + MAX_AGE_NS

    def _refuse_in_fault(self) -> None:
        if self.mode is Mode.FAULT:
            raise ValueError(f"the arm is in a fault ({self.reason}); call /rate/reset first")

    def _enter(self, mode: Mode, reason: str = "") -> None:
        self.mode = mode
        self.reason = reason
        self._pending.clear()
        self._deadline_ns = None
        self._follower.brake()
