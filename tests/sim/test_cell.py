import ctypes
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from rate_core import RateError
from rate_core.rig import Limits
from rate_core.touch import peak
from rate_eval.rollouts import Rollout, evaluate, roll_out
from rate_sim.cell import Cell, shared_cell
from rate_sim.collect import collect
from rate_sim.requirements import check_simulable
from rate_sim.trial import direct_tick, play
from support.robots import XARM7, for_robot


@pytest.fixture
def cell(task):
    cell = shared_cell(task)
    cell.reset(3)
    return cell


def hold(cell, steps):
    for _ in range(steps):
        cell.advance(lambda: None)


def test_the_model_has_the_arms_kinematics_and_limits(cell):
    positions = np.random.default_rng(0).uniform(XARM7.lower, XARM7.upper)
    cell.arm.place(positions)
    mujoco.mj_kinematics(cell.model, cell.data)
    for number, frame in enumerate(XARM7.frames(positions)[:7], 1):
        np.testing.assert_allclose(cell.data.body(f"arm/link{number}").xpos, frame[:3, 3], atol=1e-9)
        assert cell.model.joint(f"arm/link{number}").range.tolist() == [
            XARM7.lower[number - 1],
            XARM7.upper[number - 1],
        ]


@pytest.mark.parametrize("name", ["xarm6", "ur5e", "panda"])
def test_any_robot_holds_the_plug_at_its_own_tool_point(task, name):
    cell = Cell(for_robot(task, name))
    hold(cell, 10)
    pads = np.mean([cell.data.body(f"{side}_pad").xpos for side in ("left", "right")], axis=0)
    np.testing.assert_allclose(pads, cell.robot.tool_position(cell.arm.read()), atol=1e-3)
    assert cell.arm.read()[-1] == pytest.approx(cell.task.home[-1], abs=abs(cell.robot.gripper.per_mm) / 10)
    assert all(0.3 < peak("depth", pad.read()[1].depth) < 0.8 for pad in cell.pads.values())
    cell.close()


def test_the_gripper_has_the_linkages_stroke(cell):
    gaps = []
    for drive in (0.0, 0.85):
        cell.arm.place(np.append(cell.task.home[:7], drive))
        mujoco.mj_kinematics(cell.model, cell.data)
        gaps.append(np.linalg.norm(cell.data.body("left_finger").xpos - cell.data.body("right_finger").xpos))
    assert gaps[0] - gaps[1] == pytest.approx(0.087, abs=5e-4)


def test_the_plug_does_not_slip_in_a_held_grasp(cell):
    before = cell.data.body("plug").xpos.copy()
    hold(cell, 400)
    assert np.linalg.norm(cell.data.body("plug").xpos - before) < 0.4e-3
    assert all(0.3 < peak("depth", pad.read()[1].depth) < 0.8 for pad in cell.pads.values())


def test_a_push_from_below_shears_both_pads_up_by_their_stiffness(cell, monkeypatch):
    monkeypatch.setattr(cell.scene, "disturb", lambda _: None)
    centres = []
    for newtons in (0, 6):
        cell.data.body("plug").xfrc_applied[:] = [0, 0, newtons, 0, 0, 0]
        hold(cell, 4)
        centres.append([pad.read()[1].shear[40:80, 60:100].mean(axis=(0, 1)) for pad in cell.pads.values()])
    np.testing.assert_allclose(np.subtract(*centres[::-1]), [[0, -0.5e-3]] * 2, atol=0.04e-3)


def test_the_cameras_cannot_see_where_the_socket_is(cell):
    frames = []
    for shift in (0.0, 0.002):
        cell.reset(3)
        cell.data.mocap_pos[cell.model.body("socket").mocapid[0], :2] += shift
        hold(cell, 1)
        frames.append([camera.read()[1].pixels for camera in cell.cameras.values()])
    np.testing.assert_array_equal(*frames)


def test_a_seed_fixes_the_episode_whatever_came_before(task):
    def run(seed):
        seen = []
        trial = roll_out(task, Rollout("expert", None, 1, seed), lambda observation, _: seen.append(vars(observation)))
        return trial, seen

    first, other, again = run(1), run(2), run(1)
    np.testing.assert_equal(first, again)
    assert first[0].max_force_n != other[0].max_force_n


def test_the_expert_succeeds(task):
    assert sum(trial.success for trial in evaluate(task, {"expert": None}, range(700, 710))) >= 9


def test_a_process_that_has_drawn_can_go_on_to_train():
    draw = "shared_cell(load_task(find_task('usb_insertion'))).cameras['head'].read()"
    imports = "from rate_bringup.catalogue import *; from rate_core.task import *; from rate_sim.cell import *"
    train = "import torch; torch.optim.AdamW([torch.zeros(1)])"
    assert subprocess.run([sys.executable, "-c", f"{imports}; {draw}; {train}"]).returncode == 0


def test_ramming_is_a_fault_and_no_success(cell):
    cell.data.mocap_pos[cell.model.body("socket").mocapid[0], 0] += 0.03

    def push(observation, _):
        tool = XARM7.tool_pose(observation.state)
        tool[2, 3] -= 0.001
        return XARM7.solve_ik(tool, np.append(observation.state[:7], cell.task.home[7]))[None]

    supervisor = cell.supervisor(Limits())
    trial = play(cell, supervisor, direct_tick(cell, supervisor, push), policy="ram", number=1, seed=3)
    assert not trial.success
    assert "shear" in trial.ending
    assert trial.max_force_n > 15


def test_collecting_gives_up_on_an_expert_that_keeps_failing(task, tmp_path):
    with pytest.raises(RateError, match="only 0 of 2 attempts"):
        collect(task.model_copy(update={"max_seconds": 0.2}), 1, 0, tmp_path)
    assert not list(tmp_path.iterdir())


def test_collecting_again_keeps_what_is_there(task, demonstrations):
    before = {path: path.stat().st_mtime_ns for path in demonstrations.iterdir()}
    assert {path: path.stat().st_mtime_ns for path in collect(task, 6, 500, demonstrations).episodes} == before


def test_a_missing_egl_is_named_with_its_cure(task, monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda _, load=ctypes.CDLL: load("libabsent.so"))
    with pytest.raises(RateError, match="apt-get install -y libegl1"):
        check_simulable(task)
