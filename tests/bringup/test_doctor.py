import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from rate_bringup.doctor import machine
from rate_bringup.doctor.devices import check_devices
from rate_bringup.doctor.first_rig import write_first_rig
from rate_bringup.doctor.graph import Stream, judge
from rate_bringup.doctor.press import check_press, infer_settings
from rate_core import RateError
from rate_core.observation import Touch
from rate_core.rig import Limits, Rig, load_rig
from rate_core.ros.convert import header
from rate_core.sensor_settings import DaimonSettings
from rate_perception.daimon import calibrate
from support.commands import RATE, rate, wait_until

MS = 1_000_000


def stream(period_ms=33, age_ms=20, **fields):
    heard = {"published": True, "stamps_ns": [period_ms * MS * n for n in range(30)], "ages_ns": [age_ms * MS]}
    return Stream("/topic", **heard | fields)


@pytest.mark.parametrize(
    ("heard", "status", "detail"),
    [
        (stream(), "ok", "30 Hz, 20 ms old, reliable"),
        (stream(published=False), "failed", "nothing publishes"),
        (stream(stamps_ns=[5, 5]), "failed", "no new messages"),
        (stream(period_ms=100), "failed", "the task needs 20 Hz"),
        (stream(stamps_ns=[*range(100), 300 * MS]), "failed", "gaps of up to 300 ms"),
        (stream(age_ms=2000), "failed", "2.00 s behind"),
        (stream(age_ms=-500), "failed", "0.50 s ahead"),
        (stream(best_effort=True, size=921_600), "warning", "best effort"),
    ],
)
def test_each_fault_of_a_topic_is_found_and_has_a_cure(heard, status, detail):
    finding = judge(heard, 20, simulated=False)
    assert (finding.status, bool(finding.cure)) == (status, status != "ok")
    assert detail in finding.detail


def test_it_hears_a_best_effort_driver_on_a_wrong_clock_and_names_the_missing_topics(probe):
    publisher = probe.publisher(JointState, "/joint_states", qos_profile_sensor_data)
    probe.node.create_timer(
        0.02, lambda: publisher.publish(JointState(header=header(probe.node.get_clock().now().nanoseconds - 10**12)))
    )

    def findings():
        result = subprocess.run([*RATE, "doctor", "--json"], capture_output=True, text=True)
        found = {finding["check"]: finding["detail"] for finding in json.loads(result.stdout)["findings"]}
        return "s behind" in found.get("/joint_states", "") and (result.returncode, found["/tactile/left/depth"])

    assert wait_until(findings) == (1, "nothing publishes it")


def gestures():
    """The three gestures as a rightly set sensor reads them, in millimetres."""
    depth = np.zeros((24, 32), np.float32)
    depth[16:, 24:] = 0.8
    return [(depth, np.full((24, 32, 2), drag, np.float32)) for drag in ((0, 0), (0.02, 0.3), (0.3, -0.03))]


@given(*[st.sampled_from([1, -1])] * 6)
def test_the_press_undoes_any_mounting_and_any_signs(rows, columns, order, depth_sign, first_sign, second_sign):
    settings = DaimonSettings(serial="1", python="python")
    signs = np.float32([first_sign, second_sign])
    raw = [
        (depth_sign * depth[::rows, ::columns], shear[::rows, ::columns, ::order] * signs)
        for depth, shear in gestures()
    ]
    found = settings.model_copy(update=infer_settings(*(calibrate(*frame, settings) for frame in raw), settings))
    for frame, (depth, shear) in zip(raw, gestures(), strict=True):
        touch = calibrate(*frame, found)
        np.testing.assert_allclose(1000 * np.dstack([touch.depth, touch.shear]), np.dstack([depth, shear]), atol=1e-6)


def test_the_press_notices_a_wrong_scale():
    with pytest.raises(RateError, match="read 800 mm"):
        infer_settings(*(Touch(*frame) for frame in gestures()), DaimonSettings(serial="1", python="python"))


def test_the_guided_press_gives_the_lines_for_the_rig_file(daimons):
    fake, hand = daimons["right"], iter([{}, {"depth": -0.7}, {"shear": (0, -0.2)}, {"shear": (-0.2, 0)}])
    finding = check_press("right", fake.settings, lambda _: fake.set(**next(hand)), Limits())
    assert finding.cure.endswith("set `depth_scale: -1.0`, `flip_x: true`, `flip_y: true`.")


@pytest.mark.parametrize(
    ("depth", "shear", "limits", "said"),
    [
        (1.5, 0.75, Limits(), "the guard trips near 10 N of press or 10 N of drag"),
        (0.141, 0.75, Limits(), "lower `limits.depth_mm` to 0.28 or less"),
        (0.141, 0.75, Limits(depth_mm=0.28), "the guard trips near 20 N of press"),
        (1.5, 0.1, Limits(), "lower `limits.shear_mm` to 0.4 or less"),
    ],
)
def test_the_press_catches_a_pad_that_could_not_trip_its_guard(daimons, depth, shear, limits, said):
    fake, hand = daimons["right"], iter([{}, {"depth": depth}, {"shear": (0, -shear)}, {"shear": (-shear, 0)}])
    settings = fake.settings.model_copy(update={"flip_x": True, "flip_y": True})
    finding = check_press("right", settings, lambda _: fake.set(**next(hand)), limits)
    assert said in str(finding) and finding.status == ("ok" if "trips near" in said else "failed")


def test_a_pad_on_the_cpu_is_a_warning(task, daimons, monkeypatch):
    rig = Rig(version=1, tactile={"right": daimons["right"].settings})
    assert next(check_devices(task, rig, None)).status == "ok"
    monkeypatch.setenv("FAKE_DAIMON_GPUS", "0")
    assert "warning right fingertip: serial X26040002, SDK 1.2 on cpu" in str(next(check_devices(task, rig, None)))


def test_a_gpu_that_torch_cannot_use_is_a_warning(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("rate_policy.gpu.has_driver", lambda: True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    (finding,) = (finding for finding in machine.check_machine() if finding.check == "GPU")
    assert finding.status == "warning" and "cannot use it" in finding.detail


def test_a_first_rig_file_loads_and_is_never_overwritten(task, daimons, tmp_path):
    path, sdk = tmp_path / "rig.yaml", daimons["right"].settings.sdk
    words = "doctor", "--write-rig", path, "--daimon-python", sys.executable, "--daimon-sdk", sdk
    assert "SDK 1.2 rejects S2508080001" in rate(*words).stdout
    assert load_rig(path, task).tactile == {"left": daimons["right"].settings}
    assert "already exists" in rate(*words, expect=2).stderr


def test_a_d405_is_taken_for_the_wrist_camera(task, tmp_path):
    cameras = {"0123": {"name": "Intel RealSense D405"}, "9": {"name": "Intel RealSense D435"}}
    assert [finding.status for finding in write_first_rig(tmp_path / "rig.yaml", cameras, None, None, None)] == [
        "ok",
        "warning",
    ]
    (tmp_path / "rig.yaml").write_text((tmp_path / "rig.yaml").read_text().replace("'", ""))  # as typed by hand
    rig = load_rig(tmp_path / "rig.yaml", task)
    assert (rig.cameras["wrist"].serial, rig.cameras["head"].serial) == ("0123", "9")
