"""RealSense colour cameras."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rate_core import RateError
from rate_core.devices import DeviceError, Picture
from rate_core.errors import INSTALL_DRIVERS
from rate_core.sensor_settings import RealSenseSettings

_FRAME_TIMEOUT_MS, _FIRST_FRAME_TIMEOUT_MS = 1000, 3000
_RESTARTS_BEFORE_RESET = 2
_PLAUSIBLE_AGE_NS = 1_000_000_000


def library() -> ModuleType:
    """`pyrealsense2`, which only real cameras need."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise RateError(
            f"pyrealsense2 cannot be imported: {error}",
            f"{INSTALL_DRIVERS} It also needs `sudo apt-get install -y libusb-1.0-0`.",
        ) from None
    return pyrealsense2


class CameraBus:
    """The cameras that are plugged in, and the recordings that stand in for some."""

    def __init__(self, cameras: Iterable[RealSenseSettings] = ()) -> None:
        self.context = library().context()
        # The context forgets a recording that nobody holds.
        self.recordings = [self._load(camera.recording) for camera in cameras if camera.recording is not None]

    def present(self) -> dict[str, dict[str, str]]:
        """Each camera's `name` and `usb` version, as far as it tells them, by serial."""
        info = library().camera_info
        fields = {"name": info.name, "usb": info.usb_type_descriptor}
        return {
            device.get_info(info.serial_number): {
                key: device.get_info(field) if device.supports(field) else "" for key, field in fields.items()
            }
            for device in self.context.query_devices()
            if device.supports(info.serial_number)
        }

    def find(self, name: str, serial: str) -> dict[str, str]:
        """What `present` says of a camera, or `RateError` at once. The library would look for 15 s."""
        present = self.present()
        if serial not in present:
            found = ", ".join(f"{other} ({info['name']})" for other, info in present.items()) or "none"
            raise RateError(
                f"The {name} camera, serial {serial}, is not connected. Present: {found}.",
                "Plug it in, or correct the serial in the rig file.",
            )
        return present[serial]

    def _load(self, recording: Path) -> Any:
        try:
            return self.context.load_device(str(recording))
        except RuntimeError as error:
            raise RateError(f"{recording} cannot be played: {error}", "Correct the rig file.") from None


def open_cameras(cameras: Mapping[str, RealSenseSettings]) -> dict[str, "RealSenseCamera"]:
    """Start each camera, or raise `RateError`."""
    bus = CameraBus(cameras.values())
    for name, settings in cameras.items():
        bus.find(name, settings.serial)
    try:
        return {name: RealSenseCamera(bus, settings) for name, settings in cameras.items()}
    except DeviceError as error:
        raise RateError(
            f"Cannot start a camera: {error}.", "Close other programs that use it, and give it a USB 3 port."
        ) from None


class RealSenseCamera:
    """The `Camera` device. A stalled stream is restarted; if that does not help, the camera is reset."""

    def __init__(self, bus: CameraBus, settings: RealSenseSettings) -> None:
        self._rs, self._bus, self._settings = library(), bus, settings
        self._pipeline: Any = None
        self._stalls, self._timeout_ms = 0, _FIRST_FRAME_TIMEOUT_MS
        self._start()

    def read(self) -> tuple[int, Picture]:
        if self._pipeline is None:
            self._start()
        arrived = False
        with suppress(RuntimeError):  # as when it is unplugged
            arrived, frames = self._pipeline.try_wait_for_frames(self._timeout_ms)
        if not arrived:
            self._recover()
            raise DeviceError(f"camera {self._settings.serial} sent no frame, and is being restarted")
        self._stalls, self._timeout_ms = 0, _FRAME_TIMEOUT_MS
        frame = frames.get_color_frame()
        # A copy, since the library stops delivering once 32 of its frames are held.
        return self._stamp(frame), Picture(np.array(frame.get_data()), self._intrinsics, self._distortion)

    def close(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with suppress(RuntimeError):
                self._pause_recording()  # or a start that is still queued would follow the stop
                pipeline.stop()
                self._pause_recording()

    def _pause_recording(self) -> None:
        """This waits for its reading thread, which aborts the process if the device is freed while it works."""
        if self._settings.recording is not None:
            self._device.as_playback().pause()

    def _start(self) -> None:
        rs, settings = self._rs, self._settings
        config, pipeline = rs.config(), rs.pipeline(self._bus.context)
        config.enable_device(settings.serial)
        if settings.recording is not None:
            config.enable_device_from_file(str(settings.recording), repeat_playback=True)
        config.enable_stream(rs.stream.color, settings.width, settings.height, rs.format.rgb8, settings.fps)
        try:
            if settings.serial not in self._bus.present():
                raise DeviceError(f"camera {settings.serial} is not connected")
            if not config.can_resolve(rs.pipeline_wrapper(pipeline)):
                mode = f"{settings.width}x{settings.height} at {settings.fps} Hz"
                raise DeviceError(f"camera {settings.serial} offers no colour stream of {mode}")
            profile = pipeline.start(config)
            self._device = profile.get_device()
            self._set_exposure()
            lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        except RuntimeError as error:
            raise DeviceError(f"camera {settings.serial} failed to start ({error})") from None
        self._intrinsics = np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]])
        self._distortion = tuple(lens.coeffs)
        self._pipeline, self._timeout_ms = pipeline, _FIRST_FRAME_TIMEOUT_MS

    def _set_exposure(self) -> None:
        rs, exposure = self._rs, self._settings.exposure
        options: dict[Any, float] = (
            {rs.option.enable_auto_exposure: 1} if exposure is None else {rs.option.exposure: exposure}
        )
        options[rs.option.auto_exposure_priority] = 0  # or dim light lowers the frame rate
        # A D405 has no RGB sensor: its colour comes from the stereo module.
        for sensor in self._device.query_sensors():
            if any(profile.stream_type() == rs.stream.color for profile in sensor.get_stream_profiles()):
                for option, value in options.items():
                    if sensor.supports(option) and not sensor.is_option_read_only(option):
                        sensor.set_option(option, value)

    def _recover(self) -> None:
        self.close()
        self._stalls += 1
        if self._stalls % (_RESTARTS_BEFORE_RESET + 1) == 0:
            with suppress(RuntimeError):
                self._device.hardware_reset()  # it then leaves the bus for some seconds

    def _stamp(self, frame: Any) -> int:
        """The capture time where the camera gives it on this machine's clock, and otherwise the arrival time."""
        now_ns, captured_ns = time.time_ns(), round(1e6 * frame.get_timestamp())
        on_our_clock = frame.get_frame_timestamp_domain() != self._rs.timestamp_domain.hardware_clock
        return captured_ns if on_our_clock and 0 <= now_ns - captured_ns < _PLAUSIBLE_AGE_NS else now_ns
