"""A policy whose slow encoders take turns."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
import torch

from rate_data import load_episode
from rate_data.exclusions import find_episodes
from rate_eval.rollouts import Rollout, roll_out
from rate_policy import Controller
from rate_policy.export import load_network
from rate_policy.networks.head import Tokens
from rate_sim.cell import shared_cell
from rate_training.dataset import Dataset
from rate_training.stages.adapter import AdapterStage
from support.samples import observation, random_policy, tiny_settings, write_episodes

PAPERS_ENCODER, PAPERS_STRIDE = "relative=null", "network.history.stride=5"


@pytest.fixture(scope="module")
def folder(task, tmp_path_factory):
    random_policy(path := tmp_path_factory.mktemp("cadence") / "policy", task, PAPERS_ENCODER, PAPERS_STRIDE)
    return path


@pytest.mark.parametrize(("stride", "pads"), [(5, ("left", "right")), (2, ("left", "right")), (3, ("left",))])
@torch.no_grad()
def test_the_controller_has_trainings_risk_and_each_cameras_last_turn(task, tmp_path, stride, pads):
    task = task.model_copy(update={"tactile": pads})
    overrides = PAPERS_ENCODER, f"network.history.stride={stride}", "aggregation.horizon=1"
    random_policy(tmp_path / "policy", task, *overrides)
    paths, settings = find_episodes(write_episodes(tmp_path / "data", task, 2, 24)), tiny_settings(*overrides)
    data, network = Dataset(task, paths, settings, tmp_path), load_network(tmp_path / "policy")
    stage = AdapterStage(data, settings, network, None).eval()
    stage.prepare()
    network.adapter.alpha.fill_(1)  # as it was saved
    steps = np.arange(24, 48)
    controller, episode, latest, views = Controller.load(tmp_path / "policy"), load_episode(paths[1]), {}, []
    taken, alerts = [], []
    for t, step in enumerate(steps):
        latest |= dict.fromkeys(controller.cameras_due(), step)
        tokens = [data.get("camera_tokens", latest[name]).chunk(2)[index] for index, name in enumerate(task.cameras)]
        views.append(torch.cat(tokens))
        taken.append(controller.step(episode.observation(t)))
        alerts.append(controller.alert)

    state, risk = data.get("state", steps), data.get("risk", stage.risk_steps(steps))
    touch = network.adapter(data.get("tactile_tokens", steps), risk)
    tokens = Tokens(torch.stack(views), network.normaliser.state(state), touch)
    actions = network.normaliser.positions(network.act.sample_actions(tokens), state)[:, 0]
    np.testing.assert_allclose(taken, actions, atol=2e-6)
    np.testing.assert_allclose(alerts, network.alert_head(risk), atol=1e-6)
    ages = np.ravel([47 - stage.train().risk_steps(np.full(8, 47)) for _ in range(20)])
    assert set(ages) == set(steps[-stride:] - stage.eval().risk_steps(steps[-stride:]))


def watched(folder):
    """A controller, and the list to which it adds the name of each input that it encodes."""
    controller, encoded = Controller.load(folder), []
    encode = controller.runtime.encode
    controller.runtime.encode = lambda inputs: encoded.extend(inputs) or encode(inputs)
    return controller, encoded


def test_after_the_first_step_each_encodes_one_slow_image_at_most(task, folder):
    (controller, encoded), seen, slow = watched(folder), observation(task, np.random.default_rng(0)), []
    for _ in range(11):
        encoded.clear()
        controller.step(seen)
        slow.append(encoded.count("camera") + encoded.count("pad"))
    assert slow == [4, 1, 1, 0, 1, 1, 1, 1, 0, 1, 1]


def test_with_our_risk_encoder_only_the_cameras_take_turns(task, tmp_path):
    random_policy(tmp_path / "policy", task, PAPERS_STRIDE)
    (controller, encoded), seen, due = watched(tmp_path / "policy"), observation(task, np.random.default_rng(0)), []
    for step in range(8):
        if step == 7:
            controller.resume()
        due.append(list(controller.cameras_due()))
        controller.step(seen)
    assert due == [["head", "wrist"], [], ["wrist"], [], [], ["head"], [], ["head", "wrist"]]
    assert Counter(encoded) == {"camera": 6, "tactile": 8, "state": 8}


@pytest.mark.parametrize("seed", range(3))
def test_missed_steps_never_leave_an_image_a_whole_cycle_old(task, folder, seed):
    (controller, encoded), rng = watched(folder), np.random.default_rng(seed)
    seen, ages = observation(task, rng), Counter()
    for missed in rng.choice([0, 0, 1, 2, 4, 5, 13], 60):
        controller.skip(missed)
        encoded.clear()
        due = controller.cameras_due()
        controller.step(dataclasses.replace(seen, cameras={name: seen.cameras[name] for name in due}))
        fresh = {*due, *encoded}
        for name in (*task.cameras, "pad_contacts"):
            ages[name] = 0 if name in fresh else ages[name] + missed + 1
        assert max(ages.values()) < 5


def test_a_rollout_is_the_same_whether_or_not_unread_cameras_are_drawn(task, folder):
    brief, rollout = task.model_copy(update={"max_seconds": 0.8}), Rollout("random", folder, 1, 5)
    ends = []
    for watch in (None, lambda *_: None):
        roll_out(brief, rollout, watch)
        ends.append(shared_cell(brief).arm.read())
    np.testing.assert_array_equal(*ends)
