"""The newest message on each of some topics, for nodes that only show them."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from rate_core import images
from rate_core.ros.node import RateNode

_SILENCE_S = 2.0  # after this a stream is shown as missing, and not frozen


class Newest:
    """One thread may keep values while others ask for them."""

    def __init__(self) -> None:
        self._values: dict[str, tuple[float, Any]] = {}

    def follow_images(self, node: RateNode, topic: str, *, when: Callable[[], bool] | None = None) -> None:
        """Keep an image topic's frames, in either form. Few are ever drawn, so they stay serialised."""
        node.listen(Image, topic, partial(self.keep, topic), depth=1, raw=True, when=when)
        node.listen_compressed(topic, partial(self.keep, topic), depth=1, when=when)

    def keep(self, topic: str, value: Any) -> None:
        self._values[topic] = time.monotonic(), value

    def get(self, topic: str) -> Any:
        """`None` if the topic is silent."""
        heard, value = self._values.get(topic, (-math.inf, None))
        return value if time.monotonic() - heard < _SILENCE_S else None


def to_message(frame: Any) -> Any:
    """What `follow_images` has kept, as a message."""
    return deserialize_message(frame, Image) if type(frame) is bytes else frame


def to_pixels(frame: Any, accepted: images.Encodings = images.COLOUR) -> np.ndarray | None:
    """What `follow_images` has kept, as an array; `None` for no frame, or one that makes no sense."""
    with suppress(ValueError):
        return None if frame is None else images.image_to_array(to_message(frame), accepted)
    return None
