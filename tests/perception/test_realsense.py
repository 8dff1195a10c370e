"""The real library, on recordings made with its software device."""

import time
from contextlib import closing
from types import SimpleNamespace

import pyrealsense2 as rs
import pytest

from rate_core import RateError
from rate_core.devices import DeviceError
from rate_core.sensor_settings import RealSenseSettings
from rate_perception import realsense
from support.commands import next_frame


@pytest.fixture
def settings(recordings):
    return {name: RealSenseSettings(**values) for name, values in recordings.items()}


@pytest.fixture
def camera(settings):
    with closing(realsense.open_cameras({"wrist": settings["wrist"]})["wrist"]) as opened:
        yield opened


def test_two_cameras_stream_rgb_with_their_lenses_and_stamps_on_this_clock(settings):
    before_ns = time.time_ns()
    for camera in realsense.open_cameras(settings).values():
        with closing(camera):
            held = [next_frame(camera) for _ in range(40)]  # more than the library lends, or the recording has
        stamp_ns, picture = held[-1]
        assert before_ns < stamp_ns <= time.time_ns()
        assert picture.pixels[..., [0, 2]].reshape(-1, 2).tolist() == [[255, 0]] * 160 * 120
        assert picture.intrinsics.tolist() == [[600, 0, 80], [0, 610, 60], [0, 0, 1]]
        assert len({picture.pixels[0, 0, 1] for _, picture in held}) > 1


@pytest.mark.parametrize(
    ("domain", "age_s", "captured"),
    [
        ("global_time", 0.05, True),
        ("system_time", 0.05, True),
        ("hardware_clock", 0.05, False),
        ("global_time", -2, False),
    ],
)
def test_the_capture_time_is_used_only_where_it_is_on_this_clock(camera, monkeypatch, domain, age_s, captured):
    monkeypatch.setattr(realsense, "time", SimpleNamespace(time_ns=lambda: 10**12))
    stamped = SimpleNamespace(
        get_timestamp=lambda: 1000 * (1000 - age_s),
        get_frame_timestamp_domain=lambda: getattr(rs.timestamp_domain, domain),
    )
    assert camera._stamp(stamped) == (10**12 - 50_000_000 if captured else 10**12)


def test_a_stalled_stream_is_restarted(camera):
    next_frame(camera)
    camera._device.as_playback().pause()
    with pytest.raises(DeviceError, match="being restarted"):
        for _ in range(3):  # frames that had already arrived
            camera.read()
    assert next_frame(camera)[1].pixels.shape == (120, 160, 3)


def test_a_camera_that_starts_but_sends_nothing_is_reset_after_three_tries(camera, monkeypatch):
    resets = []
    monkeypatch.setattr(rs.pipeline, "try_wait_for_frames", lambda *_: (False, None))
    monkeypatch.setattr(rs.device, "hardware_reset", lambda _: resets.append(attempt))
    for attempt in range(1, 8):  # noqa: B007 - the reset notes it
        with pytest.raises(DeviceError):
            camera.read()
    assert resets == [3, 6]


def test_a_recording_is_no_longer_read_once_its_camera_is_closed(camera):
    camera.close()
    assert camera._device.as_playback().current_status() == rs.playback_status.stopped


def test_an_unplugged_camera_is_named_and_comes_back(camera, settings):
    path = str(settings["wrist"].recording)
    camera.close()
    camera._bus.context.unload_device(path)
    with pytest.raises(DeviceError, match="678901 is not connected"):
        camera.read()
    camera._bus.recordings.append(camera._bus.context.load_device(path))
    assert next_frame(camera)[1].pixels.shape == (120, 160, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"serial": "42"}, r"head camera, serial 42, is not connected. Present: .*012345 \(Intel RealSense D435\)"),
        ({"width": 1920}, "no colour stream of 1920x120"),
    ],
)
def test_a_missing_camera_or_mode_is_named(settings, change, cause):
    with pytest.raises(RateError, match=cause):
        realsense.open_cameras({"head": settings["head"].model_copy(update=change)})


def test_exposure_and_a_fixed_frame_rate_go_to_whichever_sensor_has_the_colour_stream(camera):
    def sensor(stream):
        options = {}
        profiles = [SimpleNamespace(stream_type=lambda: stream)]
        calls = {"supports": lambda _: True, "is_option_read_only": lambda _: False, "set_option": options.__setitem__}
        return SimpleNamespace(options=options, get_stream_profiles=lambda: profiles, **calls)

    colour, other = sensor(rs.stream.color), sensor(rs.stream.depth)
    camera.close()
    camera._device = SimpleNamespace(query_sensors=lambda: [colour, other])
    camera._settings = camera._settings.model_copy(update={"exposure": 150})
    camera._set_exposure()
    assert (colour.options, other.options) == ({rs.option.exposure: 150, rs.option.auto_exposure_priority: 0}, {})
