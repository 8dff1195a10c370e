"""The two standard lossless forms in an episode file, deflated by ISA-L, which is three times as fast as zlib."""

import struct

import numpy as np
from isal import isal_zlib

from rate_core.micrometres import byte_planes, to_counts

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _SUBTRACT_LEFT = 2, 1  # PNG's colour type and row filter


def to_png(image: np.ndarray) -> np.ndarray:
    """RGB uint8 (H, W, 3) as the bytes of a PNG file."""
    height, width = image.shape[:2]
    rows, filtered = image.reshape(height, 3 * width), np.empty((height, 1 + 3 * width), np.uint8)
    filtered[:, 0], filtered[:, 1:4] = _SUBTRACT_LEFT, rows[:, :3]
    np.subtract(rows[:, 3:], rows[:, :-3], filtered[:, 4:])
    header = struct.pack(">IIBB3x", width, height, 8, _RGB)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 1), b"IEND")
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", isal_zlib.crc32(each)) for each in chunks)
    return np.frombuffer(b"".join([_PNG_SIGNATURE, *framed]), np.uint8)


def to_chunk(field: np.ndarray) -> bytes:
    """Depth or shear in metres as HDF5's shuffle and gzip filters would store its micrometres."""
    return isal_zlib.compress(byte_planes(to_counts(field)).data, 1)
