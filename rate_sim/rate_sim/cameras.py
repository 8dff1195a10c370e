"""The simulated cameras."""

import math
from collections.abc import Callable

import mujoco
import numpy as np

from rate_core.devices import Picture
from rate_sim.grippers import GRIPPER_BODY
from rate_sim.hardware import Hardware
from rate_sim.noise import PixelNoise

_PIXEL_NOISE = 2.0  # of 255
_EXPOSURE_SPREAD = 0.08
_AIM_SPREAD_RAD = math.radians(0.2)


def add_cameras(spec: mujoco.MjSpec, hardware: Hardware) -> None:
    """Mount every camera; only those of the task are ever drawn."""
    spec.visual.global_.offwidth, spec.visual.global_.offheight = hardware.image_size
    spec.visual.quality.offsamples = hardware.samples
    for name, camera in hardware.cameras.items():
        right, down, _, position = camera.mount.optical_pose()[:3].T
        position[2] += hardware.gripper.length * camera.mount.on_tool
        body = spec.body(GRIPPER_BODY if camera.mount.on_tool else "world")
        body.add_camera(name=name, pos=position, xyaxes=[*right, *-down], fovy=camera.field_of_view)


class SimulatedCamera:
    """The `Camera` device."""

    def __init__(self, name: str, renderer: mujoco.Renderer, data: mujoco.MjData, clock: Callable[[], int]) -> None:
        self._clock, self._renderer, self._data, self._camera = clock, renderer, data, renderer.model.camera(name)
        width, height = renderer.width, renderer.height
        focal = height / 2 / math.tan(math.radians(self._camera.fovy[0]) / 2)
        self._intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    def reset(self, rng: np.random.Generator) -> None:
        """Begin an episode."""

    def read(self) -> tuple[int, Picture]:
        self._renderer.update_scene(self._data, self._camera.id)
        return self._clock(), Picture(self._expose(self._renderer.render()), self._intrinsics)

    def skip(self) -> None:
        """Let a frame pass undrawn. Later ones are as if it had been read."""

    def close(self) -> None:
        """The cell owns the renderer."""

    def _expose(self, image: np.ndarray) -> np.ndarray:
        return image


class NoisyCamera(SimulatedCamera):
    """One with pixel noise, automatic exposure, and play in its mount.

    Attributes:
        frame: The last that was read.
    """

    def __init__(self, name: str, renderer: mujoco.Renderer, data: mujoco.MjData, clock: Callable[[], int]) -> None:
        super().__init__(name, renderer, data, clock)
        self._nominal_aim = self._camera.quat.copy()
        self._noise = PixelNoise((renderer.height, renderer.width, 3), _PIXEL_NOISE, np.int8)

    def reset(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._exposure = 1 + rng.uniform(-_EXPOSURE_SPREAD, _EXPOSURE_SPREAD)
        self._camera.quat[:] = self._nominal_aim
        mujoco.mju_quatIntegrate(self._camera.quat, rng.normal(0, _AIM_SPREAD_RAD, 3), 1.0)

    def skip(self) -> None:
        self._noise.draw(self._rng)

    def _expose(self, image: np.ndarray) -> np.ndarray:
        self.frame = self._noise.add_to(image, self._rng, self._exposure)
        return self.frame.pixels()
