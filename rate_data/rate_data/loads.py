"""How far the pads are from the settled grasp at each step. Gripping alone is benign, so it counts as zero."""

import math
from collections.abc import Collection, Mapping

import cv2
import numpy as np

from rate_core.task import Task
from rate_core.touch import coarsen
from rate_data.episode import Episode, Felt

_SETTLE_S = 0.25
_THUMBNAIL = (40, 30)  # fine enough to show markers moving, and coarse enough to average out noise


def episode_load(task: Task, episode: Episode, fields: Collection[str] | None = None) -> np.ndarray:
    """`LoadMeter.load` of a whole episode, by default from all the fields that it has."""
    meter = LoadMeter(task, episode.fields if fields is None else fields)
    for t in range(len(episode)):
        meter.add({} if meter.coarse else episode.observation(t).tactile, episode.touch(t))
    return meter.load(episode.action, episode.state)


class LoadMeter:
    """Give it each step of an episode in turn. It goes by those of depth and shear that are in `fields`.

    Attributes:
        coarse: By field, each step's coarsened readings in metres, (pads, rows, columns) and for shear a last axis.
    """

    def __init__(self, task: Task, fields: Collection[str]) -> None:
        self._task = task
        self.coarse: dict[str, list[np.ndarray]] = {field: [] for field in ("depth", "shear") if field in fields}
        self._thumbnails: list[list[np.ndarray]] = []

    def add(self, images: Mapping[str, np.ndarray], touch: Mapping[str, Felt]) -> None:
        """Take one step's tactile images and fields."""
        for field, rows in self.coarse.items():
            rows.append(np.array([coarsen(getattr(pad, field)) for pad in touch.values()]))
        if not self.coarse:
            self._thumbnails.append(
                [cv2.resize(each, _THUMBNAIL, interpolation=cv2.INTER_AREA) for each in images.values()]
            )

    def load(self, action: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The worst pad's load.

        Returns:
            The largest change of depth and the mean change of shear in millimetres, (T, 2), with zeros for one that is
            lacking. Where both are, the mean change of the image in grey levels, (T, 1).
        """
        gripper = np.hstack([action[:, self._task.gripper_mask], state[:, self._task.gripper_mask]])
        grasp = self._settled_grasp(gripper)
        if not self.coarse:
            images = np.array(self._thumbnails, np.int16).reshape(
                len(state), len(self._task.tactile), 3 * math.prod(_THUMBNAIL)
            )
            return np.abs(images - images[grasp]).mean(axis=2).max(axis=1, initial=0, keepdims=True)
        load = np.zeros((len(state), 2), np.float32)
        if "depth" in self.coarse:
            depth = np.array(self.coarse["depth"])
            load[:, 0] = np.abs(depth - depth[grasp]).max(axis=(1, 2, 3))
        if "shear" in self.coarse:
            shear = np.array(self.coarse["shear"])
            load[:, 1] = np.linalg.norm(shear - shear[grasp], axis=-1).mean(axis=(2, 3)).max(axis=1)
        return 1000 * load

    def _settled_grasp(self, gripper: np.ndarray) -> np.ndarray:
        """For each step, the step whose touch is its zero: the first, or the last at which the gripper was settling."""
        grasp = np.zeros(len(gripper), dtype=int)
        held, settled_at = gripper[0], 0
        for step, position in enumerate(gripper):
            if (np.abs(position - held) > self._task.contact.regrasp).any():
                held, settled_at = position, step + round(_SETTLE_S * self._task.rate_hz)
            grasp[step] = min(step, settled_at)
        return grasp
