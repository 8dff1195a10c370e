"""What the robot senses at one step."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Observation:
    """A policy's input.

    Attributes:
        cameras: RGB uint8 images of any size, (H, W, 3), keyed `head` and `wrist`.
        tactile: GelSight-style RGB uint8 images of any size, keyed `left` and `right`.
        state: One position for each joint of the task file, in the source's units.
    """

    cameras: Mapping[str, np.ndarray]
    tactile: Mapping[str, np.ndarray]
    state: np.ndarray


@dataclass(frozen=True)
class Touch:
    """One reading of a gel pad. x runs along the columns and y down the rows.

    Attributes:
        depth: Indentation in metres, positive into the gel, (H, W) float32.
        shear: Displacement of the surface along x and y in metres, (H, W, 2) float32.
    """

    depth: np.ndarray
    shear: np.ndarray
