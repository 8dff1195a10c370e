import numpy as np
import pytest
import safetensors.torch

from rate_core import RateError
from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_policy.folder import read_manifest
from rate_training.dataset import Dataset
from rate_training.settings import load_settings
from rate_training.train import refit, train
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


@pytest.fixture(scope="module")
def base(task, tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    return folder / "old", train(
        task, [write_episodes(folder / "old", task)], folder, "rate", tiny_settings(steps=20)
    ).policy


def weights(policy):
    return safetensors.torch.load_file(policy / "weights.safetensors")


def test_a_chunk_ends_where_the_operator_hands_back(task, tmp_path):
    paths = sorted(write_corrections(tmp_path, task, count=2).iterdir())
    steps, valid = Dataset(task, paths, tiny_settings(), tmp_path).chunks(np.array([6, 12]), 6)
    assert steps.tolist() == [[6, 7, 8, 8, 8, 8], [12, 13, 13, 13, 13, 13]]
    assert valid.sum(1).tolist() == [3, 2]


def test_a_refit_changes_only_the_adapter_and_learns_from_the_operator_alone(task, base, tmp_path):
    old, policy = base
    settings = load_settings(read_manifest(policy), None, ["adapter.steps=150", "adapter.rate=0.01"])
    results = [
        refit(
            task, [old, write_corrections(tmp_path / str(step), task, step)], tmp_path / f"run{step}", policy, settings
        )
        for step in (0.0, -0.3)
    ]
    before, after, other = map(weights, (policy, *(result.policy for result in results)))
    changed = {name for name in before if not before[name].equal(after[name])}
    assert changed == {name for name in before if name.startswith("adapter.")} - {"adapter.alpha"}
    assert all(after[name].equal(other[name]) for name in after)

    figures = results[0].validation["adapter"]
    assert figures["corrections_l1"] < figures["corrections_l1_before"]
    held_out = read_manifest(results[0].policy).training["validation_episodes"]
    assert held_out[:-1] == read_manifest(policy).training["validation_episodes"]


def test_training_anew_also_ignores_what_the_policy_did(task, base, tmp_path):
    first, second = (
        weights(
            train(
                task,
                [base[0], write_corrections(tmp_path / str(step), task, step)],
                tmp_path / f"run{step}",
                "rate",
                tiny_settings(),
            ).policy
        )
        for step in (0.0, -0.3)
    )
    assert all(first[name].equal(second[name]) for name in first)


def test_a_refit_needs_an_adapter_and_the_same_network(task, base, tmp_path):
    old, policy = base
    for change in ("network.history.frames=2", "cadence=false"):
        with pytest.raises(RateError, match="cannot change"):
            refit(task, [old], tmp_path, policy, tiny_settings(change))
    with pytest.raises(RateError, match="has no adapter"):
        refit(task, [old], tmp_path, train(task, [old], tmp_path, "vision", tiny_settings()).policy, tiny_settings())


def test_the_pause_after_taking_over_is_marked_but_not_imitated(task, tmp_path):
    rng = np.random.default_rng(0)
    with write_episode(tmp_path / "a.hdf5", task, simulated=True, source="test") as writer:
        for step, position in enumerate([0, 1, 2, 2, 2, 2, 3, 4, 4, 5]):
            writer.append(step, observation(task, rng), touch(task, rng), np.full(8, position), operator=2 <= step < 9)
    assert np.flatnonzero(load_episode(tmp_path / "a.hdf5").taught).tolist() == [5, 6, 7, 8]
