"""Jerk-limited tracking of timed trajectories."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import ruckig

from rate_core import xarm
from rate_core.rig import Limits
from rate_core.trajectory import Trajectory
from rate_robot.envelope import Envelope, locate

CREEP_TOOL_SPEED, _CREEP_JOINT_SPEED = 0.01, 0.05  # m/s and rad/s
_LOOKAHEAD_NS = 20_000_000  # offsets the lag of always steering for a point at rest
_CRUISE = 0.9  # of a speed limit, so that the hard check rarely has to step in
_MARGIN = np.append(np.full(7, 0.002), 0)  # goals stay this far inside the joint ranges, in radians
_PROBE_RAD = 1e-3
_ARM = 7


class _State(NamedTuple):
    position: list[float]
    velocity: list[float]
    acceleration: list[float]
    place: np.ndarray  # as `locate` gives it


class Follower:
    """Turns trajectories into one smooth target each servo period.

    It takes a step only if braking from there would also stay within every limit, and otherwise goes on braking as it
    last planned to. So the limits hold whatever it is told. Each call advances by exactly one period, however long ago
    the last was, so a stall is never caught up in one step.

    Attributes:
        creeping: Set it to move at no more than `CREEP_TOOL_SPEED`, with a gripper that can only open.
    """

    def __init__(self, start: np.ndarray, limits: Limits, period_ns: int) -> None:
        self.creeping = False
        self._limits, self._period_s = limits, period_ns / 1e9
        self._envelope = Envelope(limits.workspace)
        self._generator, self._plan = ruckig.Ruckig(_ARM), ruckig.Trajectory(_ARM)
        self._request = ruckig.InputParameter(_ARM)
        self._request.max_acceleration = [limits.joint_acceleration] * _ARM
        self._request.max_jerk = [limits.joint_jerk] * _ARM
        self._state = _State(start[:_ARM].tolist(), [0.0] * _ARM, [0.0] * _ARM, locate(start))
        self._gripper = float(start[_ARM])
        self._braking: deque[_State] = deque()  # the states from the next one until rest
        self._reference: Trajectory | None = None

    @property
    def position(self) -> np.ndarray:
        """The last target, (8,)."""
        return np.array([*self._state.position, self._gripper])

    @property
    def rest(self) -> np.ndarray:
        """Where it would come to rest if it braked now, (8,)."""
        return np.array([*(self._braking[-1] if self._braking else self._state).position, self._gripper])

    @property
    def at_rest(self) -> bool:
        """Whether it has nothing to follow and has finished braking."""
        return self._reference is None and not self._braking

    def goal(self, now_ns: int) -> np.ndarray | None:
        """What it steers for at `now_ns`, if anything."""
        return None if self._reference is None else self.confine(self._reference.at(now_ns + _LOOKAHEAD_NS))

    def confine(self, target: np.ndarray) -> np.ndarray:
        """`target` within the joint ranges. A joint that was found outside its range is not pulled in unasked."""
        position = self.position
        return target.clip(np.minimum(xarm.LOWER + _MARGIN, position), np.maximum(xarm.UPPER - _MARGIN, position))

    def follow(self, trajectory: Trajectory, now_ns: int) -> None:
        """Leave the present course for `trajectory`, skipping its points that are already due."""
        horizon_ns = now_ns + _LOOKAHEAD_NS
        ahead = trajectory.times_ns > horizon_ns
        if ahead.all():
            start = self.rest if self._reference is None else self._reference.at(horizon_ns)
        else:
            start = trajectory.at(horizon_ns)
        self._reference = Trajectory(
            trajectory.stamp_ns,
            np.append(horizon_ns, trajectory.times_ns[ahead]),
            np.vstack([start, trajectory.positions[ahead]]),
        )

    def brake(self) -> None:
        """Bring the arm to rest as soon as the limits allow, and the gripper at once."""
        self._reference = None

    def step(self, now_ns: int) -> np.ndarray:
        """The next servo target, (8,)."""
        goal = self.goal(now_ns)
        if goal is not None:
            self._braking = self._towards(goal) or self._braking
            # The gripper smooths its own motion, and must be able to stop dead on a gel.
            travel = self._limits.gripper_speed * self._period_s
            self._gripper += min(max(goal[_ARM] - self._gripper, -travel), 0 if self.creeping else travel)
        if self._braking:
            self._state = self._braking.popleft()
        return self.position

    def _towards(self, goal: np.ndarray) -> deque[_State] | None:
        """One step towards `goal` and then braking to rest, or `None` if that would break a limit."""
        joint_speed, tool_speed = self._limits.joint_speed, self._limits.tool_speed
        if self.creeping:
            joint_speed, tool_speed = min(joint_speed, _CREEP_JOINT_SPEED), min(tool_speed, CREEP_TOOL_SPEED)
        joints, tool = np.split(self._state.place, [_ARM])
        heading = (goal[:_ARM] - joints) / (np.abs(goal[:_ARM] - joints).max() + 1e-12)
        tool_travel = np.linalg.norm(locate(joints + _PROBE_RAD * heading)[_ARM:] - tool)
        radians_per_metre = _PROBE_RAD / (tool_travel + 1e-12)
        self._request.max_velocity = [_CRUISE * min(joint_speed, tool_speed * radians_per_metre)] * _ARM
        self._request.target_position = goal[:_ARM].tolist()
        try:
            self._calculate(self._state, ruckig.ControlInterface.Position)
            first = self._planned(1)
            self._calculate(first, ruckig.ControlInterface.Velocity)
        except ruckig.RuckigError:  # it fails on rare, numerically degenerate inputs
            return None
        states = [first, *map(self._planned, range(1, math.ceil(self._plan.duration / self._period_s) + 1))]
        path = np.array([state.place for state in (self._state, *states)])
        speeds = np.diff(path, axis=0) / self._period_s
        too_fast = (
            np.abs(speeds[:, :_ARM]).max() > joint_speed or np.linalg.norm(speeds[:, _ARM:], axis=1).max() > tool_speed
        )
        return None if too_fast or self._envelope.breach(path, path[0]) else deque(states)

    def _calculate(self, start: _State, interface: ruckig.ControlInterface) -> None:
        request = self._request
        request.current_position, request.current_velocity, request.current_acceleration = start[:3]
        request.control_interface = interface
        self._generator.calculate(request, self._plan)

    def _planned(self, periods: int) -> _State:
        position, velocity, acceleration = self._plan.at_time(min(periods * self._period_s, self._plan.duration))
        return _State(position, velocity, acceleration, locate(np.array(position)))
