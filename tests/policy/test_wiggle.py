import json
import shutil

import numpy as np
import pytest

from rate_core import RateError, xarm
from rate_data import load_episode
from rate_policy import Controller
from rate_policy.folder import read_manifest
from rate_policy.wiggle import wiggle
from support.samples import random_policy


def resized(policy, millimetres):
    path = policy / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"wiggle_mm": millimetres}))
    return policy


def test_it_is_a_closed_circle_across_the_tool_that_neither_turns_nor_grips(task, bundled):
    manifest, rng = read_manifest(bundled), np.random.default_rng(0)
    for _ in range(20):
        positions = np.array(task.home) + rng.uniform(-0.4, 0.4, 8)
        steps = np.array([wiggle(manifest, positions, 1.0, step) for step in range(20)])
        tool = xarm.tool_pose(positions)
        moves = np.array([xarm.pose_error(xarm.tool_pose(positions + step), tool) for step in steps])
        np.testing.assert_allclose(1000 * np.linalg.norm(moves[:, :3], axis=1), manifest.wiggle_mm, rtol=0.02)
        assert np.abs(moves[:, :3] @ tool[:3, 2]).max() < 3e-6
        assert np.abs(moves[:, 3:]).max() < 1e-5
        assert not steps[:, 7].any()
        np.testing.assert_allclose(steps.sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("alert", [0.0, 0.05, float("nan")])
def test_there_is_none_without_an_alert(task, bundled, alert):
    assert not wiggle(read_manifest(bundled), np.array(task.home), alert, 3).any()


def test_it_comes_with_contact_and_an_edit_turns_it_off(bundled, demonstrations, tmp_path):
    controllers = Controller.load(bundled), Controller.load(resized(shutil.copytree(bundled, tmp_path / "still"), 0))
    with load_episode(min(demonstrations.iterdir())) as episode:
        tools = [
            [xarm.tool_pose(each.step(episode.observation(t)))[:3, 3] for each in controllers]
            for t in range(len(episode))
        ]
        pressing = episode.extras["true_force"] > 4
    apart_mm = 1000 * np.linalg.norm(np.diff(tools, axis=1)[:, 0], axis=1)
    assert np.median(apart_mm[: pressing.argmax() // 2]) == 0
    assert np.median(apart_mm[pressing]) == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize(("method", "millimetres"), [("rate", 5), ("rate", -0.1), ("tactile", 0.25)])
def test_one_that_is_large_or_has_no_alert_is_refused(task, tmp_path, method, millimetres):
    random_policy(tmp_path / "policy", task, method=method)
    with pytest.raises(RateError, match="wiggle_mm"):
        Controller.load(resized(tmp_path / "policy", millimetres))
