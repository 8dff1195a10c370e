"""Each task's judge, and what makes it hard."""

import numpy as np
import pytest

from rate_bringup.catalogue import find_task
from rate_core.rig import Limits
from rate_core.task import load_task
from rate_eval.rollouts import evaluate
from rate_sim.cell import shared_cell
from rate_sim.scenes import bottle_expert, plug
from rate_sim.trial import direct_tick, play
from support.commands import rate

CAP, PLUG = (load_task(find_task(name)) for name in ("bottle_cap", "plug_insertion"))


def attempt(task, seed, change=lambda cell, expert: None):
    cell = shared_cell(task)
    cell.reset(seed)
    expert, supervisor = cell.expert(), cell.supervisor(Limits(shear_mm=5, depth_mm=5))
    change(cell, expert)
    tick = direct_tick(cell, supervisor, lambda *_: expert.step())
    return cell, play(cell, supervisor, tick, policy="expert", number=1, seed=seed)


@pytest.mark.parametrize("task", [CAP, PLUG], ids=lambda task: task.name)
def test_the_expert_succeeds(task):
    assert sum(trial.success for trial in evaluate(task, {"expert": None}, range(700, 710))) >= 9


def test_a_missing_policy_says_how_to_train_one():
    assert "rate collect" in rate("run", "lift_can_sim", "episodes:=1", expect=2).stderr


@pytest.mark.parametrize(
    ("torque", "sealed"), [(0.06, False), (None, True), (0.17, False)], ids=["loose", "right", "stripped"]
)
def test_a_cap_must_be_neither_loose_nor_over_tightened(monkeypatch, torque, sealed):
    monkeypatch.setattr(bottle_expert, "_TIGHT_NM", torque or bottle_expert._TIGHT_NM)
    assert attempt(CAP.model_copy(update={"max_seconds": 7.0}), 3)[1].success == sealed


def test_dragging_the_bottle_spoils_a_sealed_cap():
    cell, trial = attempt(CAP, 3)
    assert trial.success and cell.scene.achieved()
    for shift in (0.003, -0.003):  # putting it back does not help
        cell.data.joint("bottle_x").qpos += shift
        assert not cell.scene.achieved()


def test_the_plugs_fit_is_stiff_and_the_expert_finds_the_sockets_hidden_yaw():
    def askew(cell, _):
        yaw = cell.scene._case_yaw + plug._SOCKET_YAW
        cell.data.mocap_quat[cell.model.body("socket").mocapid[0]] = np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)

    def turned_home(seed):
        cell, trial = attempt(PLUG, seed, askew)
        gripper = cell.data.body("gripper").xmat.reshape(3, 3)
        turned = np.arctan2(gripper[1, 0], gripper[0, 0]) - cell.scene._case_yaw
        return trial.success and trial.max_force_n > 7 and turned > plug._SOCKET_YAW / 2

    assert sum(map(turned_home, range(3, 7))) >= 3  # it is the worst yaw that there is
