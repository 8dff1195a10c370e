"""The unmodified SDK against the emulator, under the supervisor, on a clock that the test drives."""

import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rate_core import RateError
from rate_core.arm_settings import XArmSettings
from rate_core.devices import DeviceError
from rate_core.rig import Rig
from rate_core.robot.robot_file import robot_model
from rate_robot import xarm_driver, xarm_link
from rate_robot.xarm_driver import XArm
from support.bench import Bench, assert_within_limits
from support.commands import wait_until
from support.emulator import Emulator
from support.robots import XARM7, for_robot

# The rows of the fault table in which the controller takes part run for both arms.
both_arms = pytest.mark.parametrize("task", ["xarm7", "xarm6"], indirect=True)


@pytest.fixture
def task(task, request):
    return for_robot(task, getattr(request, "param", "xarm7"))


@pytest.fixture
def emulator(task):
    with Emulator(task.home, gripper=450, axes=task.robot_model.dof) as running:
        yield running


@pytest.fixture
def connect(task, emulator, monkeypatch):
    arms = []

    def connect(timeout_s=60):
        monkeypatch.setattr(xarm_link, "_TIMEOUT_S", timeout_s)
        monkeypatch.setattr(xarm_link, "_IDLE_TIMEOUT_S", 60)
        arms.append(XArm("127.0.0.1", Rig(version=1, arm=XArmSettings(port=emulator.port)), task.robot_model))
        return Bench(task, arm=arms[-1])

    yield connect
    emulator.bus_free.set()
    emulator.answering.set()
    for arm in arms:
        arm.close()


@pytest.fixture
def bench(connect):
    bench = connect()
    bench.supervisor.start()
    turn(bench, 104)
    return bench


def turn(bench, milliseconds, grip=0.4):
    nudge = 0.02 * np.eye(bench.robot.dof)[0]

    def command():
        if bench.supervisor.measured is not None:
            bench.supervisor.command(bench.to(np.append(bench.supervisor.measured[1][:-1] + nudge, grip)))

    bench.run(milliseconds, command)


@both_arms
def test_connecting_only_reads(connect, emulator, task):
    bench = connect()
    turn(bench, 200)
    np.testing.assert_allclose(bench.supervisor.measured[1], [*task.home[:-1], 0.4], atol=1e-6)
    assert emulator.writes == []
    assert socket.getdefaulttimeout() is None


@both_arms
def test_starting_sets_the_controllers_own_protections_and_streams_from_the_measured_pose(bench, emulator, task):
    assert emulator.settings == {
        "tcp_offset": (0, 0, 172, 0, 0, 0),
        "load": pytest.approx((0.97, 0, 0, 60)),
        "sensitivity": (3,),
        "fence": (710, 190, 510, -510, 610, -10),
        "fence_on": (1,),
    }
    assert (emulator.mode, emulator.writes[0], emulator.gripper_targets) == (1, 12, [])
    assert 1 <= emulator.gripper_registers[0x0303] <= 5000
    assert len(emulator.targets) == 13
    stream = [[*joints, 0] for joints in (task.home[:-1], *(target for _, target in emulator.targets))]
    assert_within_limits(stream, bench.limits, rounding=2e-7, robot=bench.robot)
    assert emulator.joints[0] > task.home[0] + 0.005


@both_arms
def test_an_arm_moved_while_idle_does_not_snap_back(bench, emulator):
    bench.supervisor.stop()
    bench.run(200)
    assert emulator.state == 4
    pushed = emulator.joints = emulator.joints + np.float32(0.2)
    bench.run(8)
    np.testing.assert_array_equal(bench.supervisor.measured[1][:-1], pushed)
    bench.supervisor.start()
    bench.run(104)
    np.testing.assert_array_equal(emulator.targets[-1][1], pushed)


@pytest.mark.parametrize(("code", "words"), [(1, "Emergency Stop"), (24, "Speed"), (31, "Collision"), (35, "Boundary")])
@both_arms
def test_a_controller_error_is_latched_in_words_until_reset(bench, emulator, code, words):
    emulator.fault(code)
    turn(bench, 8)
    assert bench.mode == "fault"
    assert f"C{code}" in bench.supervisor.reason
    assert words in bench.supervisor.reason
    emulator.error, writes = 0, len(emulator.writes)  # someone clears it on the controller
    turn(bench, 400)
    assert (bench.mode, len(emulator.writes), emulator.gripper_targets) == ("fault", writes, [])
    bench.supervisor.reset()
    turn(bench, 104)
    assert (bench.mode, emulator.state) == ("idle", 4)
    bench.supervisor.start()
    turn(bench, 104)
    assert (bench.mode, emulator.state) == ("policy", 1)


