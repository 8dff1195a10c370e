"""docs/hardware.md from the first rig file to episodes with each Daimon SDK, and to a running policy with one."""

import sys

import pytest
import yaml

from rate_data import load_episode
from support.commands import RATE, InTerminal, rate, rate_json, stack
from support.demonstration import demonstrate
from support.emulator import Emulator
from support.hardware import FakeDaimon
from support.robots import XARM7
from support.running_rig import RunningRig, stretch_deadlines
from support.samples import TINY


def height(emulator):
    return XARM7.tool_pose(emulator.joints)[2, 3]


def write_and_check_rig(path, sdk, emulator, recordings):
    rate("doctor", "--write-rig", path, "--daimon-python", sys.executable, "--daimon-sdk", sdk)
    by_hand = {"cameras": recordings, "arm": {"port": emulator.port}}  # what a real rig would not need
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | by_hand))
    findings = rate_json("doctor", "--rig", path, "--robot-ip", "127.0.0.1")["findings"]
    assert {finding["check"] for finding in findings} >= {"arm", "head camera", "left fingertip", "right fingertip"}


@pytest.mark.parametrize(("generation", "letter"), [("first", "S"), ("second", "X")], ids=["sdk 0.1", "sdk 1.2"])
def test_a_new_rig_records_trains_and_runs_its_policy(
    task, recordings, probe, tmp_path, monkeypatch, generation, letter
):
    stretch_deadlines(monkeypatch)
    monkeypatch.setenv("FAKE_DAIMON", str(tmp_path / "pads"))
    pads = [FakeDaimon(tmp_path / "pads", f"{letter}00{number}", generation, shape=(48, 64)) for number in (1, 2)]
    rig_file, bags, data = tmp_path / "rig.yaml", tmp_path / "bags", tmp_path / "data"
    on_rig = "robot_ip:=127.0.0.1", f"rig:={rig_file}"
    with Emulator(task.home) as emulator:
        write_and_check_rig(rig_file, pads[0].settings.sdk, emulator, recordings)
        assert (emulator.writes, pads[0].events("zero")) == ([], [])

        with InTerminal(*RATE, "run", "usb_insertion", *on_rig, "teleop:=keyboard", f"record:={bags}") as running:
            demonstrate(RunningRig(running, emulator, probe), lambda: height(emulator))
            assert "BAD" not in running.output
        rate("import", "usb_insertion", bags, "--out", data)
        episodes = [load_episode(path) for path in data.glob("*.hdf5")]
        assert [episode.simulated for episode in episodes] == [False, False]
        assert episodes[0].observation(0).cameras["head"][0, 0, 0] > 250
        if generation == "first":  # from here on, the SDKs' workers feed the policy as they fed the recorder
            return

        small = "--steps=3", *(f"--set={setting}" for setting in TINY)
        policy = rate_json("train", "usb_insertion", data, "--out", tmp_path / "run", *small)["policy"]
        with stack(*on_rig, f"policy:={policy}") as running:
            rig, goal = RunningRig(running, emulator, probe), height(emulator) + 0.005
            rig.wait_until_startable()
            rig.wait_for("policy", "ready")
            rig.run_until(lambda: rig.ask("/rate/start"), "policy", lambda: height(emulator) > goal)
        rig.assert_at_rest()
