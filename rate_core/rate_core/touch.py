"""Scalar measures of a pad's load, shared by the guards, the alert labels and the trial logs."""

import cv2
import numpy as np

UNITS = {"depth": "mm", "shear": "mm", "change": "grey levels"}  # of each field's peak
CELLS = (16, 12)  # columns and rows; each cell is over a millimetre wide, which averages out pixel noise


def coarsen(field: np.ndarray) -> np.ndarray:
    """Average a depth (H, W) or shear (H, W, 2) image over `CELLS`."""
    return cv2.resize(field, CELLS, interpolation=cv2.INTER_AREA)


def magnitude(field: str, coarse: np.ndarray) -> np.ndarray:
    """Each cell's value in the field's unit, (rows, columns), from what `coarsen` gives. Depth keeps its sign."""
    if field == "change":
        return coarse
    return 1000 * (np.hypot(coarse[..., 0], coarse[..., 1]) if field == "shear" else coarse)


def peak(field: str, frame: np.ndarray) -> float:
    """The largest cell of a field's image, in its unit."""
    return float(magnitude(field, coarsen(frame)).max())
