"""`Image` and `CompressedImage` messages, from `rclpy` or from a bag, to arrays."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from rate_core import micrometres

_DEPTH_HEADER_BYTES = 12  # before the PNG, in the compressedDepth transport
_AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
_VIDEO_CODEC = re.compile(r"[hx]\.?26[456]|hevc|avc|av1|vp[89]|theora", re.IGNORECASE)


@dataclass(frozen=True)
class _Encoding:
    element: str
    channels: int
    to_rgb: int | None = None  # an OpenCV conversion
    metres: float | None = None  # for each count, where the pixels are lengths
    rows: float = 1.0  # of data for each row of pixels


Encodings = Mapping[str, _Encoding]
_CHANNEL_ORDERS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a mosaic by its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
COLOUR: Encodings = {
    **{f"{name}{8 * n}": _Encoding(f"u{n}", *order) for n in (1, 2) for name, order in _CHANNEL_ORDERS.items()},
    **dict.fromkeys(("uyvy", "yuv422"), _Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), _Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": _Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV12, rows=1.5),
    "nv21": _Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV21, rows=1.5),
    "8UC1": _Encoding("u1", 1, cv2.COLOR_GRAY2RGB),
    "8UC3": _Encoding("u1", 3, cv2.COLOR_BGR2RGB),  # what cv_bridge calls an OpenCV picture that it passes through
    "8UC4": _Encoding("u1", 4, cv2.COLOR_BGRA2RGB),
}
DEPTH: Encodings = {
    "32FC1": _Encoding("f4", 1, metres=1),
    "64FC1": _Encoding("f8", 1, metres=1),
    **dict.fromkeys(("16UC1", "mono16"), _Encoding("u2", 1, metres=1e-3)),  # REP 118
}
CHANGE: Encodings = {"32FC1": _Encoding("f4", 1, metres=1)}  # grey levels, which like metres are taken as they are
SHEAR: Encodings = {"32FC2": _Encoding("f4", 2, metres=1), "64FC2": _Encoding("f8", 2, metres=1)}
FIELDS = {"depth": DEPTH, "shear": SHEAR, "change": CHANGE}


def image_to_array(message: Any, accepted: Encodings = COLOUR) -> np.ndarray:
    """RGB uint8 (H, W, 3), or in metres depth float32 (H, W) or shear float32 (H, W, 2).

    Raises:
        ValueError: The message is not in an `accepted` encoding, or cannot mean anything.
    """
    name, pixels = _decompress(message, accepted) if hasattr(message, "format") else (message.encoding, None)
    if name not in accepted:
        raise ValueError(f"its encoding is '{name}', not {' or '.join(accepted)}")
    encoding = accepted[name]
    if pixels is None:
        pixels = _unpack(message, encoding)
    if encoding.metres is not None:
        lengths = pixels.astype(np.float32, copy=False)
        return lengths if encoding.metres == 1 else lengths * np.float32(encoding.metres)
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    try:
        return pixels if encoding.to_rgb is None else cv2.cvtColor(pixels, encoding.to_rgb)
    except cv2.error:
        raise ValueError(f"no {name} image has the shape {pixels.shape}") from None


def decode_file(data: Any, flags: int = _AS_STORED) -> np.ndarray:
    """The bytes of a picture file as OpenCV reads them, so as BGR by default. Damage raises `ValueError`."""
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ValueError(f"its {len(data)} bytes are not a whole picture")
    return pixels


def decode_rgb(data: Any) -> np.ndarray:
    """As `decode_file`, but RGB."""
    return cv2.cvtColor(decode_file(data), cv2.COLOR_BGR2RGB)


def encode_jpeg(pixels: np.ndarray, quality: int = 85) -> np.ndarray:
    """RGB uint8 (H, W, 3) as the bytes of a JPEG file."""
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].ravel()


def standard_jpeg(message: Any) -> np.ndarray | None:
    """The bytes of a message that any viewer would show in the colours that `image_to_array` gives, or else `None`."""
    if hasattr(message, "format") and bytes(message.data[:2]) == b"\xff\xd8" and _layout(message.format) == "bgr8":
        return np.frombuffer(message.data, np.uint8)
    return None


def _unpack(message: Any, encoding: _Encoding) -> np.ndarray:
    dtype = np.dtype((">" if message.is_bigendian else "<") + encoding.element)
    rows, width, step = int(message.height * encoding.rows), message.width, message.step
    row_bytes = width * encoding.channels * dtype.itemsize
    if not rows or not width or step < row_bytes or len(message.data) < rows * step:
        raise ValueError(f"{len(message.data)} bytes with step {step} do not make a {width}x{message.height} image")
    unpadded = np.frombuffer(message.data, np.uint8, rows * step).reshape(rows, step)[:, :row_bytes]
    pixels = np.ascontiguousarray(unpadded).view(dtype).astype(encoding.element, copy=False)
    return pixels.reshape((rows, width) if encoding.channels == 1 else (rows, width, encoding.channels))


def _layout(format_: str) -> str:
    """What a colour picture decodes to. The format is `jpeg`, or image_transport's `rgb8; jpeg compressed bgr8`."""
    source = format_.partition(";")[0].strip()
    if source.startswith("bayer") and "compressed bgr" not in format_:
        return source
    return "rgb8" if "compressed rgb" in format_ else "bgr8"


def _decode_message(message: Any, flags: int, header_bytes: int = 0) -> np.ndarray:
    try:
        return decode_file(memoryview(message.data)[header_bytes:], flags)
    except ValueError as reason:
        raise ValueError(f"{reason} in JPEG or PNG; its format is '{message.format}'") from None


def _decompress(message: Any, accepted: Encodings) -> tuple[str, np.ndarray]:
    if _VIDEO_CODEC.search(message.format):
        raise ValueError(f"its format '{message.format}' is a video stream; republish it as raw, JPEG or PNG images")
    if accepted is COLOUR:
        layout = _layout(message.format)
        return layout, _decode_message(message, cv2.IMREAD_ANYDEPTH if "bayer" in layout else _AS_STORED)
    if (field := micrometres.unpack(message.format, np.frombuffer(message.data, np.uint8))) is not None:
        return message.format.partition(";")[0], field
    header = _DEPTH_HEADER_BYTES if "compressedDepth" in message.format else 0
    lossy = "jp" in message.format.lower() or (header and "32FC1" in message.format)
    pixels = None if lossy else _decode_message(message, cv2.IMREAD_UNCHANGED, header)
    if pixels is None or pixels.ndim != 2 or pixels.dtype not in (np.uint16, np.float32):
        raise ValueError(f"its format '{message.format}' does not keep lengths; record the raw topic")
    return "16UC1" if pixels.dtype == np.uint16 else "32FC1", pixels
