"""Relative touch takes its zero from each settled grasp, in the controller as in training."""

import numpy as np
import pytest

from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_policy import Controller
from rate_policy.export import load_network, save_policy
from rate_policy.folder import read_manifest
from rate_training.dataset import Dataset
from support.samples import observation, random_policy, tiny_settings, touch

CLOSING = range(4, 7)  # the steps at which the gripper has moved
ZEROS = [0] * 4 + list(range(4, 12)) + [11] * 4  # it has settled a quarter of a second, five steps, after the last


@pytest.fixture(scope="module")
def paths(task, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("regrasp"), np.random.default_rng(0)
    for name in ("a", "b"):
        with write_episode(folder / f"{name}.hdf5", task, simulated=True, source="test") as writer:
            for step in range(len(ZEROS)):
                seen = observation(task, rng)
                seen.state[-1] = 0.5 + 0.05 * sum(step >= moved for moved in CLOSING)
                writer.append(step * task.period_ns, seen, touch(task, rng), seen.state)
    return sorted(folder.iterdir())


def test_training_finds_each_steps_zero(task, paths, tmp_path):
    grasped = Dataset(task, paths, tiny_settings(), tmp_path).grasped
    assert grasped.tolist() == ZEROS + [len(ZEROS) + zero for zero in ZEROS]


@pytest.mark.parametrize("stored_earlier", [False, True])
def test_the_controller_does_too_unless_the_policy_was_trained_on_first_frames(task, paths, tmp_path, stored_earlier):
    random_policy(folder := tmp_path / "policy", task)
    if stored_earlier:
        manifest = read_manifest(folder)
        earlier = manifest.model_copy(update={"parts": manifest.parts.model_copy(update={"regrasps": False})})
        save_policy(folder := tmp_path / "earlier", load_network(tmp_path / "policy"), earlier)
    controller, episode, features, rests = Controller.load(folder), load_episode(paths[0]), [], []
    decide = controller.runtime.decide
    controller.runtime.decide = lambda recalled: rests.append(recalled["rest"]) or decide(recalled)
    for step in range(len(ZEROS)):
        controller.step(episode.observation(step))
        features.append(controller.runtime.encode({})["touch"])
    np.testing.assert_array_equal(rests, [features[0 if stored_earlier else zero] for zero in ZEROS])
