"""What the action residual reads: the last two seconds of load on the pads, and of the tool's movement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rate_core import RateError
from rate_core.grasp import GraspLoad
from rate_core.observation import Touch
from rate_core.task import Task
from rate_core.touch import CELLS, coarsen
from rate_policy.config import lag_steps
from rate_policy.lagged import Lagged

_X, _Y = np.meshgrid(*(np.linspace(-1, 1, count) for count in CELLS))  # each cell's place on its pad
# The tool becomes stuck between these multiples of the benign load, and is free again between these recent movements.
_LOADS, _MOVEMENTS_M, _RECENT_S = (0.5, 1.0), (0.001, 0.003), 0.4
_LEVER_M = 0.05  # a turn counts as the movement of a point this far from its axis


class Recalled(NamedTuple):
    """One step.

    Attributes:
        features: For each lag, the pads' moments then, and the tool's movement since, in its present frame.
        stuck: From 0 to 1, how far the pads are loaded while the tool all but stands still.
        tool: The tool's pose, (4, 4).
    """

    features: np.ndarray
    stuck: float
    tool: np.ndarray


class TouchHistory:
    """One episode's. It uses only what a real rig measures."""

    def __init__(self, task: Task, fields: Sequence[str], lags_s: Sequence[float]) -> None:
        self._task, self._robot, self._fields = task, task.require_robot(), fields
        self._grasp, self._step = GraspLoad(task.contact.regrasp), -1
        self._past = Lagged(lag_steps(lags_s, task.rate_hz))  # of the moments and then the tool's position
        self._poses = Lagged(lag_steps([_RECENT_S], task.rate_hz))

    def clear(self) -> None:
        """Forget the recent steps, and keep the zero of touch."""
        self._past.clear()
        self._poses.clear()

    def update(self, step: int, state: np.ndarray, touch: Mapping[str, Touch]) -> Recalled:
        """Take the next step. Any that were missed count as copies of the last."""
        task, time_ns, tool = self._task, step * self._task.period_ns, self._robot.tool_pose(state)
        self._grasp.update_gripper(time_ns, state[task.gripper_mask])
        moments, loads = [], []
        for pad in task.tactile:
            for field in self._fields:
                if (frame := getattr(touch.get(pad), field, None)) is None:
                    raise RateError(
                        f"This policy's residual reads the {pad} pad's {field}, and did not get it.",
                        "Run it with the pads that it was improved with. In Python, give `step` the touch too.",
                    )
                loads.append(self._grasp.measure(time_ns, pad, field, coarse := coarsen(frame)))
                loads[-1] /= task.contact.benign_level(field)
                moments += _moments(self._grasp.change(pad, field, coarse))
        for memory in (self._past, self._poses):
            memory.skip(step - self._step - 1)
        self._step, past = step, self._past.add(np.append(moments, tool[:3, 3]))
        past[:, -3:] = (tool[:3, 3] - past[:, -3:]) @ tool[:3, :3]
        stuck = np.interp(max(loads), _LOADS, (0, 1))
        stuck *= np.interp(movement(self._poses.add(tool)[0], tool), _MOVEMENTS_M, (1, 0))
        return Recalled(past.ravel(), float(stuck), tool)


def movement(start: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """How far each of the tool's `poses`, (..., 4, 4), has shifted or turned from `start`, in metres."""
    change = poses - start
    turn = np.linalg.norm(change[..., :3, :3], axis=(-2, -1)) / np.sqrt(2)  # in radians, while it is small
    return np.maximum(np.linalg.norm(change[..., :3, 3], axis=-1), _LEVER_M * turn)


def feature_count(pads: int, fields: int, lags: int) -> int:
    """The length of `Recalled.features`."""
    return lags * 3 * (pads * fields + 1)


def _moments(change: np.ndarray) -> list[float]:
    """Three numbers that follow the wrench on a pad: shear's mean and twist, or another field's mean and tilt."""
    if change.ndim == 3:
        along_x, along_y = change[..., 0], change[..., 1]
        parts = [along_x, along_y, _X * along_y - _Y * along_x]
    else:
        parts = [change, _X * change, _Y * change]
    return [float(part.mean()) for part in parts]
