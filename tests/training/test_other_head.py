import numpy as np
import pytest
import torch
from torch import nn

from rate_policy import Controller
from rate_policy.export import load_network
from rate_policy.networks import rate
from rate_policy.networks.resnet import ResNet, to_float
from rate_training.train import train
from support.samples import observation, tiny_settings, write_episodes


class LinearHead(nn.Module):
    """A `PolicyHead` that shares nothing with ACT."""

    def __init__(self, task, config, touch):
        super().__init__()
        width, joints = config.transformer.width, len(task.joints)
        self.vision, self.shape = ResNet(config.vision), (config.transformer.chunk, joints)
        self.see, self.touch = nn.Linear(config.vision.widths[-1], width), nn.Linear(config.tactile.features, width)
        self.out = nn.Linear(2 * width + joints, config.transformer.chunk * joints)

    def camera_maps(self, cameras):
        return self.vision(to_float(cameras))

    def camera_tokens(self, cameras):
        return self.see(self.camera_maps(cameras).mean((2, 3))).unflatten(0, cameras.shape[:2])

    def tactile_tokens(self, features):
        return self.touch(features)

    def sample_actions(self, tokens):
        pooled = torch.cat([tokens.cameras.mean(1), tokens.state, tokens.tactile.mean(1)], dim=1)
        return self.out(pooled).unflatten(1, self.shape)

    def encode_chunk(self, state, chunk, valid):
        return state

    def compute_loss(self, tokens, demonstrated, noise):
        errors = (self.sample_actions(tokens) - demonstrated.chunk).square().mean(-1)
        return errors, errors.new_zeros(len(errors))

    def refinable(self):
        return [self.out]


@pytest.mark.parametrize("method", ["rate", "rate-plain"])
def test_another_head_goes_through_every_stage_and_the_controller(task, tmp_path, monkeypatch, method):
    monkeypatch.setattr(rate, "Act", LinearHead)
    trained = train(task, [write_episodes(tmp_path, task)], tmp_path / "run", method, tiny_settings())
    assert load_network(trained.policy).adapter.output.weight.any()
    assert np.isfinite(Controller.load(trained.policy).step(observation(task, np.random.default_rng(0)))).all()
