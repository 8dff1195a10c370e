"""UniVTAC's eight tasks: their experts, their judges, and what they hide from the cameras."""

import mujoco
import numpy as np
import pytest

from rate_bringup.catalogue import find_task
from rate_core.rig import Limits
from rate_core.task import load_task
from rate_data.alerts import AlertScale
from rate_data.loads import LoadMeter
from rate_sim.cell import shared_cell
from rate_sim.poses import UP, pose, relative
from rate_sim.scene import ScriptedExpert
from rate_sim.trial import direct_tick, play
from support.commands import rate


def laid_out(name, seed=0, seconds=None):
    task = load_task(find_task(f"{name}_sim"))
    cell = shared_cell(task.model_copy(update={"max_seconds": seconds or task.max_seconds}))
    cell.reset(seed)
    return cell


def attempt(cell, script=None, watch=lambda *_: None):
    """The expert's, or that of `script(hand)`."""
    expert, supervisor = cell.expert(), cell.supervisor(Limits())
    expert = expert if script is None else ScriptedExpert(expert._hand, script(expert._hand))

    def plan(observation, touch):
        watch(observation, touch, positions := expert.step())
        return positions

    tick = direct_tick(cell, supervisor, plan, cameras_due=tuple, draw_pads=False)
    return play(cell, supervisor, tick, policy="test", number=1, seed=0, busy=lambda: expert.busy)


def hold(cell, steps):
    for _ in range(steps):
        cell.advance(lambda: None)


def pictures(cell):
    return [camera.read()[1].pixels for camera in cell.cameras.values()]


def test_the_benchmarks_own_name_points_to_the_simulated_task():
    assert "insert_hole_sim" in rate("eval", "insert_hole", "expert", expect=2).stderr


def test_the_pads_resolve_the_knurl_and_the_cameras_cannot():
    def ridges(cell):
        """The largest ripple across the pad at a pitch of 1.4 to 2.1 mm, in micrometres."""
        depth = cell.pads["left"].read()[1].depth
        pitches = 26.6 / np.arange(1, 81)
        return 1e6 * np.abs(np.fft.rfft(depth)[:, 1:][:, (pitches > 1.4) & (pitches < 2.1)]).max() / 80

    ripples = {True: [], False: []}
    for cell in (laid_out("grasp_classify", seed) for seed in range(8)):
        ripples[bool(cell.scene._goal[1] < 0)].append(ridges(cell))
    assert min(ripples[True]) > 2 * max(ripples[False])
    seen = []
    for groups in (1, 3), (0, 5):
        cell.model.geom("plain").group, cell.model.geom("knurl").group = groups
        seen.append(pictures(cell))
    np.testing.assert_array_equal(*seen)


def test_the_cameras_cannot_see_which_way_the_bore_leans():
    cell, seen = laid_out("insert_hole"), []
    for yaw in (0, np.pi):
        cell.reset(0)
        cell.scene.place("bore", pose(cell.scene.pose_of("bore")[:3, 3], -np.pi / 6, yaw))
        hold(cell, 1)
        seen.append(pictures(cell))
    np.testing.assert_array_equal(*seen)


def test_a_firm_grip_does_not_creep():
    cell = laid_out("grasp_classify")
    before = cell.scene.position
    hold(cell, 300)
    assert np.linalg.norm(cell.scene.position - before) < 0.2e-3


def test_markers_turn_with_a_twist_and_stand_still_while_the_imprint_slips():
    def shear_under(wrench):
        cell.data.body("object").xfrc_applied = wrench
        hold(cell, 2)
        return cell.pads["left"].read()[1].shear

    cell = laid_out("insert_HDMI")
    rest = shear_under(0)
    for torque in (0.05, -0.05):
        turned = (shear_under([0, 0, 0, 0, torque, 0]) - rest)[20:70, 50:110]
        curl = np.gradient(turned[..., 1], axis=1).mean() - np.gradient(turned[..., 0], axis=0).mean()
        assert abs(curl / 2 / (26.6e-3 / 160) - torque / 2 / 0.8 * np.sign(curl * torque)) < 0.01  # radians

    cell, readings = laid_out("insert_hole"), []
    attempt(cell, lambda hand: hand.move_by(-0.03 * UP, 0.03), lambda _, touch, __: readings.append(touch["left"]))
    slipping = [each.shear[50:70, 70:90, 1].mean() for each in readings[15:20]]
    assert cell.scene.slip > 0.008
    np.testing.assert_allclose(slipping, -0.5 * 12000 * 0.55e-3 / 4500, rtol=0.3)  # friction over the gel's stiffness


def test_a_key_that_is_not_turned_does_not_come_out():
    trial = attempt(laid_out("pull_out_key", seconds=3), lambda hand: hand.move_by(0.03 * UP, 0.02))
    assert not trial.success
    assert trial.max_force_n > 5


def test_an_attempt_ends_once_the_tube_has_slipped_out():
    trial = attempt(laid_out("insert_hole", seconds=6), lambda hand: hand.open_to(0.03))
    assert (trial.success, trial.ending) == (False, "the tube slipped")


@pytest.mark.parametrize(
    ("name", "fixture", "height"), [("insert_tube", "bore", -0.035), ("insert_HDMI", "socket", 0.008)]
)
def test_an_error_on_either_side_of_either_axis_is_no_success(name, fixture, height):

    cell = laid_out(name)
    scene = cell.scene
    for x, y in (0, 0), (6, 0), (-6, 0), (0, 6), (0, -6):
        scene.place("object", placed := scene.pose_of(fixture) @ pose((x / 1000, y / 1000, height)))
        mujoco.mj_kinematics(cell.model, cell.data)
        scene._first_reach = relative(placed, scene.tool_pose())[2, 3]
        assert scene.achieved() == (x == y == 0)


@pytest.mark.parametrize(("name", "felt"), [("insert_hole", "jam"), ("lift_can", "slip")])
def test_an_alert_comes_with_its_cause_and_goes_with_it(name, felt):
    cell, rows = laid_out(name), []
    meter = LoadMeter(cell.task, ("depth", "shear"))

    def watch(observation, touch, plan):
        meter.add({}, touch)
        rows.append((plan[0], observation.state, cell.scene.contact_force(), cell.scene.tilt))

    assert attempt(cell, watch=watch).success
    action, state, force, tilt = map(np.array, zip(*rows, strict=True))
    alert = AlertScale.fit(cell.task, load := meter.load(action, state)).severity(load)
    cause = force > 5 if felt == "jam" else (tilt > 0.5) & (tilt < 1.1)
    assert cause.any()
    assert alert[cause].min() > (0.2 if felt == "jam" else 0.05)  # the can turns slowly until it is nearly upright
    assert not alert[:5].any() and not alert[-3:].any()
