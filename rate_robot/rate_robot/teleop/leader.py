"""Following a leader arm, such as GELLO, joint for joint."""

import time
from collections.abc import Callable

import numpy as np

from rate_core import xarm
from rate_core.rig import Rig
from rate_core.sampler import MAX_AGE_NS
from rate_robot.envelope import Envelope, locate
from rate_robot.handover import Handover
from rate_robot.teleop.jog import MAX_LEAD_RAD

_LOST_RAD = 0.8  # a leader that is further ahead has been dropped, or its encoder has wrapped round
_TRIGGER_MATCH_RAD = 0.001


class Leader:
    """A `Driver` that takes control only from a pose near the follower's.

    Attributes:
        wanted: Set it to take control as soon as the leader is near.
    """

    def __init__(
        self, rig: Rig, tell: Callable[[str], None], *, eager: bool, clock: Callable[[], int] = time.monotonic_ns
    ) -> None:
        """An `eager` leader needs no asking, which suits a stack with no policy."""
        self.wanted = self._eager = eager
        self._near, self._envelope = rig.teleop.leader, Envelope(rig.limits.workspace)
        self._tell, self._clock = tell, clock
        self._joints: np.ndarray | None = None
        self._trigger: float | None = None
        self._heard_ns = self._elapsed_ns = 0
        self._handover: Handover | None = None
        self._trigger_side: float | None = None  # of the follower's grip; zero once the two have met

    def read(self, joints: np.ndarray) -> None:
        """Take the leader's seven joints."""
        self._joints, self._heard_ns = joints, self._clock()

    def squeeze(self, trigger: float) -> None:
        """Take the leader's gripper."""
        self._trigger = float(np.clip(trigger, xarm.LOWER[7], xarm.UPPER[7]))

    def release(self, *, was_driving: bool) -> None:
        self.wanted, self._handover, self._trigger_side = self._eager, None, None

    def target(self, hold: np.ndarray, seconds: float) -> np.ndarray | None:
        if not self.wanted:
            return None
        driving = self._handover is not None
        if problem := self._problem(hold, driving):
            self._tell(f"The leader does not have the arm: {problem}.")
            self._handover = self._trigger_side = None
            return hold if driving or not self._eager else None  # a policy is stopped at once, even from afar
        assert self._joints is not None
        self._elapsed_ns += round(1e9 * seconds)
        leader = np.append(self._joints, hold[7])
        self._handover = self._handover or Handover(hold, leader, self._elapsed_ns)
        step = self._handover.ease(leader, self._elapsed_ns) - hold
        target = hold + step / max(np.abs(step[:7]).max() / MAX_LEAD_RAD, 1)
        if breach := self._envelope.breach(locate(target)[None], locate(hold)):
            self._tell(f"Not following the leader: that would take {breach}.")
            target = hold.copy()
        target[7] = self._grip(hold[7])
        return target

    def _problem(self, hold: np.ndarray, driving: bool) -> str:
        if self._joints is None or self._clock() - self._heard_ns > MAX_AGE_NS:
            return "it is silent"
        apart = hold[:7] - self._joints
        if len(far := np.flatnonzero(np.abs(apart) > (_LOST_RAD if driving else self._near.near_rad))):
            return ", ".join(f"turn {xarm.JOINTS[joint]} by {apart[joint]:+.2f} rad" for joint in far)
        x, y, z = offset_mm = 1000 * (locate(hold) - locate(self._joints))[7:]
        if not driving and np.linalg.norm(offset_mm) > self._near.near_mm:
            return f"move its tool {x:+.0f} mm forward, {y:+.0f} left and {z:+.0f} up, at the follower's scale"
        return ""

    def _grip(self, grip: float) -> float:
        """The trigger counts only once it has met the follower's grip, or taking over would drop the object."""
        if self._trigger is None:
            return grip
        side = float(np.sign(self._trigger - grip)) * (abs(self._trigger - grip) > _TRIGGER_MATCH_RAD)
        self._trigger_side = side if self._trigger_side in (None, side) else 0.0
        return grip if self._trigger_side else self._trigger
