"""The wiggle, our addition to the paper.

A demonstrator's hand is never still, and that is what frees a part held by friction. Imitation averages the
unsteadiness away, and the policy stalls. So while the alert is up, the tool's target goes round a small circle.
"""

import math

import numpy as np

from rate_core import xarm
from rate_policy.folder import Manifest

_TURNS_PER_S = 1.0
_ALERTS = 0.05, 0.25  # between these it grows from nothing to its full size


def wiggle(manifest: Manifest, positions: np.ndarray, alert: float, step: int) -> np.ndarray:
    """What to add to `positions`, (joints,). It moves the tool across its own axis, and neither turns it nor grips."""
    radius_m = manifest.wiggle_mm / 1000 * np.interp(alert, _ALERTS, (0, 1))
    if not radius_m > 0:
        return np.zeros_like(positions)
    angle, poses = math.tau * _TURNS_PER_S * step / manifest.task.rate_hz, xarm.frames(positions)
    shift = radius_m * poses[7, :3, :2] @ (math.cos(angle), math.sin(angle))
    return np.append(xarm.joint_step(poses, np.append(shift, np.zeros(3))), 0)
