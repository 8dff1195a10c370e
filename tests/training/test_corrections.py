import numpy as np
import safetensors.torch

from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_policy.folder import read_manifest
from rate_training.dataset import Dataset
from rate_training.train import train
from support.samples import observation, tiny_settings, touch, write_episodes

OPERATOR = [False] * 4 + [True] * 5 + [False] * 2 + [True] * 3


def write_corrections(folder, task, policy_step=0.0, count=4):
    """The operator turns joint 1 by 0.02 a step while the pads are bright. The policy turned it by `policy_step`."""
    rng = np.random.default_rng(7)
    for index in range(count):
        with write_episode(folder / f"corrected-{index}.hdf5", task, simulated=True, source="test") as writer:
            for step, operator in enumerate(OPERATOR):
                seen = observation(task, rng)
                seen.state[-1] = task.home[-1]
                for image in seen.tactile.values():
                    image[:] = 250
                action = seen.state + np.eye(8)[0] * (0.02 if operator else policy_step)
                writer.append(step, seen, touch(task, rng), action, operator=operator)
    return folder


def weights(policy):
    return safetensors.torch.load_file(policy / "weights.safetensors")


def test_a_chunk_ends_where_the_operator_hands_back(task, tmp_path):
    paths = sorted(write_corrections(tmp_path, task, count=2).iterdir())
    steps, valid = Dataset(task, paths, tiny_settings(), tmp_path).chunks(np.array([6, 12]), 6)
    assert steps.tolist() == [[6, 7, 8, 8, 8, 8], [12, 13, 13, 13, 13, 13]]
    assert valid.sum(1).tolist() == [3, 2]


def test_training_learns_from_the_operator_alone_and_holds_out_a_correction(task, tmp_path):
    old = write_episodes(tmp_path / "old", task)
    folders = [write_corrections(tmp_path / str(step), task, step) for step in (0.0, -0.3)]
    results = [train(task, [old, folder], folder / "run", "rate", tiny_settings()) for folder in folders]
    first, second = (weights(result.policy) for result in results)
    assert all(first[name].equal(second[name]) for name in first)
    assert "corrections_l1" in results[0].validation["act"]
    assert read_manifest(results[0].policy).training["validation_episodes"][-1].startswith("corrected")


def test_the_pause_after_taking_over_is_marked_but_not_imitated(task, tmp_path):
    rng = np.random.default_rng(0)
    with write_episode(tmp_path / "a.hdf5", task, simulated=True, source="test") as writer:
        for step, position in enumerate([0, 1, 2, 2, 2, 2, 3, 4, 4, 5]):
            writer.append(step, observation(task, rng), touch(task, rng), np.full(8, position), operator=2 <= step < 9)
    assert np.flatnonzero(load_episode(tmp_path / "a.hdf5").taught).tolist() == [5, 6, 7, 8]
