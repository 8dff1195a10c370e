"""One picture of the cameras, the pads and the alert trace, for rviz and for reports."""

from collections.abc import Mapping, Sequence, Sized

import cv2
import numpy as np

TRACE_STEPS = 160
_TILE = (320, 240)
_TRACE_HEIGHT = 96
_INK, _PAPER, _RULE = (235, 235, 235), (24, 26, 31), (62, 66, 74)


def alert_colour(alert: float) -> tuple[int, int, int]:
    """RGB from green at 0 through amber to red at 1."""
    red, green, blue = (
        round(np.interp(alert, (0, 0.5, 1), ramp)) for ramp in ((70, 245, 240), (200, 180, 70), (120, 50, 60))
    )
    return red, green, blue


def draw_panel(
    cameras: Mapping[str, np.ndarray | None],
    pads: Mapping[str, np.ndarray | None],
    alerts: Sequence[float],
    caption: str,
) -> np.ndarray:
    """RGB uint8: the tiles, and below them the last `TRACE_STEPS` of `alerts`."""
    panel = draw_tiles(cameras, pads, _TRACE_HEIGHT)
    _draw_trace(panel[-_TRACE_HEIGHT:], list(alerts)[-TRACE_STEPS:], caption)
    return panel


def panel_shape(cameras: Sized, pads: Sized, margin: int = 0) -> tuple[int, int]:
    """The rows and columns of what `draw_tiles` gives."""
    return (2 if len(pads) else 1) * _TILE[1] + margin, max(len(cameras), len(pads)) * _TILE[0]


def draw_tiles(
    cameras: Mapping[str, np.ndarray | None], pads: Mapping[str, np.ndarray | None], margin: int = 0
) -> np.ndarray:
    """RGB uint8: a row of cameras, a row of any pads, and `margin` blank rows. `None` shows as no signal."""
    width, height = _TILE
    panel = np.empty((*panel_shape(cameras, pads, margin), 3), np.uint8)
    cv2.rectangle(panel, (0, 0), panel.shape[1::-1], _PAPER, cv2.FILLED)
    for row, (images, kind) in enumerate(((cameras, "camera"), (pads, "pad"))):
        for column, (name, image) in enumerate(images.items()):
            tile = panel[row * height : (row + 1) * height, column * width : (column + 1) * width]
            if image is not None:
                tile[:] = cv2.resize(image, _TILE)
            _label(tile, f"{name} {kind}" + (": no signal" if image is None else ""))
    return panel


def _draw_trace(strip: np.ndarray, alerts: list[float], caption: str) -> None:
    top, bottom, right = 26, _TRACE_HEIGHT - 6, strip.shape[1] - 6
    for y in (top, (top + bottom) // 2, bottom):
        cv2.line(strip, (6, y), (right, y), _RULE)
    xs = np.linspace(6, right, TRACE_STEPS)
    points = [(round(x), round(bottom - alert * (bottom - top))) for x, alert in zip(xs, alerts, strict=False)]
    for start, end, alert in zip(points, points[1:], alerts[1:], strict=False):
        cv2.line(strip, start, end, alert_colour(alert), 2, cv2.LINE_AA)
    _label(strip, f"{caption}   alert {alerts[-1]:.2f}" if alerts else caption)


def _label(image: np.ndarray, text: str) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    cv2.rectangle(image, (0, 0), (width + 12, 20), _PAPER, cv2.FILLED)
    cv2.putText(image, text, (6, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
