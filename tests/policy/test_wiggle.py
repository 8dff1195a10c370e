import json

import numpy as np
import pytest

from rate_core import RateError
from rate_core.rig import Limits
from rate_core.robot.model import pose_error
from rate_core.trajectory import Trajectory
from rate_data import load_episode
from rate_policy import Controller
from rate_policy.aggregation import Aggregator
from rate_policy.folder import read_manifest
from rate_policy.wiggle import Wiggle
from rate_sim.cell import Cell
from support.robots import XARM7
from support.samples import random_policy


@pytest.fixture(scope="module")
def by_alert(bundled):
    return read_manifest(bundled).model_copy(update={"wiggle_mm": 0.25, "wiggle_switch": "alert", "residual": None})


def resized(policy, millimetres):
    path = policy / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"wiggle_mm": millimetres}))
    return policy


def test_it_is_a_closed_circle_across_the_tool_that_neither_turns_nor_grips(task, by_alert):
    manifest, rng = by_alert, np.random.default_rng(0)
    for _ in range(20):
        positions = np.array(task.home) + rng.uniform(-0.4, 0.4, 8)
        steps = np.array([Wiggle(manifest).offset(step, positions, 1.0) for step in range(20)])
        tool = XARM7.tool_pose(positions)
        moves = np.array([pose_error(XARM7.tool_pose(positions + step), tool) for step in steps])
        np.testing.assert_allclose(1000 * np.linalg.norm(moves[:, :3], axis=1), manifest.wiggle_mm, rtol=0.02)
        assert np.abs(moves[:, :3] @ tool[:3, 2]).max() < 3e-6
        assert np.abs(moves[:, 3:]).max() < 1e-5
        assert not steps[:, 7].any()
        np.testing.assert_allclose(steps.sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("alert", [0.0, 0.05, float("nan")])
def test_there_is_none_without_an_alert(task, by_alert, alert):
    wiggle, home = Wiggle(by_alert), np.array(task.home)
    assert not wiggle.offset(3, home, wiggle.strength(3, home, None, alert)).any()


def test_it_comes_with_the_alert_of_contact(bundled, by_alert, demonstrations):
    manifests = by_alert, by_alert.model_copy(update={"wiggle_mm": 0})
    controllers = [Controller(each, Controller.load(bundled).runtime) for each in manifests]
    with load_episode(min(demonstrations.iterdir())) as episode:
        tools = [
            [XARM7.tool_pose(each.step(episode.observation(t)))[:3, 3] for each in controllers]
            for t in range(len(episode))
        ]
        pressing = episode.extras["true_force"] > 4
    apart_mm = 1000 * np.linalg.norm(np.diff(tools, axis=1)[:, 0], axis=1)
    assert np.median(apart_mm[: pressing.argmax() // 2]) == 0
    assert np.median(apart_mm[pressing]) == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize(("method", "millimetres"), [("rate", 5), ("rate", -0.1), ("vision", 0.25)])
def test_one_that_is_large_or_has_no_touch_is_refused(task, tmp_path, method, millimetres):
    random_policy(tmp_path / "policy", task, method=method)
    with pytest.raises(RateError, match="wiggle_mm"):
        Controller.load(resized(tmp_path / "policy", millimetres))


def test_any_method_with_touch_can_have_it_switched_by_the_measured_load(task, demonstrations, tmp_path):
    random_policy(tmp_path / "policy", task, method="tactile")
    still, wiggling = Controller.load(tmp_path / "policy"), Controller.load(resized(tmp_path / "policy", 0.25))
    with load_episode(min(demonstrations.iterdir())) as episode:
        steps = [(episode.observation(t), episode.touch(t)) for t in range(len(episode))]
        pressing = episode.extras["true_force"] > 5
    moved = np.array([(wiggling.step(*step) != still.step(*step)).any() for step in steps])
    assert moved[pressing].mean() > 0.9 and moved[: pressing.argmax() // 2].mean() < 0.1


def circle_mm(manifest, rate_hz):
    """How far across the tool goes in free air, under a policy of relative targets that asks to stay where it is."""
    task = manifest.task.model_copy(update={"rate_hz": rate_hz})
    wiggle = Wiggle(manifest.model_copy(update={"task": task, "wiggle_switch": "load"}))
    cell, aggregator, places = Cell(task), Aggregator(manifest.aggregation), []
    supervisor = cell.supervisor(Limits())
    for step in range(2 * rate_hz):
        for pad, gel in cell.pads.items():
            supervisor.touch.update_reading(pad, "depth", cell.now_ns, gel.read()[1].depth)
        supervisor.start()
        state = np.append(supervisor.measure()[:7], task.home[7])
        plan = aggregator.add(step, np.tile(state, (16, 1)))
        supervisor.command(Trajectory.from_plan(cell.now_ns, task.period_ns, plan + wiggle.offset(step, plan[0], 1)))
        cell.advance(supervisor.servo)
        places.append(XARM7.tool_pose(state)[1, 3])
    cell.close()
    return 1000 * np.ptp(places[rate_hz:])


def test_its_size_does_not_depend_on_the_rate(by_alert):
    sizes = [circle_mm(by_alert, rate_hz) for rate_hz in (10, 20, 30, 60, 100)]
    assert sizes == pytest.approx([0.8] * 5, rel=0.2)
