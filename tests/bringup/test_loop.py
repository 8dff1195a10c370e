"""From recorded bags, through import and training, to a policy that the node runs."""

import os

import numpy as np
import pytest

from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_data.trial_log import read_trials
from rate_policy import Controller
from support.commands import HEADLESS, rate, rate_json

HEAVY_STAGES = "static", "act", "risk", "adapter"
# At the paper's full size this test takes minutes, so by default only its cameras' ResNet-18 has that size.
SHRUNK = [
    "--set=network.vision.size=64",
    "--set=network.tactile={size: 64, widths: [16, 32], features: 64}",
    "--set=network.transformer={width: 64, feedforward: 128, encoder_layers: 1, cvae_layers: 1}",
    "--set=network.history.features=64",
] * (not os.environ.get("RATE_PAPER_SIZE"))


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    rate("run", "usb_insertion", "policy:=expert", f"record:={folder}/bags", "episodes:=2", "seed:=500", *HEADLESS)
    sources = rate_json("import", "usb_insertion", folder / "bags", "--out", folder / "episodes")["sources"]
    assert [source["status"] for source in sources] == ["imported"] * 2
    return folder / "episodes"


def test_a_recorded_episode_equals_the_collected_one(episodes, demonstrations):
    recorded, collected = (load_episode(min(folder.iterdir())) for folder in (episodes, demonstrations))
    assert recorded.simulated
    np.testing.assert_array_equal(recorded.action, collected.action)
    for t in range(len(collected)):
        np.testing.assert_equal(vars(recorded.observation(t)), vars(collected.observation(t)))


@pytest.mark.parametrize(
    "options",
    [
        ["--steps=3"],
        ["--steps=2", "--preset=paper", *SHRUNK, *(f"--set={stage}.batch=2" for stage in HEAVY_STAGES)],
    ],
    ids=["small", "paper"],
)
def test_the_node_runs_a_trained_policy_on_the_tensors_that_import_gives(task, episodes, tmp_path, options):
    if "--preset=paper" in options:
        episodes = shortened(task, episodes, tmp_path / "short")
    policy = rate_json("train", "usb_insertion", episodes, "--out", tmp_path / "run", *options)["policy"]
    brief = tmp_path / "brief.yaml"
    brief.write_text(task.model_copy(update={"max_seconds": 0.6}).model_dump_json())
    outputs = f"record:={tmp_path}/bags", f"trial_log:={tmp_path}/log.csv"
    rate("run", brief, f"policy:={policy}", *outputs, "episodes:=1", *HEADLESS)
    assert read_trials(tmp_path / "log.csv")[0].ending == "timeout"

    rate("import", brief, tmp_path / "bags/discarded", "--out", tmp_path / "replay")
    episode, controller = load_episode(next((tmp_path / "replay").iterdir())), Controller.load(policy)
    assert len(episode) == 12
    np.testing.assert_array_equal([controller.step(episode.observation(t)) for t in range(12)], episode.action)


def shortened(task, folder, out):
    """Every tenth step of each episode, since at paper size each costs a second on a CPU."""
    for path in folder.iterdir():
        episode = load_episode(path)
        with write_episode(out / path.name, task, simulated=True, source="test") as writer:
            for t in range(0, len(episode), 10):
                writer.append(t, episode.observation(t), episode.touch(t), episode.action[t])
    return out
