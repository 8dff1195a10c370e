"""A pad's image, for sources that lack one or drew it with other settings, and the shear that its markers show."""

from dataclasses import replace

import cv2
import numpy as np

from rate_core.devices import DeviceError
from rate_core.observation import Touch
from rate_core.task import Task
from rate_perception.gelsight import render
from rate_perception.marker_tracking import MarkerTracker

# Under any settings, our renderer's bare gel fills this share of an image to within this many grey levels.
_GEL_SHARE, _SAME_LEVELS = 0.3, 2
_ROUNDING_LEVELS = 10  # what whole micrometres can change at a marker's edge


class PadImages:
    """One episode's tactile images. A camera's are kept, and our own renderings are made to match the task."""

    def __init__(self, task: Task) -> None:
        self._settings, self._has_markers = task.rendering, task.pads == "markers"
        self._trackers: dict[str, MarkerTracker] = {}
        self._rendered: dict[str, bool] = {}  # by pad, whether its recorded images come from our renderer
        self._redrawn = False

    @property
    def notes(self) -> list[str]:
        """What the user should know of the images so far."""
        return ["its pads were drawn with other `rendering` settings, and are drawn anew"] * self._redrawn

    def image(self, pad: str, recorded: np.ndarray | None, reading: Touch, *, simultaneous: bool = True) -> np.ndarray:
        """The image for a step. `simultaneous` says that `recorded` and `reading` are of the same reading."""
        if recorded is None:
            return self._render(reading)
        if reading.depth is None or reading.shear is None or recorded.shape[:2] != reading.depth.shape:
            return recorded
        if not self._rendered.get(pad, True) or not (simultaneous or self._redrawn):
            return recorded
        drawn = self._render(reading)
        difference = cv2.absdiff(drawn, recorded)
        if pad not in self._rendered:
            self._rendered[pad] = bool((difference.max(axis=2) <= _SAME_LEVELS).mean() > _GEL_SHARE)
        if not self._rendered[pad] or difference.max() <= _SAME_LEVELS:
            return recorded
        self._redrawn |= bool(difference.max() > _ROUNDING_LEVELS)
        return drawn

    def with_shear(self, pad: str, image: np.ndarray, reading: Touch) -> Touch:
        """`reading`, with its markers' travel since the first image if it lacks shear. Raise `ValueError` if lost."""
        if not self._has_markers or reading.shear is not None:
            return reading
        try:
            if pad not in self._trackers:
                self._trackers[pad] = MarkerTracker(image, self._settings)
            return replace(reading, shear=self._trackers[pad].track(image))
        except DeviceError as error:
            raise ValueError(f"the {pad} pad cannot be tracked: {error}; `pads: plain` needs no markers") from None

    def _render(self, reading: Touch) -> np.ndarray:
        assert reading.depth is not None
        height, width = reading.depth.shape
        still = np.zeros((height, width, 2), np.float32)
        shear = still if reading.shear is None else cv2.resize(reading.shear, (width, height))
        return render(Touch(reading.depth, shear), self._settings)
