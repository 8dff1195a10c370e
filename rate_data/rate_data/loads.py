"""How far the pads are from the settled grasp at each step. Gripping alone is benign, so it counts as zero."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from rate_core.grasp import GraspLoad
from rate_core.observation import Touch
from rate_core.task import Task
from rate_core.touch import coarsen
from rate_data.episode import Episode

_THUMBNAIL = (40, 30)  # fine enough to show markers moving, and coarse enough to average out noise
# An object that has turned in the grip leaves the depth changed long after a jam, and a slip shows as a moving imprint.
_ONLY_FIELD = {"jam": "shear", "slip": "depth"}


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

    def add(self, images: Mapping[str, np.ndarray], touch: Mapping[str, Touch]) -> None:
        """Take one step's tactile images and fields."""
        for field, rows in self.coarse.items():
            rows.append(np.array([coarsen(getattr(pad, field)) for pad in touch.values()]))
        if not self.coarse:
            self._thumbnails.append(
                [
                    cv2.resize(each, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.int16)
                    for each in images.values()
                ]
            )

    def load(self, action: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The worst pad's load.

        Returns:
            The largest change of depth and the mean change of shear in millimetres, (T, 2), with zeros for one that is
            lacking. Where both are, the mean change of the image in grey levels, (T, 1).
            The task's `contact.alert` may leave one of the two out, and for `slip` changes are since the last step.
        """
        gripper = np.hstack([action[:, self._task.gripper_mask], state[:, self._task.gripper_mask]])
        grasp, pads = GraspLoad(self._task.contact.regrasp), self._task.tactile
        load = np.zeros((len(state), 2 if self.coarse else 1), np.float32)
        alert = self._task.contact.alert
        thumbnails: Mapping[str, Sequence[Any]] = {"image": self._thumbnails}
        streams = self.coarse or thumbnails
        if len(streams) > 1 and alert in _ONLY_FIELD:
            streams = {_ONLY_FIELD[alert]: streams[_ONLY_FIELD[alert]]}
        for step, grip in enumerate(gripper if pads else ()):
            grasp.update_gripper(time_ns := step * self._task.period_ns, grip)
            for field, rows in streams.items():
                readings = [(pad, field, coarse) for pad, coarse in zip(pads, rows[step], strict=True)]
                load[step, int(field == "shear")] = max(grasp.measure(time_ns, *each) for each in readings)
                for each in readings if alert == "slip" else ():
                    grasp.zero(*each)
        return load
