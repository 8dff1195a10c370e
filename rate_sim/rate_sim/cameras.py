"""The head and wrist cameras."""

import math
from collections.abc import Callable

import cv2
import mujoco
import numpy as np

from rate_core.devices import Picture
from rate_sim.arm import GRIPPER_BODY
from rate_sim.noise import PixelNoise

WIDTH, HEIGHT = 160, 120
# For each camera: its body, where it sits and what it looks at in that body's frame, which way is up, and its
# vertical field of view in degrees (a D435 and a D405).
MOUNTS = {
    "head": ("world", (0.72, 0.16, 0.22), (0.45, 0.0, 0.085), (0, 0, 1), 42.0),
    "wrist": (GRIPPER_BODY, (0.06, 0.0, 0.115), (0.0, 0.0, 0.205), (0, 0, -1), 58.0),
}
_PIXEL_NOISE = 2.0  # of 255
_EXPOSURE_SPREAD = 0.08
_AIM_SPREAD_RAD = math.radians(0.2)


def add_cameras(spec: mujoco.MjSpec) -> None:
    """Mount both cameras."""
    spec.visual.global_.offwidth, spec.visual.global_.offheight = WIDTH, HEIGHT
    for name, (body, position, target, up, field_of_view) in MOUNTS.items():
        back = np.subtract(position, target)
        right = np.cross(up, back)
        spec.body(body).add_camera(name=name, pos=position, xyaxes=[*right, *np.cross(back, right)], fovy=field_of_view)


class SimulatedCamera:
    """The `Camera` device."""

    def __init__(self, name: str, renderer: mujoco.Renderer, data: mujoco.MjData, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._renderer = renderer
        self._data = data
        self._camera = renderer.model.camera(name)
        self._nominal_aim = self._camera.quat.copy()
        self._noise = PixelNoise((HEIGHT, WIDTH, 3), _PIXEL_NOISE, np.int16)
        focal = HEIGHT / 2 / math.tan(math.radians(self._camera.fovy[0]) / 2)
        self._intrinsics = np.array([[focal, 0, (WIDTH - 1) / 2], [0, focal, (HEIGHT - 1) / 2], [0, 0, 1]])

    def reset(self, rng: np.random.Generator) -> None:
        """Draw this episode's exposure and the play in the mount."""
        self._rng = rng
        self._exposure = 1 + rng.uniform(-_EXPOSURE_SPREAD, _EXPOSURE_SPREAD)
        self._camera.quat[:] = self._nominal_aim
        mujoco.mju_quatIntegrate(self._camera.quat, rng.normal(0, _AIM_SPREAD_RAD, 3), 1.0)

    def read(self) -> tuple[int, Picture]:
        self._renderer.update_scene(self._data, self._camera.id)
        noise = self._noise.frame(self._rng)
        pixels = cv2.addWeighted(self._renderer.render(), self._exposure, noise, 1.0, 0.0, dtype=cv2.CV_8U)
        return self._clock(), Picture(pixels, self._intrinsics)

    def close(self) -> None:
        """The cell owns the renderer."""
