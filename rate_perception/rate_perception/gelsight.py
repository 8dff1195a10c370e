"""Depth and shear to a GelSight-style RGB image: colour shows the gel's slope, and markers show its shear."""

import math
from functools import lru_cache

import cv2
import numpy as np

from rate_core.observation import Touch
from rate_core.task import Rendering

# A GelSight Mini with nothing touching it, as RGB at the corners, edge midpoints and centre. Fitted to example
# frames from feats-ai/feats and rpl-cmu/normalflow.
_BACKGROUND = np.array(
    [
        [(15, 81, 76), (9, 105, 107), (9, 68, 73)],
        [(43, 87, 89), (114, 116, 136), (36, 77, 86)],
        [(33, 73, 42), (69, 91, 68), (32, 58, 44)],
    ],
    dtype=np.float32,
)
# Change of R, G and B for the sine of the slope along x and y: red from the top, green from the right, blue from below.
_LIGHTS = np.array([(0, 200), (-100, 0), (0, -110)], dtype=np.float32)
_MARKER_RGB = np.array((37, 43, 43), dtype=np.float32)
_MARKER_RADIUS = 0.25  # of the pitch
_MARKER_MARGIN = 0.7  # from the border to the first marker, in pitches
_SMOOTHING_MM = 0.12  # keeps depth noise out of the slope


def render(touch: Touch, settings: Rendering, *, markers: bool = True) -> np.ndarray:
    """The RGB uint8 image, (H, W, 3), of one reading. Values that are not finite are drawn as zero."""
    assert touch.depth is not None
    height, width = touch.depth.shape
    pixels_per_m = (1000 * width / settings.pad_mm[0], 1000 * height / settings.pad_mm[1])
    colours = _background(height, width) + _shading(_finite(touch.depth), pixels_per_m)
    image = cv2.merge([cv2.convertScaleAbs(plane) for plane in np.maximum(colours, 0, out=colours)])
    if markers:
        _draw_markers(
            image,
            np.zeros((height, width, 2), np.float32) if touch.shear is None else touch.shear,
            settings,
            pixels_per_m,
        )
    return image


def pad_image(touch: Touch, settings: Rendering) -> np.ndarray:
    """What the pad saw, or for one that gives no image a rendering."""
    return render(touch, settings) if touch.image is None else touch.image


def _finite(values: np.ndarray) -> np.ndarray:
    return values if np.isfinite(values).all() else np.nan_to_num(values, posinf=0, neginf=0)


@lru_cache(maxsize=8)
def _background(height: int, width: int) -> np.ndarray:
    """The quadratic surface through `_BACKGROUND`, (3, H, W) float32."""

    def weights(count: int) -> np.ndarray:
        u = np.linspace(-1, 1, count, dtype=np.float32)
        return np.stack([u * (u - 1) / 2, 1 - u * u, u * (u + 1) / 2], axis=1)

    return np.ascontiguousarray(np.einsum("yi,xj,ijc->cyx", weights(height), weights(width), _BACKGROUND))


def _shading(depth: np.ndarray, pixels_per_m: tuple[float, float]) -> np.ndarray:
    smooth = cv2.GaussianBlur(depth, (0, 0), _SMOOTHING_MM / 1000 * pixels_per_m[0])
    slope_x = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, ksize=1, scale=pixels_per_m[0] / 2)
    slope_y = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, ksize=1, scale=pixels_per_m[1] / 2)
    sines = np.array([slope_x, slope_y], np.float32)
    sines /= np.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
    return (_LIGHTS @ sines.reshape(2, -1)).reshape(3, *depth.shape)


@lru_cache(maxsize=8)
def _marker_grid(width: int, height: int, counts: tuple[int, int]) -> tuple[np.ndarray, float, np.ndarray]:
    """The markers' centres at rest, (2, N) in pixels x and y; their radius; and nine pixels under each, (9, N)."""
    pitch = np.array([width, height]) / (np.array(counts) - 1 + 2 * _MARKER_MARGIN)
    rest = (np.indices(counts).reshape(2, -1) + _MARKER_MARGIN) * pitch[:, None] - 0.5
    radius = float(_MARKER_RADIUS * pitch.min())
    columns, rows = np.rint(rest).astype(int)[:, None] + np.rint(radius * np.array([[-0.7], [0], [0.7]])).astype(int)
    under = rows.clip(0, height - 1)[:, None] * width + columns.clip(0, width - 1)
    return rest, radius, under.reshape(9, -1)


def _draw_markers(image: np.ndarray, shear: np.ndarray, settings: Rendering, pixels_per_m: tuple[float, float]) -> None:
    """Blend in each marker by its coverage of each pixel, so that travel of a fraction of a pixel shows.

    The markers are the last axis of every array, since NumPy is slow along a short one.
    """
    height, width = image.shape[:2]
    (rest, radius, under), size = _marker_grid(width, height, settings.markers), np.array([[width], [height]], int)

    # A marker is a rigid dot, so it moves with the mean shear under it.
    travel = _finite(shear.reshape(-1, 2).take(under, axis=0)).mean(axis=0)
    centres = (rest + (settings.marker_gain * travel * pixels_per_m).T).clip(-size, 2 * size)[:, None]

    span = math.ceil(radius)  # a pixel further out is at least half a pixel beyond the rim
    pixels = np.rint(centres).astype(int) + np.arange(-span, span + 1)[:, None]  # (2, patch, N)
    squared = np.square(pixels - centres, dtype=np.float32)
    squared[(pixels < 0) | (pixels >= size[:, None])] = np.inf
    coverage = (radius + 0.5 - np.sqrt(squared[1, :, None] + squared[0])).ravel()
    (covered,) = (coverage > 0).nonzero()
    index = (3 * (pixels[1, :, None] * width + pixels[0])).take(covered) + np.arange(3)[:, None]  # (3, covered)
    gel = image.take(index).astype(np.float32)
    blended = gel + np.minimum(coverage.take(covered), 1) * (_MARKER_RGB[:, None] - gel) + 0.5
    image.reshape(-1)[index] = blended.astype(np.uint8)
