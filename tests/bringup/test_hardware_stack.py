"""`rate run` on a whole rig: the emulated controller, fake Daimon workers and replayed cameras.

A stop that a test did not ask for fails it. Deadlines are stretched, so that a slow machine causes none.
"""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sensor_msgs.msg import JointState, Joy

from rate_bringup.catalogue import find_task
from support.commands import Running, alive, rate, stack
from support.emulator import Emulator
from support.hardware import FakeDaimon, write_rig
from support.robots import XARM7
from support.running_rig import RunningRig, stretch_deadlines, use_real_deadlines
from support.samples import random_policy


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    stretch_deadlines(monkeypatch)


@pytest.fixture(scope="module")
def policy(task, tmp_path_factory):
    """One that turns joint 1 slowly and keeps the gripper open, as if trained on a real rig."""
    folder = tmp_path_factory.mktemp("turning") / "policy"
    random_policy(folder, task, simulated=False, velocity=0.1)
    return folder


@pytest.fixture
def emulator(task):
    with Emulator(task.home) as running:
        yield running


@pytest.fixture
def rig_file(tmp_path, emulator, recordings, daimons):
    return write_rig(tmp_path / "rig.yaml", emulator, recordings, daimons)


@pytest.fixture
def rig(tmp_path, emulator, rig_file, policy, probe, request):
    """With the parameter `whole`, the monitor and the recorder run too."""
    extras = ("nodes:=all", f"record:={tmp_path}/bags") if getattr(request, "param", "") == "whole" else ()
    with stack("robot_ip:=127.0.0.1", f"rig:={rig_file}", f"policy:={policy}", *extras) as running:
        rig = RunningRig(running, emulator, probe)
        rig.wait_until_startable()
        yield rig


@pytest.mark.parametrize("rig", ["whole"], indirect=True)
def test_a_policy_drives_the_whole_rig_smoothly_and_only_after_start(rig, rig_file, daimons, tmp_path):
    for node, text in (("camera", "streaming"), ("tactile", "streaming"), ("policy", "ready"), ("recorder", "ready")):
        rig.wait_for(node, text)
    assert rig.emulator.writes == []
    assert "Another arm node" in rate("run", "usb_insertion", expect=2).stderr

    rig.move(0.1)
    assert len(rig.emulator.targets) > 50
    children = [*rig.running.children().values(), *(pid for fake in daimons.values() for pid in fake.events("zero"))]
    assert rig.running.stop() == 0
    rig.assert_at_rest()
    assert rig.emulator.gripper_targets == []
    assert not any(map(alive, children))
    assert "Traceback" not in rig.running.output


def test_a_gamepad_jogs_the_real_arm_only_once_started_and_within_its_limits(emulator, rig_file, probe):
    joy, height = probe.publisher(Joy, "/joy"), XARM7.tool_pose(emulator.joints)[2, 3]

    def push(*buttons):
        joy.publish(Joy(axes=[0.0, 0.0, 1.0, 0.0, 0.5], buttons=[int(index in buttons) for index in range(8)]))
        return True

    def lifted():
        return push(4) and XARM7.tool_pose(emulator.joints)[2, 3] > height + 0.02

    def start():
        rig.ask("/rate/teleop/start")
        rig.wait_for("arm", "teleop")
        push()  # the dead-man is pressed anew

    with stack("robot_ip:=127.0.0.1", f"rig:={rig_file}", "nodes:=arm,tactile", "teleop:=gamepad") as running:
        rig = RunningRig(running, emulator, probe)
        running.wait_for(lambda: push(4) and "The arm is idle" in running.output)
        rig.wait_until_startable()
        assert emulator.writes == []
        rig.run_until(start, "teleop", lifted)
        assert running.stop() == 0
    rig.assert_at_rest()
    assert abs(XARM7.tool_pose(emulator.joints)[0, 3] - 0.45) < 5e-3 and emulator.gripper_targets == []


@pytest.mark.parametrize(("victim", "number"), [("policy_node", signal.SIGKILL), ("arm_node", signal.SIGTERM)])
def test_the_arm_comes_to_rest_when_a_node_is_killed(rig, victim, number):
    rig.move()
    os.kill(rig.running.child(victim), number)
    assert rig.running.wait() == 1
    rig.assert_at_rest()


def test_the_arm_stops_by_itself_when_the_policy_hangs_or_a_camera_goes_silent(rig):
    for victim in ("policy_node", "camera_node"):
        rig.move()
        with rig.running.hanging(victim):
            rig.assert_at_rest()
            if victim == "camera_node":
                rig.wait_for("policy", "no fresh message on /head_camera")
        rig.wait_for("arm", "idle: the commands lapsed")


