"""The shape that presses on a pad.

An imprint is two fields over the pad's face, in metres: the signed distance from the outline of what faces the pad, and
how far that surface lies back from its highest point.
"""

from collections.abc import Callable

import cv2
import mujoco
import numpy as np

from rate_sim.grippers import FINGER_THICKNESS
from rate_sim.links import FELT_ONLY

Fields = tuple[np.ndarray, ...]
Imprint = Callable[[], Fields]
_FELT = np.array([group in (0, FELT_ONLY) for group in range(6)], np.uint8)
_EYE_M = FINGER_THICKNESS - 0.001  # behind the face and inside the finger, so that nothing comes between
_OUTLINE_M, _FARTHEST_M = 1.0e-3, 1.6e-3  # a surface further back is outside the outline; no gel reaches the second
_DRAPE_CELLS = 0.6  # the gel bridges what is finer


class TracedImprint:
    """Follows from whatever touches the pad, by rays from behind its face, as the fingertip's own camera sees it."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, pad: str, x: np.ndarray, y: np.ndarray) -> None:
        """`x` and `y`, (rows, columns), are the cells' places on the face."""
        self._model, self._data, self._pad, self._shape = model, data, data.body(pad), x.shape
        self._rays = np.stack([x, y, np.full_like(x, _EYE_M)], axis=-1).reshape(-1, 3).astype(float)
        self._pitch_m, self._reach_m = x[0, 1] - x[0, 0], 1.1 * np.linalg.norm(self._rays[0])
        self._geoms, self._lengths = np.empty(x.size, np.int32), np.empty(x.size)

    def __call__(self) -> Fields:
        if self._pad.id not in self._model.geom_bodyid[self._data.contact.geom]:
            return np.ones(self._shape, np.float32), np.ones(self._shape, np.float32)
        gap = self._gap()
        relief = cv2.GaussianBlur(np.minimum(gap - gap.min(), _FARTHEST_M), (0, 0), _DRAPE_CELLS)
        relief -= relief.min()
        inside = (relief < _OUTLINE_M).view(np.uint8)
        to_inside, to_outside = (
            cv2.distanceTransform(each, cv2.DIST_L2, 3).clip(max=sum(self._shape)) for each in (1 - inside, inside)
        )
        return self._pitch_m * (to_inside - to_outside), relief

    def _gap(self) -> np.ndarray:
        """From the face to the first surface, at each cell."""
        axes = self._pad.xmat.reshape(3, 3)
        mujoco.mj_multiRay(
            self._model,
            self._data,
            pnt=self._pad.xpos - _EYE_M * axes[:, 2],
            vec=(self._rays @ axes.T).ravel(),
            geomgroup=_FELT,
            flg_static=True,
            bodyexclude=-1,
            geomid=self._geoms,
            dist=self._lengths,
            normal=None,
            nray=len(self._rays),
            cutoff=self._reach_m,
        )
        lengths = np.where(self._lengths < 0, 2, self._lengths)  # in rays, which end at the face
        return (_EYE_M * (lengths - 1)).astype(np.float32).reshape(self._shape)


class GivenImprint:
    """Of one held body, from a function of points in its frame, (..., 3). That is faster than rays."""

    def __init__(
        self,
        shape: Callable[[np.ndarray], Fields],
        held: str,
        data: mujoco.MjData,
        pad: str,
        x: np.ndarray,
        y: np.ndarray,
    ) -> None:
        self._function, self._held, self._pad, self._shape = shape, data.body(held), data.body(pad), x.shape
        self._points = np.array([x, y, np.ones_like(x)]).reshape(3, -1)

    def __call__(self) -> Fields:
        to_held = self._held.xmat.reshape(3, 3).T
        plane = to_held @ np.column_stack([self._pad.xmat.reshape(3, 3)[:, :2], self._pad.xpos - self._held.xpos])
        points = (plane.astype(np.float32) @ self._points).reshape(3, *self._shape)
        return self._function(points.transpose(1, 2, 0))  # each coordinate stays contiguous
