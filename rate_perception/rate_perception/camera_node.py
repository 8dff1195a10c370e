"""Publishes cameras."""

from collections.abc import Mapping

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from rate_core import topics
from rate_core.devices import Camera
from rate_core.ros.convert import array_to_image
from rate_core.ros.node import RateNode


class CameraNode(RateNode):
    """Each camera's image and `camera_info`."""

    def __init__(self, cameras: Mapping[str, Camera]) -> None:
        super().__init__("camera")
        self._cameras = cameras
        self._images = {name: self.advertise(Image, topics.camera_image(name)) for name in cameras}
        self._infos = {name: self.advertise(CameraInfo, topics.camera_info(name)) for name in cameras}

    def capture(self, stamp_ns: int) -> None:
        """Read every camera and publish what it saw."""
        for name, camera in self._cameras.items():
            image = array_to_image(camera.read(), stamp_ns, f"{name}_camera_color_optical_frame")
            self._images[name].publish(image)
            info = CameraInfo(header=image.header, height=image.height, width=image.width, distortion_model="plumb_bob")
            info.d = [0.0] * 5
            info.k, info.r = camera.intrinsics.ravel(), np.eye(3).ravel()
            info.p = (camera.intrinsics @ np.eye(3, 4)).ravel()
            self._infos[name].publish(info)
