"""What the stack needs of a device. The simulator replaces these and nothing else."""

from typing import Protocol

import numpy as np

from rate_core.observation import Touch


class Arm(Protocol):
    """An xArm 7 with its gripper. Positions are in radians, in the order of `xarm.JOINTS`."""

    def read(self) -> np.ndarray:
        """The measured positions, (8,)."""

    def servo(self, target: np.ndarray) -> None:
        """Go to `target`, (8,), at full speed. Smoothing is the caller's job."""


class Camera(Protocol):
    """A colour camera."""

    @property
    def intrinsics(self) -> np.ndarray:
        """The pinhole matrix in pixels, (3, 3)."""

    def read(self) -> np.ndarray:
        """The newest frame, RGB uint8, (H, W, 3)."""


class TactileSensor(Protocol):
    """A gel fingertip."""

    def read(self) -> Touch:
        """The newest depth and shear."""
