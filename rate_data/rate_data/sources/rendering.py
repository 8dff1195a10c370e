"""A pad's image, for sources that may lack one."""

import cv2
import numpy as np

from rate_core.observation import Touch
from rate_core.task import Task
from rate_data.episode import Felt
from rate_perception.gelsight import render


def fill_in_touch(image: np.ndarray | None, felt: Felt, task: Task) -> np.ndarray:
    """The recorded `image` as it is, or else one rendered from the depth and whatever shear there is."""
    if image is not None:
        return image
    assert felt.depth is not None
    height, width = felt.depth.shape
    shear = np.zeros((height, width, 2), np.float32) if felt.shear is None else cv2.resize(felt.shear, (width, height))
    return render(Touch(felt.depth, shear), task.rendering)