@both_arms
def test_reset_is_refused_while_the_emergency_stop_is_down(connect, emulator):
    emulator.fault(1)
    emulator.emergency_stop = True
    bench = connect()
    assert (bench.mode, emulator.writes) == ("fault", [])
    with pytest.raises(ValueError, match="Emergency Stop"):
        bench.supervisor.reset()
    emulator.emergency_stop = False
    bench.supervisor.reset()
    assert (bench.mode, emulator.error) == ("idle", 0)


@pytest.mark.parametrize(("state", "words"), [(3, "paused"), (4, "stopped"), (5, "a setting was changed")])
@both_arms
def test_a_pause_or_stop_from_elsewhere_is_a_fault(bench, emulator, state, words):
    emulator.state = state
    turn(bench, 88)
    assert (bench.mode, emulator.state) == ("fault", 4)
    assert words in bench.supervisor.reason


@both_arms
def test_a_silent_controller_is_a_fault(bench, emulator):
    bench.arm._link._api.set_timeout(0.05)
    emulator.answering.clear()
    turn(bench, 8)
    assert bench.mode == "fault"
    assert "did not answer" in bench.supervisor.reason
    assert bench.supervisor.measured is None


@both_arms
def test_an_unplugged_arm_is_a_fault_and_reset_reconnects(bench, emulator):
    with bench.arm._gripper._bus:  # a request in flight would wait out these tests' long timeout
        emulator.unplug()
        wait_until(lambda: not bench.arm._gripper._link._api.connected)
    wait_until(lambda: not bench.arm._link._api.connected)
    turn(bench, 104)
    assert bench.mode == "fault"
    assert "connection to the arm is lost" in bench.supervisor.reason
    taken = len(emulator.targets)
    bench.supervisor.reset()
    turn(bench, 104)
    assert (bench.mode, len(emulator.targets), emulator.state) == ("idle", taken, 4)
    bench.supervisor.start()
    turn(bench, 104)
    assert len(emulator.targets) == taken + 13


def test_a_blocked_gripper_bus_never_holds_up_the_stream(bench, emulator):
    emulator.bus_free.clear()
    wait_until(lambda: emulator.bus_waiters)
    turn(bench, 400, grip=0.45)
    assert (bench.mode, len(emulator.targets)) == ("policy", 63)
    emulator.bus_free.set()
    wait_until(lambda: emulator.gripper_targets[-1:] == [400])
    sent = len(emulator.gripper_targets)
    wait_until(lambda: bench.arm.read()[-1] == 0.45)
    turn(bench, 400, grip=0.45)
    assert len(emulator.gripper_targets) == sent


@both_arms
def test_a_gripper_fault_stops_the_arm_and_reset_sends_no_old_target(bench, emulator):
    emulator.gripper_registers[0x000F] = 9
    wait_until(lambda: bench.arm._gripper._problem)
    turn(bench, 104, grip=0.5)
    assert "gripper has a fault" in bench.supervisor.reason
    bench.supervisor.reset()
    bench.run(8)
    bench.supervisor.start()
    bench.run(104)
    bench.arm.close()
    assert emulator.gripper_targets == []


def squeeze(bench, emulator):
    """The fingers are stuck at 450, and the target has gone as far ahead of them as it may."""
    emulator.gripper_counts_per_s = 0
    turn(bench, 400, grip=0.5)
    wait_until(lambda: emulator.gripper_targets[-1:] == [420])


def test_a_stop_halts_fingers_that_lag_behind_their_target(bench, emulator):
    squeeze(bench, emulator)
    with bench.arm._gripper._bus:  # they move between two polls
        emulator.gripper = 440.0
        bench.supervisor.stop()
    bench.arm.close()
    assert emulator.gripper_targets[-1] == 440


def test_a_stop_withdraws_an_opening_that_the_fingers_have_not_begun(bench, emulator):
    emulator.gripper_counts_per_s = 0
    turn(bench, 400, grip=0.35)
    wait_until(lambda: emulator.gripper_targets[-1:] == [500])
    bench.supervisor.stop()
    bench.arm.close()
    assert emulator.gripper_targets[-1] == 450


def test_no_stop_or_start_weakens_a_grip_that_has_stalled_on_the_object(bench, emulator):
    squeeze(bench, emulator)
    bench.supervisor.stop()
    bench.run(200)
    bench.supervisor.start()
    turn(bench, 104, grip=0.5)
    bench.arm.close()
    assert emulator.gripper_targets[-1] == min(emulator.gripper_targets) == 420


