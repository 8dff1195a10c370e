"""Where the tick's time goes, and three other ways to run its parts.

    .venv/bin/python benchmarks/tick_parts.py POLICY

POLICY is of the paper preset, with a cadence and a saved runtime. OpenVINO is timed if it can be imported. Install it
with `--no-deps`, which leaves out its telemetry.
"""

import importlib.util
import itertools
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from harness import TASK, processor, report, spread, timings_ms
from onnxruntime.quantization import quantize_static
from sensors import rig_frames

from rate_core.trajectory import PLAN_STEPS
from rate_policy import Controller
from rate_policy.export import HEAD, example_values, export_parts, load_network
from rate_policy.folder import read_manifest
from rate_policy.runtime.cpu import Graph
from rate_training.optimise.quantise import quantise_encoder, quantise_head

ROUNDS = 8


def by_phase(policy: Path) -> dict[str, dict[str, float]]:
    """The steps' times, by their place in the cadence's cycle."""
    controller, frames = Controller.load(policy), itertools.cycle(rig_frames(TASK, 24))
    cycle = controller.manifest.cycle
    times = np.reshape(timings_ms(lambda: controller.step(next(frames)[0]), 100 * cycle), (-1, cycle))
    return {f"step {step}": spread(each) for step, each in enumerate(times.T, 1)} | {"all": spread(times.ravel())}


def alternatives(policy: Path, scratch: Path) -> dict[str, dict[str, float]]:
    """In int8: an encoder on two images, and the transformer. What they compute does not change their time."""
    manifest, network = read_manifest(policy), load_network(policy)
    values = {name: each[0].numpy() for name, each in example_values(network, manifest).items()}
    files, int8 = export_parts(network, manifest, scratch), scratch / "encoder.int8.onnx"
    quantise_encoder(files["view"], int8, [values["camera"]])
    wide, narrow, pool, both = Graph(int8, 2), Graph(int8, 1), ThreadPoolExecutor(2), [values] * 2
    ways = {"two threads each": lambda: [*map(wide, both)], "one on each core": lambda: [*pool.map(narrow, both)]}
    if importlib.util.find_spec("openvino"):
        import openvino

        samples = SimpleNamespace(get_next=partial(next, iter([{"camera": values["camera"][None]}]), None))
        quantize_static(files["view"], int8, samples, per_channel=True)  # it cannot read our operators
        compiled = openvino.Core().compile_model(int8, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        ways["OpenVINO"] = lambda: [*map(compiled, [values["camera"][None]] * 2)]

    decoder, scales = network.act.decoder, network.normaliser
    for queries in (len(decoder.queries), PLAN_STEPS + manifest.aggregation.horizon - 1):
        decoder.queries = torch.nn.Parameter(decoder.queries[:queries])
        scales.action_mean, scales.action_scale = scales.action_mean[:queries], scales.action_scale[:queries]
        quantise_head(export_parts(network, manifest, scratch)[HEAD], head := scratch / f"{queries}.onnx")
        ways[f"transformer, {queries} queries"] = partial(Graph(head), values)

    times = defaultdict(list)
    for _, (name, way) in itertools.product(range(ROUNDS), ways.items()):
        times[name] += timings_ms(way, 20)
    return {name: spread(each) for name, each in times.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as work:
        report({"processor": processor(), "parts": alternatives(folder, Path(work)), "ticks": by_phase(folder)})
