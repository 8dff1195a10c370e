"""Publishes fingertips."""

from collections.abc import Mapping

from sensor_msgs.msg import Image

from rate_core import topics
from rate_core.devices import TactileSensor
from rate_core.observation import Touch
from rate_core.ros.convert import array_to_image
from rate_core.ros.node import RateNode
from rate_perception.gelsight import render


class TactileNode(RateNode):
    """Each pad's depth, shear and GelSight-style image."""

    def __init__(self, pads: Mapping[str, TactileSensor]) -> None:
        super().__init__("tactile")
        self._pads = pads
        names = (topics.tactile_depth, topics.tactile_shear, topics.tactile_image)
        self._outputs = {pad: [self.advertise(Image, name(pad)) for name in names] for pad in pads}

    def capture(self, stamp_ns: int) -> dict[str, Touch]:
        """Read every pad, publish what it felt, and return that."""
        felt = {name: pad.read() for name, pad in self._pads.items()}
        for name, touch in felt.items():
            fields = touch.depth, touch.shear, render(touch, self.task.rendering)
            for publisher, pixels in zip(self._outputs[name], fields, strict=True):
                publisher.publish(array_to_image(pixels, stamp_ns, f"{name}_pad"))
        return felt
