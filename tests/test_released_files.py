"""What each release wrote, kept in `released/`, still opens whole."""

import json
from pathlib import Path

import numpy as np
import pytest

from rate_core.rig import load_rig
from rate_core.task import load_task
from rate_data import load_episode
from rate_data.trial_log import read_trials
from rate_policy import Controller
from rate_policy.export import load_network


@pytest.mark.parametrize("folder", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_a_releases_files_give_what_they_gave(folder):
    expected, task = json.loads((folder / "expected.json").read_text()), load_task(folder / "task.yaml")
    episode, controller = load_episode(folder / "episode.hdf5"), Controller.load(folder / "policy")
    assert episode.task == controller.manifest.task == task
    assert episode.taught.all()
    assert episode.touch(1)["left"].depth.sum() == pytest.approx(expected["depth_sum"])
    np.testing.assert_allclose(
        [controller.step(episode.observation(t)) for t in (0, 1)], expected["actions"], atol=1e-6
    )
    assert load_network(folder / "policy").adapter.output.weight.any()
    assert load_rig(folder / "rig.yaml", task).limits.tool_speed == 0.1
    assert [trial.seed for trial in read_trials(folder / "trials.csv")] == [1_000_000, 1_000_001, 1_000_002]
