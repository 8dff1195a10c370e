"""A simulated sensor's frame with its pixel noise apart, which is a tenth of the size of their sum on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import h5py
import numpy as np

from rate_core.micrometres import METRES_PER_COUNT


@dataclass(frozen=True)
class NoisyFrame:
    """A frame is `clean` times `gain`, enlarged to `shape`, plus the run of `noise` that begins at `start`.

    Attributes:
        clean: A camera's RGB uint8 picture, or a pad's depth or shear in metres.
        noise: What all the sensor's frames draw from, (count,): grey levels, or metres.
    """

    clean: np.ndarray
    shape: Sequence[int]
    noise: np.ndarray
    start: int
    gain: float = 1.0

    def pixels(self) -> np.ndarray:
        """What the sensor gives."""
        noise = self.noise[self.start : self.start + math.prod(self.shape)].reshape(self.shape)
        if self.clean.dtype == np.uint8:
            return cv2.addWeighted(self.clean, self.gain, noise, 1.0, 0.0, dtype=cv2.CV_8U)
        return cv2.resize(self.clean, (self.shape[1], self.shape[0])) + noise


class StoredNoise:
    """One sensor's group under `noise` in an episode file."""

    def __init__(self, group: h5py.Group) -> None:
        self._values, self._shape = group["values"], group.attrs["shape"].tolist()
        self._starts, self._gains = group["start"][:].tolist(), group["gain"][:].tolist()

    def __len__(self) -> int:
        return min(len(self._starts), len(self._gains))

    def add_to(self, clean: np.ndarray, t: int) -> np.ndarray:
        """The frame of step `t`."""
        noise = self._values[self._starts[t] : self._starts[t] + math.prod(self._shape)]
        if clean.dtype != np.uint8:
            noise = noise * np.float32(METRES_PER_COUNT)
        return NoisyFrame(clean, self._shape, noise, 0, self._gains[t]).pixels()
