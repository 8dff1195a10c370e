"""Depth and shear as whole micrometres, which is how episodes and compact bags keep them."""

import re

import numpy as np

METRES_PER_COUNT = 1e-6
_MAX_METRES = np.iinfo(np.int16).max * METRES_PER_COUNT
_FORMAT = re.compile(r"32FC([12]); micrometre steps (\d+)x(\d+)")
_BIAS = np.int16(128)  # so that a small step of either sign has a high byte of zero


def to_counts(field: np.ndarray) -> np.ndarray:
    """Metres to int16. Raise `ValueError` if they do not fit."""
    if not -_MAX_METRES <= field.min() <= field.max() <= _MAX_METRES:
        raise ValueError(f"it is not finite or exceeds {_MAX_METRES:.3f}; it must be metres")
    return np.rint(field * (1 / METRES_PER_COUNT)).astype("<i2")


def rounded(field: np.ndarray) -> np.ndarray:
    """float32 metres, as they are after being stored and read again."""
    return np.rint(field * (1 / METRES_PER_COUNT)) * np.float32(METRES_PER_COUNT)


def byte_planes(counts: np.ndarray) -> np.ndarray:
    """Every low byte, and then every high byte."""
    pairs = counts.view("<u2").ravel()
    return np.concatenate([pairs, pairs >> 8], dtype=np.uint8, casting="unsafe")


def pack(field: np.ndarray) -> tuple[str, np.ndarray]:
    """A `CompressedImage`'s format and data, as steps between pixels, which a bag's zstd packs better than pixels."""
    height, width, channels = np.atleast_3d(field).shape
    counts = np.atleast_3d(to_counts(field)).transpose(2, 0, 1).ravel()
    steps = np.diff(counts, prepend=np.int16(0)) + _BIAS
    return f"32FC{channels}; micrometre steps {width}x{height}", byte_planes(steps)


def unpack(format_: str, data: np.ndarray) -> np.ndarray | None:
    """What `pack` was given, as float32, or `None` for another format."""
    if not (match := _FORMAT.fullmatch(format_)):
        return None
    channels, width, height = map(int, match.groups())
    low, high = data.reshape(2, channels * height * width)
    counts = ((high.astype(np.int16) << 8 | low) - _BIAS).cumsum(dtype=np.int16)
    planes = counts.reshape(channels, height, width) * np.float32(METRES_PER_COUNT)
    return planes[0] if channels == 1 else np.dstack(tuple(planes))
