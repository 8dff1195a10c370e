"""Each stage's samples a second, beside LeRobot's ACT or the plain way of doing it.

    LEROBOT_PYTHON=... .venv/bin/python benchmarks/training.py DIR [--preset paper] [--set act.batch=4] [--steps 2]

DIR holds a few episodes. LeRobot reads them at 256x256, so that it need not resize. On a CPU both train in fp32.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from harness import TASK, lerobot, report

from rate_core import Observation
from rate_core.observation import Touch
from rate_core.parallel import cores
from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_data.exclusions import find_episodes
from rate_data.lerobot_export import export_dataset
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.loop import Learner
from rate_training.methods import METHODS
from rate_training.settings import load_settings
from rate_training.stages.act import ActStage
from rate_training.stages.adapter import AdapterStage
from rate_training.stages.base import Stage
from rate_training.stages.risk import RiskStage

ALERT = "continuous"


class SeparateWindows(RiskStage):
    """Encodes all nine frames of every window."""

    def encode_windows(self, windows: np.ndarray) -> torch.Tensor:
        return self.risk.contact(self.data.get("tactile", windows.ravel())).unflatten(0, windows.shape)


class UncachedAdapter(AdapterStage):
    """Runs the frozen encoders at every step, without gradients."""

    def prepare(self) -> None:
        self.network.to(self.data.device).eval().requires_grad_(False)
        self.adapter.requires_grad_(True)

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        data, network = self.data, self.network
        windows, _ = data.shifted(steps, self.settings.network.history.offsets())
        with torch.no_grad():
            cameras = network.act.camera_tokens(data.get("cameras", steps))
            touch = network.tactile(data.get("tactile", steps))
            touch = network.tactile_tokens(touch, touch)  # it is spared encoding the first frames
            risk = network.risk(network.risk.contact(data.get("tactile", windows.ravel())).unflatten(0, windows.shape))
        return self.objective(steps, cameras, self.adapter(touch, risk))


def rate(stage: Stage, steps: int, warm_up: int = 1) -> tuple[float, float]:
    """Samples a second, and the seconds of preparation."""
    start = time.perf_counter()
    stage.to(stage.data.device).prepare()
    prepared_s, learner = time.perf_counter() - start, Learner(stage.train(), 0)
    for step in range(-warm_up, steps):
        start = time.perf_counter() if step == 0 else start
        terms = learner.learn(abs(step))
    terms["loss"].item()
    return stage.schedule.batch * steps / (time.perf_counter() - start), prepared_s


def compare(ours: float, theirs: float) -> dict[str, float]:
    return {"samples_a_second": round(ours, 2), "peer": round(theirs, 2), "ratio": round(ours / theirs, 2)}


def export_at_256(paths: list[Path], scratch: Path) -> Path:
    for path in paths:
        with (
            load_episode(path) as episode,
            write_episode(scratch / path.name, TASK, simulated=True, source="") as writer,
        ):
            for t in range(len(episode)):
                seen = episode.observation(t)
                images = (
                    {name: cv2.resize(each, (256, 256)) for name, each in group.items()}
                    for group in (seen.cameras, seen.tactile)
                )
                writer.append(
                    t, Observation(*images, seen.state), dict.fromkeys(TASK.tactile, Touch()), episode.action[t]
                )
    return export_dataset(scratch, scratch / "lerobot").dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--set", action="append", default=[], help="as for `rate train`")
    options = parser.parse_args()
    settings, paths, steps = (
        load_settings(options.preset, None, options.set),
        find_episodes(options.episodes),
        options.steps,
    )

    def network() -> RateNetwork:
        return RateNetwork(TASK, settings.network, METHODS["rate-plain"].parts(settings))

    with tempfile.TemporaryDirectory() as scratch:
        data, result = Dataset(TASK, paths, settings, Path(scratch)), {}
        if options.preset == "paper":
            ours, _ = rate(ActStage(data, settings, network(), ALERT), 3 * steps, 2)
            with lerobot() as peer:
                root = str(export_at_256(paths, Path(scratch)))
                theirs = max(peer("train", root, settings.act.batch, 3 * steps, workers) for workers in (0, cores()))
            result["act"] = compare(ours, theirs)
        parts = network()
        stages = (kind(data, settings, parts.risk, parts.alert_head, ALERT) for kind in (RiskStage, SeparateWindows))
        result["risk"] = compare(*(rate(stage, steps)[0] for stage in stages))
        stages = (kind(data, settings, network(), ALERT) for kind in (AdapterStage, UncachedAdapter))
        (ours, caching_s), (theirs, _) = (rate(stage, steps) for stage in stages)
        result["adapter"] = compare(ours, theirs) | {"caching_s_for_1000_steps": round(1000 * caching_s / len(data), 1)}
    report(result)


if __name__ == "__main__":
    main()
