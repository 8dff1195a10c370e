"""Jerk-limited tracking of timed trajectories."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import ruckig

from rate_core.rig import Limits
from rate_core.robot.model import RobotModel
from rate_core.trajectory import Trajectory
from rate_robot.envelope import Envelope

CREEP_TOOL_SPEED, _CREEP_JOINT_SPEED = 0.01, 0.05  # m/s and rad/s
_LOOKAHEAD_NS = 20_000_000  # offsets the lag of always steering for a point at rest
_CRUISE = 0.9  # of a speed limit, so that the hard check rarely has to step in
_MARGIN = 0.002  # goals stay this far inside the arm's joint ranges, in radians
_PROBE_RAD = 1e-3


class _State(NamedTuple):
    position: list[float]
    velocity: list[float]
    acceleration: list[float]


class Follower:
    """Turns trajectories into one smooth target each servo period.

    It takes a step only if braking from there would also stay within every limit, and otherwise goes on braking as it
    last planned to. So the limits hold whatever it is told. Each call advances by exactly one period, however long ago
    the last was, so a stall is never caught up in one step.

    Attributes:
        creeping: Set it to move at no more than `CREEP_TOOL_SPEED`, with a gripper that can only open.
    """

    def __init__(self, robot: RobotModel, start: np.ndarray, limits: Limits, period_ns: int) -> None:
        self.creeping, dof = False, robot.dof
        self._robot, self._limits, self._period_s = robot, limits, period_ns / 1e9
        self._joint_speed = min(limits.joint_speed, robot.max_speed.min())
        self._envelope, margin = Envelope(robot, limits.workspace), np.append(np.full(dof, _MARGIN), 0)
        self._lowest, self._highest = robot.lower + margin, robot.upper - margin
        self._generator, self._plan = ruckig.Ruckig(dof), ruckig.Trajectory(dof)
        self._request = ruckig.InputParameter(dof)
        self._request.max_acceleration = [limits.joint_acceleration] * dof
        self._request.max_jerk = [limits.joint_jerk] * dof
        self._state = _State(start[:-1].tolist(), [0.0] * dof, [0.0] * dof)
        self._gripper = float(start[-1])
        self._braking: deque[_State] = deque()  # the states from the next one until rest
        self._reference: Trajectory | None = None

    @property
    def position(self) -> np.ndarray:
        """The last target, (joints,)."""
        return np.array([*self._state.position, self._gripper])

    @property
    def rest(self) -> np.ndarray:
        """Where it would come to rest if it braked now, (joints,)."""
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
        if not np.count_nonzero((target < self._lowest) | (target > self._highest)):
            return target
        position = self.position
        return target.clip(np.minimum(self._lowest, position), np.maximum(self._highest, position))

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
        """The next servo target, (joints,)."""
        goal = self.goal(now_ns)
        if goal is not None:
            self._braking = self._towards(goal) or self._braking
            # The gripper smooths its own motion, and must be able to stop dead on a gel.
            per_mm, travel_mm = self._robot.gripper.per_mm, self._limits.gripper_mm_per_s * self._period_s
            closing_mm = (goal[-1] - self._gripper) / per_mm
            self._gripper += per_mm * min(max(closing_mm, -travel_mm), 0 if self.creeping else travel_mm)
        if self._braking:
            self._state = self._braking.popleft()
        return self.position

    def _towards(self, goal: np.ndarray) -> deque[_State] | None:
        """One step towards `goal` and then braking to rest, or `None` if that would break a limit."""
        joint_speed, tool_speed = self._joint_speed, self._limits.tool_speed
        if self.creeping:
            joint_speed, tool_speed = min(joint_speed, _CREEP_JOINT_SPEED), min(tool_speed, CREEP_TOOL_SPEED)
        joints, dof = np.array(self._state.position), self._robot.dof
        way = goal[:-1] - joints
        probe = joints + _PROBE_RAD / (max(map(abs, way.tolist())) + 1e-12) * way
        here, ahead = self._robot.tool_position(np.array([joints, probe])).tolist()
        radians_per_metre = _PROBE_RAD / (math.dist(here, ahead) + 1e-12)
        self._request.max_velocity = [_CRUISE * min(joint_speed, tool_speed * radians_per_metre)] * dof
        self._request.target_position = goal[:-1].tolist()
        try:
            self._calculate(self._state, ruckig.ControlInterface.Position)
            first = self._planned(1)
            self._calculate(first, ruckig.ControlInterface.Velocity)
        except ruckig.RuckigError:  # it fails on rare, numerically degenerate inputs
            return None
        states = [first, *map(self._planned, range(1, math.ceil(self._plan.duration / self._period_s) + 1))]
        path = self._envelope.coordinates(np.array([state.position for state in (self._state, *states)]))
        speeds = (path[1:] - path[:-1]) / self._period_s
        fastest_tool = max(math.hypot(*velocity) for velocity in speeds[:, dof:].tolist())
        too_fast = np.abs(speeds[:, :dof]).max() > joint_speed or fastest_tool > tool_speed
        return None if too_fast or self._envelope.breach(path, path[0]) else deque(states)

    def _calculate(self, start: _State, interface: ruckig.ControlInterface) -> None:
        request = self._request
        request.current_position, request.current_velocity, request.current_acceleration = start
        request.control_interface = interface
        self._generator.calculate(request, self._plan)

    def _planned(self, periods: int) -> _State:
        return _State(*self._plan.at_time(min(periods * self._period_s, self._plan.duration)))
