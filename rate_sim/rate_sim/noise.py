"""Pixel noise that costs almost nothing a frame."""

import math

import numpy as np


class PixelNoise:
    """Gaussian noise, drawn once and then read from a random offset for each frame."""

    def __init__(self, shape: tuple[int, ...], deviation: float, dtype: type) -> None:
        self._shape = shape
        self._size = math.prod(shape)
        values = np.random.default_rng(0).normal(0, deviation, 16 * self._size)
        self._values: np.ndarray = (values.round() if np.issubdtype(dtype, np.integer) else values).astype(dtype)

    def frame(self, rng: np.random.Generator) -> np.ndarray:
        start = rng.integers(len(self._values) - self._size)
        return self._values[start : start + self._size].reshape(self._shape)
