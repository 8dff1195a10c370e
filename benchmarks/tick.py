"""What a control step costs on this CPU, for both presets, beside the same network run eagerly in torch.

    .venv/bin/python benchmarks/tick.py

Camera frames are 640x480 and pad images 320x240. The weights are random, which does not change the time.
"""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from rate_bringup.catalogue import find_task
from rate_core import Observation
from rate_core.observation import Touch
from rate_core.task import load_task
from rate_perception.gelsight import render
from rate_policy import Controller
from rate_policy.export import save_policy
from rate_policy.folder import Manifest
from rate_policy.networks.rate import RateNetwork
from rate_policy.preprocessing import preprocess
from rate_training.methods import METHODS
from rate_training.settings import PRESETS, load_settings

TASK = load_task(find_task("usb_insertion"))
RNG = np.random.default_rng(0)


def median_ms(call: Callable[[], object], seconds: float = 4.0) -> float:
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < seconds:
        call()
        stamps.append(time.perf_counter())
    return round(1000 * float(np.median(np.diff(stamps))), 2)


@torch.no_grad()
def eager_step(network: RateNetwork, manifest: Manifest, observation: Observation) -> None:
    """With the history cached, as the controller has it."""
    arrays = preprocess(observation, TASK, manifest.network, touch=True)
    inputs = {name: torch.from_numpy(array)[None] for name, array in arrays.items()}
    contact = network.risk.contact(inputs["tactile"])
    network(**inputs, history=contact[:, None].expand(-1, manifest.network.history.frames, -1))


def time_preset(preset: str, observation: Observation) -> dict[str, float]:
    settings, parts = load_settings(preset), METHODS["rate"].parts
    network = RateNetwork(TASK, settings.network, parts)
    described = {"network": settings.network, "parts": parts, "aggregation": settings.aggregation}
    manifest = Manifest(task=TASK, method="rate", simulated=True, training={}, **described)
    with tempfile.TemporaryDirectory() as folder:
        save_policy(Path(folder) / "policy", network, manifest)
        ours = median_ms(partial(Controller.load(Path(folder) / "policy").step, observation))
    eager = median_ms(partial(eager_step, network, manifest, observation))
    return {"controller_ms": ours, "eager_ms": eager, "ratio": round(eager / ours, 2)}


def main() -> None:
    cameras = {name: RNG.integers(0, 256, (480, 640, 3), np.uint8) for name in TASK.cameras}
    touch = Touch(*(RNG.normal(0, 1e-5, shape).astype(np.float32) for shape in ((240, 320), (240, 320, 2))))
    observation = Observation(cameras, dict.fromkeys(TASK.tactile, render(touch, TASK.rendering)), np.array(TASK.home))
    result = {preset: time_preset(preset, observation) for preset in PRESETS}
    both_pads = median_ms(lambda: [render(touch, TASK.rendering) for _ in TASK.tactile])
    print(json.dumps(result | {"render_both_pads_ms": both_pads}, indent=2))


if __name__ == "__main__":
    main()
