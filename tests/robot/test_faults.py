"""The rows of the fault table in docs/safety.md that need no device."""

import numpy as np
import pytest

from rate_core import RateError
from rate_core.rig import Limits, Workspace, load_rig
from support.bench import MS, Bench, IdealArm, assert_within_limits
from support.robots import for_robot


@pytest.fixture(scope="module", params=["xarm7", "ur5e", "panda"])
def task(task, request):
    return for_robot(task, request.param)


@pytest.fixture
def bench(task):
    """Started, turning joint 1 and closing the gripper."""
    bench = Bench(task)
    bench.supervisor.start()
    drive(bench, 160)
    return bench


def drive(bench, milliseconds):
    bench.run(milliseconds, lambda: bench.supervisor.command(bench.to(bench.moved(0, 0.02) + bench.closing(2))))


def assert_stopped(bench, mode, reason):
    """It is in `mode`, and comes smoothly to rest with the gripper as it is, whatever the policy goes on sending."""
    assert bench.mode == mode
    assert reason in bench.supervisor.reason
    grip = bench.arm.positions[-1]
    drive(bench, 104)
    rest = bench.arm.read()
    drive(bench, 400)
    np.testing.assert_array_equal(bench.arm.positions, rest)
    assert (bench.mode, rest[-1]) == (mode, grip)
    assert_within_limits(bench.arm.streams[-1], bench.limits, robot=bench.robot)


def test_nothing_moves_before_start(task):
    bench = Bench(task)
    drive(bench, 104)
    bench.run(104, lambda: bench.supervisor.teleoperate(bench.to(bench.moved(0, 0.02))))
    assert (bench.mode, bench.arm.streams) == ("idle", [])


def test_stop(bench):
    bench.supervisor.stop()
    assert_stopped(bench, "idle", "")
    assert not bench.arm.engaged


@pytest.mark.parametrize(
    ("age_ms", "offset", "reason"),
    [(250, 0.1, "250 ms ago"), (-250, 0.1, "ahead"), (50, 0.1, "newer"), (0, np.nan, "finite")],
)
def test_a_late_or_meaningless_command_is_dropped(bench, age_ms, offset, reason):
    before = bench.arm.positions[1]
    with pytest.raises(ValueError, match=reason):
        bench.supervisor.command(bench.to(bench.moved(1, offset), age_ms))
    bench.run(104)
    assert (bench.mode, bench.arm.positions[1]) == ("policy", pytest.approx(before))


def test_commands_lapse(bench):
    bench.run(200)
    assert bench.mode == "policy"
    bench.run(8)
    assert_stopped(bench, "idle", "lapsed")


@pytest.mark.parametrize("handed_back", [False, True])
def test_a_start_that_no_command_follows_lapses_however_often_it_is_repeated(task, handed_back):
    bench = Bench(task)
    start = bench.arm.read()
    if handed_back:
        bench.supervisor.start_teleop()
    bench.supervisor.start()
    bench.run(1000, bench.supervisor.start)
    assert bench.mode == "policy"
    bench.run(8)
    assert_stopped(bench, "idle", "no command followed the start")
    np.testing.assert_array_equal(bench.arm.positions, start)


def test_a_stack_that_was_suspended_does_not_set_off_again(bench):
    bench.now_ns += 30_000 * MS
    drive(bench, 8)
    assert_stopped(bench, "idle", "lapsed")


def test_a_far_target_is_a_fault_and_not_a_lunge(bench):
    bench.supervisor.command(bench.to(bench.moved(-2, 0.31)))
    bench.run(8)
    assert_stopped(bench, "fault", f"0.31 rad from where {bench.robot.arm_joints[-1]} is")
    assert bench.arm.positions[-2] == pytest.approx(bench.arm.streams[0][0][-2])


def test_a_far_later_point_is_a_fault_too(bench):
    bench.supervisor.command(bench.to([bench.arm.read(), bench.moved(-2, 3.0)]))
    bench.run(56)
    assert_stopped(bench, "fault", bench.robot.arm_joints[-1])


def test_a_target_outside_the_workspace_is_a_fault(task):
    bench = Bench(task, Limits(workspace=Workspace(z=(0.09, 0.6))))
    bench.supervisor.start()
    drive(bench, 160)
    bench.supervisor.command(bench.to(bench.lifted(-0.02)))
    bench.run(8)
    assert_stopped(bench, "fault", "the tool's z outside 0.090 to 0.600")


