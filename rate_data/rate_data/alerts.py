"""Alert labels in [0, 1], derived from depth and shear alone, so that real recordings get them too."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rate_core.task import Task

Formulation = Literal["discrete", "continuous", "transition"]

_GRIPPER_MOVE = 0.004  # in the gripper joint's units; 0.004 rad is 0.4 mm of opening on the xArm
_SETTLE_S = 0.25
_TRANSITION_STEPS = 5


def contact_load(task: Task, depth: np.ndarray, shear: np.ndarray, action: np.ndarray, state: np.ndarray) -> np.ndarray:
    """How far the worst pad is from the settled grasp at each step. Gripping alone is benign, so it counts as zero.

    Args:
        task: Gives the rate and the gripper's joints.
        depth: Coarsened depth in metres, (T, pads, rows, columns).
        shear: Coarsened shear in metres, (T, pads, rows, columns, 2).
        action: (T, joints).
        state: (T, joints).

    Returns:
        The largest change of depth and the mean change of shear, in millimetres, (T, 2).
    """
    gripper = np.hstack([action[:, task.gripper_mask], state[:, task.gripper_mask]])
    grasp = _settled_grasp(gripper, round(_SETTLE_S * task.rate_hz))
    pressed = np.abs(depth - depth[grasp]).max(axis=(1, 2, 3))
    sheared = np.linalg.norm(shear - shear[grasp], axis=-1).mean(axis=(2, 3)).max(axis=1)
    return 1000 * np.stack([pressed, sheared], axis=1)


def _settled_grasp(gripper: np.ndarray, settle_steps: int) -> np.ndarray:
    """For each step, the step whose touch is its zero: the first, or the last at which the gripper was settling."""
    grasp = np.zeros(len(gripper), dtype=int)
    held, settled_at = gripper[0], 0
    for step, position in enumerate(gripper):
        if (np.abs(position - held) > _GRIPPER_MOVE).any():
            held, settled_at = position, step + settle_steps
        grasp[step] = min(step, settled_at)
    return grasp


@dataclass(frozen=True)
class AlertScale:
    """The loads, depth then shear in millimetres, at which severity is 0 and 1."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, task: Task, load: np.ndarray) -> "AlertScale":
        """From the task's benign level to the 99th percentile of the training steps' `load`, (N, 2)."""
        benign = np.array([task.contact.benign_depth_mm, task.contact.benign_shear_mm])
        # The floor keeps a calm task from stretching its noise over the whole scale.
        return cls(benign, np.maximum(np.percentile(load, 99, axis=0), 2 * benign))

    def severity(self, load: np.ndarray) -> np.ndarray:
        """The continuous alert, (T,)."""
        return ((load - self.low) / (self.high - self.low)).clip(0, 1).max(axis=1)


def alert_labels(severity: np.ndarray, formulation: Formulation) -> np.ndarray:
    """One episode's alert under one of the paper's three formulations, (T,)."""
    if formulation == "discrete":
        return np.digitize(severity, [0.25, 0.5, 0.75]) / 3
    if formulation == "transition":
        earlier = severity[(np.arange(len(severity)) - _TRANSITION_STEPS).clip(0)]
        return (severity + (severity - earlier).clip(0)).clip(0, 1)
    return severity
