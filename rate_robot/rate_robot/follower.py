"""Jerk-limited tracking of timed trajectories."""

import numpy as np
import ruckig

from rate_core import xarm
from rate_core.rig import Limits
from rate_core.trajectory import Trajectory

SERVO_PERIOD_NS = 10_000_000
_LOOKAHEAD_NS = 20_000_000  # offsets the lag of always steering for a point at rest


class Follower:
    """Turns trajectories into one smooth target each servo period, within the limits of speed, acceleration and jerk.

    Each call advances by exactly one period, however long ago the last was, so a stall is never caught up in one step.
    """

    def __init__(self, start: np.ndarray, limits: Limits, period_ns: int) -> None:
        count = len(start)
        self._generator = ruckig.Ruckig(count, period_ns / 1e9)
        self._input = ruckig.InputParameter(count)
        self._output = ruckig.OutputParameter(count)
        self._input.current_position = self._input.target_position = start.tolist()
        self._input.max_velocity = [limits.joint_speed] * count
        self._input.max_acceleration = [limits.joint_acceleration] * count
        self._input.max_jerk = [limits.joint_jerk] * count
        # Synchronised joints keep the tool on its line. The gripper keeps its own time, so that it never slows the arm.
        self._input.per_dof_synchronization = [ruckig.Synchronization.Time] * (count - 1) + [ruckig.Synchronization.No]
        self._reference: Trajectory | None = None

    @property
    def position(self) -> np.ndarray:
        """The last target."""
        return np.array(self._input.current_position)

    @property
    def at_rest(self) -> bool:
        """Whether the last target stands still."""
        return max(map(abs, self._input.current_velocity)) < 1e-9

    def follow(self, trajectory: Trajectory, now_ns: int) -> None:
        """Leave the present course for `trajectory`, skipping its points that are already due."""
        horizon_ns = now_ns + _LOOKAHEAD_NS
        ahead = trajectory.times_ns > horizon_ns
        if ahead.all():
            start = self.position if self._reference is None else self._reference.at(horizon_ns)
        else:
            start = trajectory.at(horizon_ns)
        self._reference = Trajectory(
            trajectory.stamp_ns,
            np.append(horizon_ns, trajectory.times_ns[ahead]),
            np.vstack([start, trajectory.positions[ahead]]),
        )

    def brake(self) -> None:
        """Come to rest as soon as the limits allow."""
        self._reference = None

    def step(self, now_ns: int) -> np.ndarray:
        """The next servo target."""
        if self._reference is None:
            self._input.control_interface = ruckig.ControlInterface.Velocity
        else:
            self._input.control_interface = ruckig.ControlInterface.Position
            goal = self._reference.at(now_ns + _LOOKAHEAD_NS)
            self._input.target_position = goal.clip(xarm.LOWER, xarm.UPPER).tolist()
        self._generator.update(self._input, self._output)
        self._output.pass_to_input(self._input)
        return self.position.clip(xarm.LOWER, xarm.UPPER)
