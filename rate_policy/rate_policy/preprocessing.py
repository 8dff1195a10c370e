"""An observation to the network's input. Training and the controller both use this."""

from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np

from rate_core import Observation, RateError
from rate_core.task import Task
from rate_policy.config import NetworkConfig
from rate_policy.folder import Manifest

ImageSizes = dict[str, tuple[int, int]]  # by sensor, the width and height in pixels
_ASPECT_TOLERANCE = 0.03


def policy_inputs(
    observation: Observation, manifest: Manifest, cameras: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """`preprocess`, of the sensors that a saved policy reads."""
    return preprocess(observation, manifest.task, manifest.network, touch=manifest.parts.touch, cameras=cameras)


def preprocess(
    observation: Observation, task: Task, config: NetworkConfig, *, touch: bool, cameras: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """`cameras` and, with `touch`, `tactile` as uint8 (sensors, size, size, 3); `state` as float32 (joints,).

    Given `cameras`, only those are read, and the others' images are black.
    """
    state = np.asarray(observation.state, dtype=np.float32)
    if state.shape != (len(task.joints),) or not np.isfinite(state).all():
        raise RateError(f"The observation's state is {state}.", f"Give one finite number each for {task.joints}.")
    inputs = {"cameras": _stack(observation.cameras, task.cameras, config.vision.size, cameras), "state": state}
    if touch:
        inputs["tactile"] = _stack(observation.tactile, task.tactile, config.tactile.size)
    return inputs


def image_sizes(observation: Observation) -> ImageSizes:
    """Each image's size, under `cameras.NAME` or `tactile.NAME`."""
    groups = {"cameras": observation.cameras, "tactile": observation.tactile}
    return {
        f"{kind}.{name}": (np.shape(image)[1], np.shape(image)[0])
        for kind, images in groups.items()
        for name, image in images.items()
    }


def aspect_mismatch(sizes: ImageSizes, expected: ImageSizes) -> str | None:
    """The first image whose proportions differ, in words. Squeezed into the same square, it would show another view."""
    for name, (width, height) in sizes.items():
        if name in expected and abs(width * expected[name][1] / (height * expected[name][0]) - 1) > _ASPECT_TOLERANCE:
            return "{} is {}x{}, which does not have the proportions of {}x{}".format(
                name, *sizes[name], *expected[name]
            )
    return None


def check_aspects(observation: Observation, trained_on: ImageSizes) -> None:
    """Raise `RateError` unless the images have the proportions of those that a policy was trained on."""
    if mismatch := aspect_mismatch(image_sizes(observation), trained_on):
        raise RateError(
            f"The image {mismatch}, on which the policy was trained.",
            'Set that sensor to the proportions that it had. If this is meant, set "image_sizes": {} in policy.json.',
        )


def _stack(
    images: Mapping[str, np.ndarray], names: Sequence[str], size: int, only: Collection[str] | None = None
) -> np.ndarray:
    stacked = np.zeros((len(names), size, size, 3), np.uint8)
    for name, resized in zip(names, stacked, strict=True):
        if only is not None and name not in only:
            continue
        if name not in images:
            raise RateError(f"The observation has no '{name}' image.", f"Give images for {', '.join(names)}.")
        image = np.asarray(images[name])
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise RateError(
                f"The '{name}' image is {image.dtype} {image.shape}.", "Give RGB uint8, (height, width, 3)."
            )
        cv2.resize(image, (size, size), resized, interpolation=cv2.INTER_AREA)
    return stacked
