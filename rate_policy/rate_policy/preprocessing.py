"""An observation to the network's input. Training and the controller both use this."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rate_core import Observation, RateError
from rate_core.task import Task
from rate_policy.config import NetworkConfig


def preprocess(observation: Observation, task: Task, config: NetworkConfig, *, touch: bool) -> dict[str, np.ndarray]:
    """`cameras` and, with `touch`, `tactile` as uint8 (sensors, size, size, 3); `state` as float32 (joints,)."""
    state = np.asarray(observation.state, dtype=np.float32)
    if state.shape != (len(task.joints),) or not np.isfinite(state).all():
        raise RateError(f"The observation's state is {state}.", f"Give one finite number each for {task.joints}.")
    inputs = {"cameras": _stack(observation.cameras, task.cameras, config.vision.size), "state": state}
    if touch:
        inputs["tactile"] = _stack(observation.tactile, task.tactile, config.tactile.size)
    return inputs


def _stack(images: Mapping[str, np.ndarray], names: Sequence[str], size: int) -> np.ndarray:
    stacked = np.empty((len(names), size, size, 3), np.uint8)
    for name, resized in zip(names, stacked, strict=True):
        if name not in images:
            raise RateError(f"The observation has no '{name}' image.", f"Give images for {', '.join(names)}.")
        image = np.asarray(images[name])
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise RateError(
                f"The '{name}' image is {image.dtype} {image.shape}.", "Give RGB uint8, (height, width, 3)."
            )
        cv2.resize(image, (size, size), resized, interpolation=cv2.INTER_AREA)
    return stacked
