"""RGB frames to H.264 in MP4."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

FOR_BROWSERS = "yuv420p", {"preset": "superfast"}
# Full colour resolution, since a gel's slope is in its colour, and a key frame in every two for random access.
FOR_TRAINING = "yuv444p", {"preset": "veryfast", "crf": "14", "g": "2"}


@contextmanager
def write_video(
    file: BinaryIO, rate_hz: float, purpose: tuple[str, dict[str, str]] = FOR_BROWSERS
) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds a frame, uint8 (H, W, 3)."""
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", Fraction(rate_hz).limit_denominator(1000), dict(purpose[1]))
        codec = stream.codec_context
        codec.pix_fmt = purpose[0]

        def add(image: np.ndarray) -> None:
            if not codec.is_open:
                codec.height, codec.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))

        yield add
        container.mux(stream.encode())
