"""What spares training its work must not change its result."""

import numpy as np
import pytest
import torch

from rate_data.exclusions import find_episodes
from rate_training import dataset, loop, preprocessed, stage_runner
from rate_training.dataset import Dataset
from rate_training.learning_rate import RateSchedule
from rate_training.settings import Schedule
from rate_training.train import train
from support.samples import tiny_settings, write_episodes


@pytest.fixture
def episodes(task, tmp_path):
    return write_episodes(tmp_path / "data", task)


def spy_on_labels(monkeypatch, module):
    labels = []
    monkeypatch.setattr(module, "track", lambda items, label, *_: labels.append(label) or items)
    return labels


def test_episodes_are_read_again_only_if_something_has_changed(task, episodes, tmp_path, monkeypatch):
    reads = spy_on_labels(monkeypatch, preprocessed)

    def opened(*overrides):
        reads.clear()
        data = Dataset(task, find_episodes(episodes), tiny_settings(*overrides), tmp_path / "run")
        return data.fingerprint, bool(reads)

    fingerprint, _ = opened()
    assert opened("seed=3") == (fingerprint, False)
    for name in ("cameras.rows", "index.npz"):  # as after a power cut
        (path,) = tmp_path.glob(f"run/preprocessed/*/{name}")
        path.write_bytes(bytes(path.stat().st_size // 2))
        assert opened() == (fingerprint, True)
    write_episodes(episodes, task, count=1, seed=1)
    changed, larger = opened(), opened("network.vision.size=48")
    assert changed[1] and larger[1] and len({fingerprint, changed[0], larger[0]}) == 3


@pytest.mark.parametrize("tuned", [False, True])
def test_nothing_is_encoded_twice(task, episodes, tmp_path, monkeypatch, tuned):
    labels = spy_on_labels(monkeypatch, dataset)
    train(task, [episodes], tmp_path, "rate-plain", tiny_settings(f"act.tune_tactile={tuned}"))
    assert len(labels) == len(set(labels)) == 6


def test_features_are_encoded_again_once_their_encoder_has_changed(task, episodes, tmp_path):
    data, encoder = Dataset(task, find_episodes(episodes), tiny_settings(), tmp_path), torch.nn.Linear(8, 1)
    for bias in (1.0, 2.0):
        encoder.weight.data[:], encoder.bias.data[:] = 0, bias
        data.cache("level", lambda steps: encoder(data.get("state", steps)), encoder)
        assert (data.get("level", data.training) == bias).all()


def test_the_risk_stage_gives_the_same_policy_in_another_process(task, episodes, tmp_path, monkeypatch):
    trained_here = spy_on_labels(monkeypatch, loop)
    alone = train(task, [episodes], tmp_path / "alone", "rate-plain", tiny_settings()).policy
    assert any("risk" in label for label in trained_here)
    trained_here.clear()
    # It is told of two threads and keeps one, since their number changes how sums are rounded.
    monkeypatch.setattr(stage_runner, "_FEWEST_STEPS_SIDE_BY_SIDE", 1)
    monkeypatch.setattr(stage_runner.torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(stage_runner.torch, "set_num_threads", lambda _: None)
    beside = train(task, [episodes], tmp_path / "beside", "rate-plain", tiny_settings()).policy
    assert not any("risk" in label for label in trained_here)
    assert (alone / "weights.safetensors").read_bytes() == (beside / "weights.safetensors").read_bytes()


def test_a_stage_cools_down_once_its_held_out_loss_stops_falling():
    schedule, unhurried = (RateSchedule(Schedule(steps=100, batch=1, rate=1, patience=each)) for each in (2, None))
    for step, loss in zip(range(10, 60, 10), [1.0, 1.0, 0.9, 0.899, 0.95], strict=True):
        assert schedule.end == 100
        schedule.update(step, loss)
        unhurried.update(step, loss)
    assert (schedule.end, unhurried.end) == (60, 100)
    shares = [schedule.rate(step) / unhurried.rate(step) for step in range(49, 60)]
    np.testing.assert_allclose(shares, [1, *np.arange(10, 0, -1) / 10])


def test_a_stage_that_ends_early_resumes_to_the_same_end(task, episodes, tmp_path, monkeypatch):
    settings = tiny_settings("act.patience=1", "act.rate=1.0e-6", steps=60)  # it learns too little to go on
    steps_taken = []

    def interrupted(steps, *_):
        for step in steps:
            if steps.start == 0 and step == 44:
                raise KeyboardInterrupt
            steps_taken.append(step)
            yield step

    whole = train(task, [episodes], tmp_path / "whole", "vision", settings).policy
    monkeypatch.setattr(loop, "track", interrupted)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", -1)
    with pytest.raises(KeyboardInterrupt):
        train(task, [episodes], tmp_path / "broken", "vision", settings)
    resumed = train(task, [episodes], tmp_path / "broken", "vision", settings).policy
    assert steps_taken == list(range(48))
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()
