"""Pixel noise that costs almost nothing a frame."""

import math
from functools import cache

import numpy as np

from rate_core.micrometres import rounded
from rate_data.noisy_frame import NoisyFrame


class PixelNoise:
    """Gaussian noise, drawn once and then read from a random offset for each frame.

    It is in whole grey levels for an integer `dtype`, and otherwise in metres, to the micrometre.
    """

    def __init__(self, shape: tuple[int, ...], deviation: float, dtype: type) -> None:
        self._shape, self._size = shape, math.prod(shape)
        self._values = _gaussian(16 * self._size, deviation, dtype)

    def draw(self, rng: np.random.Generator) -> int:
        """Where the next frame's noise begins."""
        return int(rng.integers(len(self._values) - self._size))

    def add_to(self, clean: np.ndarray, rng: np.random.Generator, gain: float = 1.0) -> NoisyFrame:
        """The next frame."""
        return NoisyFrame(clean, self._shape, self._values, self.draw(rng), gain)


@cache
def _gaussian(count: int, deviation: float, dtype: type) -> np.ndarray:
    values = np.random.default_rng(0).normal(0, deviation, count)
    return values.round().astype(dtype) if np.issubdtype(dtype, np.integer) else rounded(values.astype(dtype))