@both_arms
def test_after_an_overload_the_fingers_close_no_further_even_if_the_object_gives_way(bench, emulator):
    squeeze(bench, emulator)
    bench.depth_mm = 2.0
    turn(bench, 104, grip=0.5)
    wait_until(lambda: emulator.gripper_targets[-1] == 449)
    bench.run(104, lambda: bench.supervisor.teleoperate(bench.to([*emulator.joints, 0.48])))
    bench.arm.close()
    assert emulator.gripper_targets[-1] == 449


@pytest.mark.parametrize("state", [3, 4])
def test_a_pause_or_stop_while_the_arm_is_being_readied_is_not_overridden(connect, emulator, state):
    bench = connect()
    emulator.after_load = state
    with pytest.raises(ValueError, match="the controller has"):
        bench.supervisor.go_home()
    bench.run(104)
    assert (bench.mode, emulator.state, emulator.targets) == ("fault", 4, [])


@pytest.mark.parametrize(("after_load", "readying_s"), [(2, 0), (5, 0.2)])
def test_the_arm_starts_whatever_state_the_payload_leaves_and_however_slowly(connect, emulator, after_load, readying_s):
    emulator.after_load, emulator.readying_s = after_load, readying_s
    bench = connect()
    bench.supervisor.start()
    turn(bench, 104)
    assert (bench.mode, len(emulator.targets), "load" in emulator.settings) == ("policy", 13, True)


@pytest.mark.parametrize("register", [52, 59], ids=["bounds", "switch"])
def test_a_fence_that_does_not_read_back_refuses_the_start(connect, emulator, monkeypatch, register):
    monkeypatch.setattr(xarm_driver, "_POLLS", 3)
    emulator.ignored = {register}
    with pytest.raises(ValueError, match="did not take the fence"):
        connect().supervisor.start()
    assert (emulator.state, emulator.targets) == (4, [])


def test_reduced_mode_is_left_on_and_given_the_new_fence(connect, emulator):
    emulator.settings["reduced"] = (1,)
    connect().supervisor.start()
    assert emulator.settings["reduced"] == (1,) and emulator.writes.index(50) > emulator.writes.index(52)


def test_old_firmware_is_refused(connect, emulator):
    emulator.firmware = "1.8.10"
    with pytest.raises(RateError, match=r"firmware 1\.8\.10, and 1\.9\.0 or later"):
        connect()
    emulator.firmware = "1.9.0"
    connect().supervisor.start()
    assert emulator.state == 2


def test_a_late_answer_is_no_fault_while_the_arm_stands_still(connect, emulator):
    bench = connect(timeout_s=0.01)
    emulator.answering.clear()
    threading.Timer(0.2, emulator.answering.set).start()
    bench.run(104)
    assert bench.mode == "idle"


def test_the_joints_can_be_read_while_the_motors_are_being_enabled(connect, emulator):
    arm = connect().arm
    emulator.brakes_free.clear()
    with ThreadPoolExecutor(1) as pool:
        engaging = pool.submit(arm.engage)
        wait_until(emulator.enabling.is_set)
        positions = arm.read()
        emulator.brakes_free.set()
    np.testing.assert_array_equal(engaging.result(), positions)


def test_nan_never_reaches_the_controller(bench, emulator):
    with pytest.raises(DeviceError, match="not finite"):
        bench.arm.servo(np.full(bench.robot.dof + 1, np.nan))
    assert emulator.error == 0


@both_arms
def test_an_arm_of_another_model_is_refused(emulator, task):
    other = robot_model("xarm6" if task.robot_model.dof == 7 else "xarm7")
    with pytest.raises(DeviceError, match=f"has {task.robot_model.dof} joints, and the task's robot has {other.dof}"):
        XArm("127.0.0.1", Rig(version=1, arm=XArmSettings(port=emulator.port)), other)
    assert emulator.writes == []


def test_a_wrong_address_is_named():
    with pytest.raises(RateError, match="not an IP address"):
        XArm("xarm", Rig(version=1), XARM7)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"no xArm answers at 127\.0\.0\.1"):
            XArm("127.0.0.1", Rig(version=1, arm=XArmSettings(port=unused.getsockname()[1])), XARM7)


def test_an_unwritable_home_is_named(tmp_path):
    (tmp_path / "file").touch()
    code = "from rate_robot.xarm_link import _import_sdk; _import_sdk()"
    environment = os.environ | {"HOME": str(tmp_path / "file")}
    assert (
        "Set HOME"
        in subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stderr
    )
