"""What each release wrote, kept in `released/`, still opens whole."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from rate_core.images import decode_rgb
from rate_core.observation import Touch
from rate_core.rig import load_rig
from rate_core.task import Rendering, load_task
from rate_data import load_episode
from rate_data.trial_log import read_trials
from rate_perception.gelsight import render
from rate_policy import Controller
from rate_policy.export import load_network

RELEASED = Path(__file__).with_name("released")
each_release = pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda path: path.name)


@each_release
def test_a_releases_files_give_what_they_gave(folder):
    expected, task = json.loads((folder / "expected.json").read_text()), load_task(folder / "task.yaml")
    episode, controller = load_episode(folder / "episode.hdf5"), Controller.load(folder / "policy")
    assert episode.task == controller.manifest.task == task
    assert episode.taught.all()
    assert episode.touch(1)["left"].depth.sum() == pytest.approx(expected["depth_sum"])
    actions = [controller.step(episode.observation(t % 2)) for t in range(len(expected["actions"]))]
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-6)
    assert load_network(folder / "policy").adapter.output.weight.any()
    assert load_rig(folder / "rig.yaml", task).limits.tool_speed == 0.1
    assert [trial.seed for trial in read_trials(folder / "trials.csv")] == [1_000_000, 1_000_001, 1_000_002]


@each_release
def test_a_policy_opens_after_an_editor_has_respelt_its_numbers(folder, tmp_path):
    path = shutil.copytree(folder / "policy", tmp_path / "policy") / "policy.json"
    path.write_text(re.sub(r"(\d)\.0\b", r"\1", json.dumps(json.loads(path.read_text()), sort_keys=True)))  # as jq does
    assert Controller.load(path.parent).manifest == Controller.load(folder / "policy").manifest


@pytest.mark.parametrize(
    ("name", "settings"),
    [("default", Rendering()), ("other", Rendering(pad_mm=(24, 18), markers=(6, 5), marker_gain=2))],
)
def test_the_renderer_draws_what_stored_policies_were_trained_on(name, settings):
    y, x = np.mgrid[-1:1:120j, -1:1:160j]
    depth = 6e-4 * np.exp(-8 * ((x - 0.2) ** 2 + 2 * (y + 0.3) ** 2)) * (1 + 0.2 * np.cos(25 * y))
    touch = Touch(depth.astype(np.float32), (3e-4 * np.dstack([0.5 - y, x])).astype(np.float32))
    errors = np.abs(render(touch, settings).astype(int) - decode_rgb((RELEASED / f"0.2.0/{name}.png").read_bytes()))
    assert errors.max() <= 1 and errors.mean() < 0.01  # another processor may round a few pixels the other way
