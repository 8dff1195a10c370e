"""The simulated cameras."""

import math
from collections.abc import Callable

import mujoco
import numpy as np

from rate_core.devices import Picture
from rate_core.robot.appearance import CAMERA_MOUNTS
from rate_sim.arm import GRIPPER_BODY, GRIPPER_LENGTH
from rate_sim.noise import PixelNoise

WIDTH, HEIGHT = 160, 120
_FIELDS_OF_VIEW = {"head": 42.0, "wrist": 58.0, "side": 42.0}  # vertical, in degrees: D435s and a D405
_PIXEL_NOISE = 2.0  # of 255
_EXPOSURE_SPREAD = 0.08
_AIM_SPREAD_RAD = math.radians(0.2)


def add_cameras(spec: mujoco.MjSpec) -> None:
    """Mount every camera; only those of the task are ever drawn."""
    spec.visual.global_.offwidth, spec.visual.global_.offheight = WIDTH, HEIGHT
    for name, mount in CAMERA_MOUNTS.items():
        body, (right, down, _, position) = (
            spec.body(GRIPPER_BODY if mount.on_tool else "world"),
            mount.optical_pose()[:3].T,
        )
        position[2] += GRIPPER_LENGTH * mount.on_tool
        body.add_camera(name=name, pos=position, xyaxes=[*right, *-down], fovy=_FIELDS_OF_VIEW[name])


class SimulatedCamera:
    """The `Camera` device.

    Attributes:
        frame: The last that was read.
    """

    def __init__(self, name: str, renderer: mujoco.Renderer, data: mujoco.MjData, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._renderer = renderer
        self._data = data
        self._camera = renderer.model.camera(name)
        self._nominal_aim = self._camera.quat.copy()
        self._noise = PixelNoise((HEIGHT, WIDTH, 3), _PIXEL_NOISE, np.int8)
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
        self.frame = self._noise.add_to(self._renderer.render(), self._rng, self._exposure)
        return self._clock(), Picture(self.frame.pixels(), self._intrinsics)

    def skip(self) -> None:
        """Let a frame pass undrawn. Later ones are as if it had been read."""
        self._noise.draw(self._rng)

    def close(self) -> None:
        """The cell owns the renderer."""
