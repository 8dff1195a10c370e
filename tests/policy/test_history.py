"""Our risk encoder, and the history of touch and motion that it reads."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rate_data import load_episode
from rate_data.exclusions import find_episodes
from rate_policy import Controller
from rate_policy.export import load_network
from rate_policy.lagged import Lagged
from rate_training import loop
from rate_training.dataset import Dataset
from rate_training.stages.history import HistoryActStage
from rate_training.train import train
from support.samples import observation, tiny_settings, write_episodes

PLAIN = "cadence=false", "aggregation.horizon=1", "network.history.lags_s=[0, 0.05, 0.2]", "relative.rate_factor=30"


@pytest.fixture(scope="module")
def episodes(task, tmp_path_factory):
    return write_episodes(tmp_path_factory.mktemp("episodes"), task)


def trained(task, episodes, folder, *overrides):
    return train(task, [episodes], folder, "rate", tiny_settings(*PLAIN, *overrides, steps=6)).policy


@given(st.lists(st.integers(0, 9), min_size=1), st.lists(st.integers(0, 12), min_size=1))
def test_each_lag_gives_the_value_that_stood_then(lags, gaps):
    lagged, standing = Lagged(lags), []
    for value, missed in enumerate(gaps):
        lagged.skip(missed)
        standing += [*standing[-1:] * missed, value]
        assert lagged.add(np.array(value)).tolist() == [standing[max(len(standing) - 1 - lag, 0)] for lag in lags]


@torch.no_grad()
def test_the_controller_gives_what_training_does(task, episodes, tmp_path):
    with torch.enable_grad():
        policy = trained(task, episodes, tmp_path)
    settings, paths, network = tiny_settings(*PLAIN), find_episodes(episodes), load_network(policy)
    data, steps, chunks, alerts = Dataset(task, paths, settings, tmp_path), np.arange(14, 28), [], []
    stage = HistoryActStage(data, settings, network, None).eval()
    stage.enter(stage.settles_at)
    network.act.head.register_forward_hook(lambda *call: chunks.append(call[-1]))
    network.alert_head.register_forward_hook(lambda *call: alerts.append(call[-1]))
    stage(steps)
    controller, episode = Controller.load(policy), load_episode(paths[1])
    taken = [(controller.step(episode.observation(t)), controller.alert) for t in range(14)]
    expected = network.normaliser.positions(chunks[0], data.get("state", steps))[:, 0]
    np.testing.assert_allclose([action for action, _ in taken], expected, atol=2e-6)
    np.testing.assert_allclose([alert for _, alert in taken], alerts[0], atol=1e-6)


@pytest.mark.parametrize("hidden", ["touch", "motion"])
def test_a_history_reaches_the_action_unless_it_is_hidden(task, episodes, tmp_path, hidden):
    policy, rng = trained(task, episodes, tmp_path, f"relative.{hidden}_history=false"), np.random.default_rng(0)
    seen = [observation(task, rng) for _ in range(7)]
    changes = {
        "touch": {"tactile": {pad: 0 * image for pad, image in seen[2].tactile.items()}},
        "motion": {"state": seen[2].state + 0.05 * np.eye(8)[0]},
    }

    def last_action(observations):
        controller = Controller.load(policy)
        return [controller.step(each) for each in observations][-1]

    for name, change in changes.items():
        altered = [*seen[:2], dataclasses.replace(seen[2], **change), *seen[3:]]  # 0.2 s before the last
        assert (last_action(altered) != last_action(seen)).any() == (name != hidden)


def test_training_resumes_to_the_same_policy_once_the_encoders_are_frozen(task, episodes, tmp_path, monkeypatch):
    def interrupted(steps, label, *_):
        for step in steps:
            if "act" in label and (steps.start, step) == (0, 4):
                raise KeyboardInterrupt
            yield step

    whole = trained(task, episodes, tmp_path / "whole")
    monkeypatch.setattr(loop, "track", interrupted)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", -1)
    with pytest.raises(KeyboardInterrupt):
        trained(task, episodes, tmp_path / "broken")
    resumed = trained(task, episodes, tmp_path / "broken")
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()
