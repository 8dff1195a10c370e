"""Scalar measures of a pad's load, shared by the guards, the alert labels and the trial logs."""

import cv2
import numpy as np

CELLS = (16, 12)  # columns and rows; each cell is over a millimetre wide, which averages out pixel noise


def coarsen(field: np.ndarray) -> np.ndarray:
    """Average a depth (H, W) or shear (H, W, 2) image over `CELLS`."""
    return cv2.resize(field, CELLS, interpolation=cv2.INTER_AREA)


def peak_depth(depth: np.ndarray) -> float:
    """The deepest cell's indentation, in metres."""
    return float(coarsen(depth).max())


def peak_shear(shear: np.ndarray) -> float:
    """The most displaced cell's displacement, in metres."""
    return float(np.linalg.norm(coarsen(shear), axis=-1).max())
