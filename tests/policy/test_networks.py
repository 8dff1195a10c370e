import math

import pytest
import torch

from rate_policy.config import Parts
from rate_policy.networks.head import Tokens
from rate_policy.networks.normaliser import Normaliser
from rate_policy.networks.rate import RateNetwork
from rate_policy.networks.risk import ResidualAdapter
from rate_training.settings import load_settings
from support.samples import tiny_settings

FULL, BASE = Parts(touch=True, risk=True, alert=True), Parts(touch=True, risk=False, alert=False)


def build(task, parts=FULL, *overrides):
    return RateNetwork(task, tiny_settings(*overrides).network, parts).eval()


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    images = torch.randint(0, 256, (2, 3, 2, 32, 32, 3), dtype=torch.uint8)
    return images[0], torch.randn(3, 8), images[1], torch.randn(3, 3, 8)


def test_equations_4_and_5_on_a_worked_example():
    adapter = ResidualAdapter(1, 2)
    values = {
        "projection.weight": [[1.0], [-1.0]],
        "hidden.weight": [[2.0, 0], [0, 1]],
        "output.weight": [[0.5, 9], [-1, 9]],
    }
    for name, parameter in adapter.named_parameters():
        parameter.data = torch.tensor(values.get(name, [0.0, 0.0]))
    adapter.alpha.fill_(0.1)
    # P_r z = (1, -1); A gives relu(2, -1) = (2, 0) and then (1, -2).
    residual = torch.tensor([0.1 * math.tanh(1), 0.1 * math.tanh(-2)])
    tokens = torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
    torch.testing.assert_close(adapter(tokens, torch.ones(1, 1)), tokens + residual)


def test_a_fresh_adapter_reproduces_the_base_policy_exactly(task, inputs):
    assert torch.equal(build(task)(*inputs)[0], build(task, BASE)(*inputs[:3])[0])


def test_relative_touch_adds_nothing_at_first_and_then_only_the_change(task):
    network = build(task, FULL.model_copy(update={"relative": True}))
    touch, rest, gel = torch.randn(3, 4, 2, 8)

    def added(touch, rest):
        return network.tactile_tokens(touch, rest) - network.act.tactile_projection(touch)

    assert not added(touch, rest).any()
    torch.nn.init.normal_(network.relative.weight)
    assert added(touch, rest).all()
    torch.testing.assert_close(added(touch + gel, rest + gel), added(touch, rest))


def test_the_paper_preset_has_the_papers_sizes(task):
    with torch.device("meta"):
        network = RateNetwork(task, load_settings("paper").network, FULL)
    sizes = {name: sum(weight.numel() for weight in part.parameters()) for name, part in network.named_children()}
    assert sizes["adapter"] == 787_968
    assert sizes["risk"] == 16_691_264


def test_the_alert_head_does_not_reach_the_action(task, inputs):
    network = build(task)
    torch.nn.init.normal_(network.adapter.output.weight)
    chunk, alert = network(*inputs)
    torch.nn.init.normal_(network.alert_head.layers[0].weight)
    changed_chunk, changed_alert = network(*inputs)
    assert torch.equal(chunk, changed_chunk)
    assert not torch.equal(alert, changed_alert)


def test_the_risk_encoder_sees_each_contact_with_its_change(task):
    risk, seen = build(task).risk, []
    risk.transition.register_forward_hook(lambda _, arguments, __: seen.append(arguments[0]))
    risk(torch.tensor([1.0, 4.0, 2.0])[None, :, None].expand(1, 3, 8))
    assert seen[0][0, :, [0, 8]].tolist() == [[1, 0], [4, 3], [2, -2]]


def test_every_decoder_layer_reaches_the_output(task, inputs):
    network = build(task, BASE, "network.transformer.decoder_layers=3")
    network(*inputs[:3])[0].square().sum().backward()
    assert all(layer.expand.weight.grad.abs().sum() > 0 for layer in network.act.decoder.feedforwards)


@pytest.mark.parametrize("distinct", [True, False])
def test_only_distinct_pads_tell_left_from_right(task, inputs, distinct):
    network = build(task, BASE, f"network.transformer.distinct_pads={distinct}")
    tokens = torch.randn(3, 2, 16)
    cameras = network.act.camera_tokens(inputs[0])
    same = torch.allclose(
        *(network.act.sample_actions(Tokens(cameras, inputs[1], pads)) for pads in (tokens, tokens.flip(1))), atol=1e-5
    )
    assert same is not distinct


def test_padding_does_not_reach_the_cvae(task):
    style, state, chunk = build(task).act.style, torch.randn(1, 8), torch.randn(1, 6, 8)
    valid = torch.arange(6)[None] < 4
    torch.testing.assert_close(style(state, chunk, valid), style(state, chunk + 9 * ~valid[..., None], valid))


@pytest.mark.parametrize("relative", [True, False])
def test_normalising_is_undone_and_survives_a_constant_joint(task, relative):
    normaliser = Normaliser(task, tiny_settings(f"network.transformer.relative_actions={relative}").network.transformer)
    torch.manual_seed(0)
    states, chunks = torch.randn(50, 8), torch.randn(50, 6, 8)
    states[:, 2], chunks[:, :, 2], chunks[:, :, 7] = 1.0, 1.0, chunks[:, :1, 7]
    normaliser.fit(states, chunks)
    assert normaliser.state(states).isfinite().all()
    torch.testing.assert_close(normaliser.positions(normaliser.target(chunks, states), states), chunks)


def test_arm_targets_follow_the_state_and_the_gripper_stays_in_its_demonstrated_range(task):
    normaliser = Normaliser(task, tiny_settings().network.transformer)
    normaliser.fit(torch.zeros(2, 8), torch.tensor([0.2, 0.8])[:, None, None].expand(2, 6, 8))
    near, far = (normaliser.positions(torch.zeros(1, 6, 8), torch.full((1, 8), state)) for state in (0.0, 1.0))
    torch.testing.assert_close((far - near)[0, 0], torch.tensor([1.0] * 7 + [0.0]))
    assert normaliser.positions(torch.full((1, 6, 8), 99.0), torch.zeros(1, 8))[0, 0, 7] == pytest.approx(0.8)


def test_a_relative_gripper_follows_its_position_but_never_leaves_its_demonstrated_range(task):
    normaliser = Normaliser(task, tiny_settings().network.transformer, relative_gripper=True)
    states = torch.tensor([0.1, 0.7])[:, None].expand(2, 8)
    normaliser.fit(states, states[:, None].expand(2, 6, 8) + 0.1)
    targets = [normaliser.positions(torch.zeros(1, 6, 8), torch.full((1, 8), each))[0, 0, 7] for each in (0.3, 0.79)]
    assert targets == pytest.approx([0.4, 0.8])
