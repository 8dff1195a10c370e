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


class Recalled(NamedTuple):
    """One step.

    Attributes:
        features: For each lag, the pads' moments then, and the tool's movement since, in its present frame.
        load: The largest change of any field since the grasp settled, in multiples of the task's benign level.
        tool: The tool's pose, (4, 4).
    """

    features: np.ndarray
    load: float
    tool: np.ndarray


class TouchHistory:
    """One episode's. It uses only what a real rig measures."""

    def __init__(self, task: Task, fields: Sequence[str], lags_s: Sequence[float]) -> None:
        self._task, self._robot, self._fields = task, task.require_robot(), fields
        self._grasp, self._step = GraspLoad(task.contact.regrasp), -1
        self._past = Lagged(lag_steps(lags_s, task.rate_hz))  # of the moments and then the tool's position

    def clear(self) -> None:
        """Forget the recent steps, and keep the zero of touch."""
        self._past.clear()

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
        self._past.skip(step - self._step - 1)
        self._step, past = step, self._past.add(np.append(moments, tool[:3, 3]))
        past[:, -3:] = (tool[:3, 3] - past[:, -3:]) @ tool[:3, :3]
        return Recalled(past.ravel(), max(loads), tool)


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