def test_an_unplugged_fingertip_stops_the_arm_and_is_zeroed_again_only_on_request(rig, daimons):
    rig.move()
    daimons["right"].set(status=2)
    rig.wait_for("tactile", "right: fingertip X26040002 failed")
    rig.assert_at_rest()
    zeroes = len(daimons["right"].events("zero"))
    daimons["right"].set(status=0)
    rig.wait_for("arm", "")
    rig.ask("/rate/reset")
    rig.wait_for("tactile", "call /rate/zero")
    assert "right pad's depth is stale" in rig.probe.call("/rate/start").message
    assert len(daimons["right"].events("zero")) == zeroes
    rig.ask("/rate/zero")
    rig.wait_until_startable()
    rig.move()
    assert len(daimons["right"].events("zero")) > zeroes


def test_a_rig_launched_in_a_grasp_is_zeroed_only_after_the_gripper_is_opened(emulator, rig_file, daimons, probe):
    emulator.gripper = 300.0
    with stack("robot_ip:=127.0.0.1", f"rig:={rig_file}", "nodes:=arm,tactile") as running:
        rig = RunningRig(running, emulator, probe)
        rig.wait_for("tactile", "left: fingertip S2508080001 waits for the gripper")
        assert not probe.call("/rate/zero").success
        assert not daimons["left"].events("zero")
        rig.ask("/rate/open")
        rig.wait_for("tactile", "streaming")


def test_a_rig_with_a_slow_pad_refuses_to_start_and_says_why(rig_file, daimons, emulator, monkeypatch):
    use_real_deadlines(monkeypatch)
    monkeypatch.setenv("FAKE_DAIMON_GPUS", "0")
    pads = {"left": FakeDaimon(rig_file.with_name("daimons"), "X001", "second"), "right": daimons["right"]}
    for pad in pads.values():
        pad.set(compute_s=0.074)  # no machine can make this quick enough
    write_rig(rig_file, emulator, {}, pads)
    said = rate(
        "run", "usb_insertion", "robot_ip:=127.0.0.1", f"rig:={rig_file}", "nodes:=arm,tactile", expect=2
    ).stderr
    assert "is too slow on cpu" in said and "dmrobotics trt build" in said
    assert emulator.writes == []


def test_joint_states_go_on_while_the_arm_is_being_readied(emulator, rig_file, probe):
    states = probe.watch(JointState, "/joint_states")
    emulator.brakes_free.clear()
    with stack("robot_ip:=127.0.0.1", f"rig:={rig_file}", "nodes:=arm") as running, ThreadPoolExecutor(1) as pool:
        opening = pool.submit(probe.call_new_arm, "/rate/open")
        running.wait_for(emulator.enabling.is_set)
        emulator.joints = emulator.joints + 0.01  # only a reading taken from now on can show this
        running.wait_for(lambda: opening.done() or (states and states[-1].position[0] > 0.005))
        emulator.brakes_free.set()
        assert opening.result().success


def test_the_arm_node_alone_needs_no_policy_and_refuses_to_start_without_touch(emulator, probe, tmp_path):
    rig_file = write_rig(tmp_path / "rig.yaml", emulator, {}, {})
    with stack("robot_ip:=127.0.0.1", "nodes:=arm", f"rig:={rig_file}"):
        assert "no usable depth image" in probe.call_new_arm("/rate/start").message
    assert emulator.writes == []


def test_a_policy_from_simulation_is_refused_on_a_real_rig(rig_file, bundled, emulator):
    words = "robot_ip:=127.0.0.1", f"rig:={rig_file}"
    assert "allow_sim_policy:=true" in rate("run", "usb_insertion", *words, expect=2).stderr
    parameters = "-p", f"task:={find_task('usb_insertion')}", "-p", f"policy:={bundled}"
    with Running(sys.executable, "-m", "rate_policy.policy_node", "--ros-args", *parameters) as node:
        assert node.wait() == 2
    with stack(*words, "allow_sim_policy:=true") as running:
        running.wait_for("Connected.")
    assert emulator.writes == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("robot_ip:=127.0.0.1", "--write-rig"),
        ("robot_ip:=xarm nodes:=arm", "not an IP address"),
        ("robot_ip:=127.0.0.1 rig:={rig} policy:=expert", "only in simulation"),
        ("robot_ip:=127.0.0.1 rig:={rig} episodes:=3", "only for the simulated cell"),
        ("robot_ip:=127.0.0.1 rig:={wrong} nodes:=camera", "serial 7, is not connected. Present: "),
        ("robot_ip:=127.0.0.1 rig:={wrong} nodes:=tactile", "X7 is not connected. Present: X26040002"),
    ],
)
def test_a_wrong_rig_exits_2_with_its_cause(rig_file, words, cause):
    wrong = rig_file.with_name("wrong.yaml")
    wrong.write_text(rig_file.read_text().replace("012345", "7").replace("X26040002", "X7"))
    assert cause in rate("run", "usb_insertion", *words.format(rig=rig_file, wrong=wrong).split(), expect=2).stderr


def test_the_doctor_names_a_controller_error(rig_file, emulator):
    emulator.fault(31)
    assert "C31" in rate("doctor", "--rig", rig_file, "--robot-ip", "127.0.0.1", expect=1).stdout
