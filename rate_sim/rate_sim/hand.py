"""The hand of a scripted expert: what it feels, and the moves that scripts are made of."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from rate_core.robot.model import RobotModel, pose_error
from rate_core.trajectory import PLAN_STEPS
from rate_sim.gel import GelPad

Script = Iterator[np.ndarray]  # each step's plan: the joint positions for the next steps, (PLAN_STEPS, joints)
SPEED, TURN_SPEED = 0.1, 0.6  # m/s and rad/s
GRIP_M = 0.6e-3  # how far a firm grip indents each gel
_OPENING_SPEED, _SQUEEZE_SPEED, _SQUEEZE_M = 0.028, 0.008, 1e-3  # m/s; the second from that far off the object
_SETTLE_S = 0.1


class Hand:
    """Each move is a `Script`, so `yield from` it. It ends a tenth of a second after its motion, once the arm is there.

    Attributes:
        positions: The joint positions that it has commanded.
        tool: The pose that it has commanded, (4, 4).
    """

    def __init__(self, robot: RobotModel, pads: Iterable[GelPad], start: np.ndarray, period_s: float) -> None:
        self.robot, self.period_s, self._pads = robot, period_s, list(pads)
        self.positions, self.tool = start, robot.tool_pose(start)

    @property
    def opening(self) -> float:
        """The commanded gap between the pads, in metres."""
        return self.robot.gripper.opening_mm(self.positions[-1]) / 1000

    def force(self) -> np.ndarray:
        """On both pads together, in newtons, (3,)."""
        return np.sum([pad.force() for pad in self._pads], axis=0)

    def twist(self) -> float:
        """The torque on the pads about the vertical between them, in newton metres."""
        centre = np.mean([pad.position for pad in self._pads], axis=0)
        return float(sum(pad.torque(centre)[2] for pad in self._pads))

    def indentation(self) -> float:
        """How far the gels are pressed in, on average, in metres."""
        return -float(np.mean([pad.deflection[2] for pad in self._pads]))

    def wait(self, seconds: float = _SETTLE_S) -> Script:
        """Stay still."""
        yield from self._follow([self.positions] * round(seconds / self.period_s))

    def move_to(self, *targets: np.ndarray, speed: float = SPEED, turn_speed: float = TURN_SPEED) -> Script:
        """Take the tool through the poses `targets`, in straight lines. A line ends early at a joint's limit."""
        path = [self.positions]
        for target in targets:
            start = self.tool
            shift, turn = pose_error(target, start).reshape(2, 3)
            for share in self._shares(max(math.hypot(*shift) / speed, math.hypot(*turn) / turn_speed)):
                tool = start.copy()
                tool[:3, 3] += share * shift
                tool[:3, :3] = Rotation.from_rotvec(share * turn).as_matrix() @ start[:3, :3]
                positions = self.robot.solve_ik(tool, path[-1])
                if ((positions == self.robot.lower) | (positions == self.robot.upper))[:-1].any():
                    break
                self.tool = tool
                path.append(positions)
        yield from self._follow(path[1:])
        yield from self.wait()

    def move_by(self, shift: ArrayLike, speed: float = SPEED) -> Script:
        """Move the tool by `shift`, (3,), without turning it."""
        yield from self.move_to(self._shifted(shift), speed=speed)

    def swing(self, pivot: np.ndarray, turn: np.ndarray, moves: int = 4, speed: float = SPEED) -> Script:
        """Carry the tool around `pivot` by the rotation vector `turn` without turning it, so that its load pivots."""
        arm = self.tool[:3, 3] - pivot
        shifts = Rotation.from_rotvec(np.outer(np.arange(1, moves + 1) / moves, turn)).apply(arm) - arm
        yield from self.move_to(*map(self._shifted, shifts), speed=speed)

    def open_to(self, opening: float, speed: float = _OPENING_SPEED) -> Script:
        """Bring the gap between the pads to `opening`, in metres."""
        yield from self._follow(self._openings(self.opening, opening, speed))
        yield from self.wait()

    def grip(self, width: float, indentation: float = GRIP_M) -> Script:
        """Close on something `width` wide, slowly at the end, until it presses into each gel by `indentation`."""
        near = min(width + _SQUEEZE_M, self.opening)
        path = self._openings(self.opening, near, _OPENING_SPEED)
        yield from self._follow(path + self._openings(near, width - 2 * indentation, _SQUEEZE_SPEED))
        yield from self.wait()

    def _openings(self, start: float, end: float, speed: float) -> list[np.ndarray]:
        openings = start + (end - start) * self._shares(abs(end - start) / speed)
        return [np.append(self.positions[:-1], self.robot.gripper.position(1000 * each)) for each in openings]

    def _shifted(self, shift: ArrayLike) -> np.ndarray:
        target = self.tool.copy()
        target[:3, 3] += shift
        return target

    def _shares(self, seconds: float) -> np.ndarray:
        """How much of a move is done at each of its steps."""
        return np.linspace(0, 1, math.ceil(seconds / self.period_s - 1e-6) + 1)[1:]

    def _follow(self, path: Sequence[np.ndarray]) -> Script:
        for step, self.positions in enumerate(path):
            yield np.array([path[min(step + ahead, len(path) - 1)] for ahead in range(PLAN_STEPS)])