def test_an_arm_found_outside_the_workspace_may_only_come_back(task):
    bench = Bench(task, Limits(workspace=Workspace(z=(0.15, 0.6))))
    bench.supervisor.start()
    target = bench.lifted(0.02)
    bench.run(600, lambda: bench.supervisor.command(bench.to(target)))
    assert bench.robot.tool_pose(bench.arm.positions)[2, 3] == pytest.approx(0.12, abs=1e-3)
    bench.supervisor.command(bench.to(bench.lifted(-0.01)))
    bench.run(8)
    assert bench.mode == "fault"


def test_a_stall_is_never_caught_up(bench):
    bench.now_ns += 190 * MS
    drive(bench, 104)
    assert bench.mode == "policy"
    assert_within_limits(bench.arm.streams[0], bench.limits, robot=bench.robot)


@pytest.mark.parametrize("field", ["depth", "shear"])
@pytest.mark.parametrize("kind", ["silent", "not finite", "repeated", "unreadable"])
def test_stale_touch(bench, field, kind):
    setattr(bench, f"{field}_mm", None)
    frame = np.zeros((12, 16) if field == "depth" else (12, 16, 2), np.float32)
    frame[0, 0] = -np.inf if kind == "not finite" else 0
    for step in range(28):
        for pad in () if kind == "silent" else ("left", "right"):
            bench.supervisor.touch.update_reading(
                pad, field, bench.now_ns, None if kind == "unreadable" else frame.copy()
            )
        assert bench.mode == "policy" or step > 25
        drive(bench, 8)
    assert_stopped(bench, "fault", f"{field} is stale")


def test_a_stamp_from_the_future_does_not_hide_silence(bench):
    bench.depth_mm = None
    for pad in ("left", "right"):
        bench.supervisor.touch.update_reading(pad, "depth", bench.now_ns + 10**10, np.zeros((12, 16), np.float32))
    drive(bench, 216)
    assert bench.mode == "fault"


def test_it_cannot_start_without_depth_but_can_without_shear(task):
    bench = Bench(task)
    bench.supervisor.power_on()
    with pytest.raises(ValueError, match="no usable depth image has come from the left pad"):
        bench.supervisor.start()
    bench.shear_mm = None
    bench.run(8)
    bench.supervisor.start()
    drive(bench, 400)
    assert bench.mode == "policy"


@pytest.mark.parametrize(("field", "value"), [("depth", 1.6), ("depth", -1.6), ("shear", 1.6)])
def test_overload(bench, field, value):
    setattr(bench, f"{field}_mm", value)
    grip = bench.arm.positions[-1]
    drive(bench, 8)
    assert_stopped(bench, "fault", f"{field} is 1.60 mm")
    assert (bench.arm.positions[-1], bench.arm.halts) == (grip, 1)


def test_a_fault_is_left_only_by_reset_and_then_to_idle(bench):
    bench.shear_mm = 2.0
    drive(bench, 104)
    bench.shear_mm = 0.0
    bench.run(8)
    bench.supervisor.stop()
    for request in (bench.supervisor.start, bench.supervisor.go_home, bench.supervisor.open_gripper):
        with pytest.raises(ValueError, match="fault"):
            request()
    assert_stopped(bench, "fault", "shear")
    bench.supervisor.reset()
    assert_stopped(bench, "idle", "")


def test_after_a_contact_fault_the_operator_creeps_out_but_not_further_in(bench):
    def height():
        return bench.robot.tool_pose(bench.arm.positions)[2, 3]

    def jog(metres, milliseconds):
        def each():
            bench.shear_mm = max(1.6 + 1000 * (contact - height()), 0)
            bench.supervisor.teleoperate(bench.to(bench.lifted(metres) + bench.closing(5)))

        bench.run(milliseconds, each)

    bench.shear_mm = 1.6
    drive(bench, 200)
    contact, grip, began = height(), bench.arm.positions[-1], len(bench.arm.streams[0])
    jog(-0.02, 1000)
    assert 0 < contact - height() < 0.0004
    jog(0.02, 1000)
    assert height() - contact > 0.007
    assert (bench.mode, bench.arm.positions[-1]) == ("fault", grip)
    assert_within_limits(bench.arm.streams[0][began:], Limits(tool_speed=0.01), robot=bench.robot)


def test_one_overload_does_not_hide_the_rise_of_another(bench):
    bench.depth_mm = 2.5
    drive(bench, 200)
    contact = bench.robot.tool_pose(bench.arm.positions)[2, 3]

    def push():
        bench.shear_mm = 1000 * (contact - bench.robot.tool_pose(bench.arm.positions)[2, 3])
        bench.supervisor.teleoperate(bench.to(bench.lifted(-0.02)))

    bench.run(1000, push)
    assert 0 < bench.shear_mm < 0.4


def test_a_clock_that_is_set_back(bench):
    bench.now_ns -= 500 * MS
    bench.run(8)
    assert_stopped(bench, "fault", "clock")


def test_other_faults_allow_no_teleoperation(bench):
    bench.depth_mm = None
    drive(bench, 400)
    bench.depth_mm, rest = 0.5, bench.arm.read()
    bench.run(200, lambda: bench.supervisor.teleoperate(bench.to(bench.lifted(0.02))))
    np.testing.assert_array_equal(bench.arm.positions, rest)


def test_the_operator_always_wins_and_the_arm_holds_still_between_inputs(bench):
    target = bench.moved(1, 0.01)
    bench.supervisor.teleoperate(bench.to(target))
    drive(bench, 296)
    assert_stopped(bench, "teleop", "")
    np.testing.assert_allclose(bench.arm.positions, target, atol=1e-9)
    bench.supervisor.start()
    drive(bench, 400)
    assert bench.arm.positions[0] > target[0] + 0.005


def test_homing_retreats_along_the_tool_axis_first_and_leaves_the_gripper(task):
    start = np.array(task.home) + np.pad([0.2, 0.05, 0, 0, 0.3], (0, len(task.home) - 5))
    bench = Bench(task, arm=IdealArm(start))
    bench.supervisor.go_home()
    bench.run(1400)
    tool = bench.robot.tool_pose(start)
    np.testing.assert_allclose(
        bench.robot.tool_pose(bench.arm.positions)[:3, 3], tool[:3, 3] - 0.028 * tool[:3, 2], atol=5e-4
    )
    assert bench.mode == "homing"
    bench.run(4000)
    np.testing.assert_allclose(bench.arm.positions, [*task.home[:-1], start[-1]], atol=1e-6)
    assert (bench.mode, bench.supervisor.reason) == ("idle", "")


@pytest.mark.parametrize("stop", [False, True])
def test_asking_again_to_home_retreats_only_once(task, stop):
    bench = Bench(task, arm=IdealArm(np.array(task.home) + 0.1 * np.eye(len(task.home))[0]))
    for _ in range(12):
        bench.supervisor.go_home()
        bench.run(400)
        if stop:
            bench.supervisor.stop()
            bench.run(104)
    heights = [bench.robot.tool_pose(target)[2, 3] for stream in bench.arm.streams for target in stream]
    assert max(heights) - heights[0] == pytest.approx(0.03, abs=1e-3)
    np.testing.assert_allclose(bench.arm.positions, task.home, atol=1e-6)


def test_homing_is_refused_under_load_from_the_settled_grasp(task):
    def refused():
        try:
            bench.supervisor.go_home()
        except ValueError as reason:
            return "under load" in str(reason)
        return False

    bench = Bench(task)
    bench.shear_mm = 0.5
    bench.run(8)
    assert refused()
    bench.arm.positions += bench.closing(10)  # a new grasp, which shears the gel that much by itself
    bench.run(400)
    assert not refused()
    bench.shear_mm = 0.9
    bench.run(8)
    assert refused()
    bench.arm.positions += bench.closing(10)  # no grasp shears the gel that much, so the load is still there
    bench.run(400)
    assert refused()
    bench = Bench(task, Limits(homing_shear_mm=1))
    bench.shear_mm = 0.9
    bench.run(8)
    assert not refused()


@pytest.mark.parametrize("key", ["depth_mm", "shear_mm", "homing_shear_mm"])
def test_a_limit_that_no_gel_could_reach_is_refused(task, tmp_path, key):
    (tmp_path / "rig.yaml").write_text(f"version: 1\nlimits: {{{key}: 1500}}")
    with pytest.raises(RateError, match=f"limits.{key}: give millimetres"):
        load_rig(tmp_path / "rig.yaml", task)


def test_the_gripper_opens_on_request_even_before_the_pads_run(task):
    start = [*task.home[:3], task.robot_model.lower[3] - 0.08, *task.home[4:]]  # where the arm must be left
    bench = Bench(task, arm=IdealArm(start))
    bench.depth_mm = bench.shear_mm = None
    bench.run(400)
    bench.supervisor.open_gripper()
    bench.run(3000)
    np.testing.assert_allclose(bench.arm.positions, [*start[:-1], bench.robot.gripper.open], atol=1e-9)
    assert bench.mode == "idle"


def test_the_operator_can_start_the_arm_without_the_policy_getting_it(task):
    bench = Bench(task)
    start = bench.arm.read()
    bench.supervisor.start_teleop()
    drive(bench, 400)
    np.testing.assert_array_equal(bench.arm.read(), start)
    bench.run(400, lambda: bench.supervisor.teleoperate(bench.to(start + bench.closing(5))))
    assert (bench.mode, bench.arm.read()[-1]) == ("teleop", pytest.approx((start + bench.closing(5))[-1]))
