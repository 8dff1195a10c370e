"""The runtimes worth trying on this machine."""

import hashlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from rate_core.progress import say, track
from rate_policy.cadence import STACKS
from rate_policy.export import HEAD, example_values, export_parts, load_network
from rate_policy.folder import Manifest
from rate_policy.runtime.base import Arrays, Runtime
from rate_policy.runtime.cpu import CpuRuntime, Graph
from rate_policy.runtime.cuda import PRECISIONS, TorchRuntime
from rate_policy.runtime.inference import Inference
from rate_training.optimise.calibration import CalibrationSet
from rate_training.optimise.quantise import quantise_encoder, quantise_head

_TIMING_S, _FEWEST_TIMINGS = 0.15, 7


@dataclass(frozen=True)
class Candidate:
    """`network_ms` is a step's mean time without preprocessing; on the CPU it is the sum of its graphs' own times."""

    runtime: Runtime
    device: Literal["cpu", "cuda"]
    network_ms: float
    graphs: tuple[Path, ...] = ()


class _Remembering(Graph):
    """An encoder that many candidates share. It runs once for each input."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._known: dict[bytes, Arrays] = {}

    def __call__(self, inputs: Arrays) -> Arrays:
        if (key := hashlib.sha256(inputs[self.inputs[0]].tobytes()).digest()) not in self._known:
            self._known[key] = super().__call__(inputs)
        return self._known[key]


def median_ms(call: Callable[[], object]) -> float:
    """How long `call` takes once it is warm."""
    call()
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < _TIMING_S or len(stamps) <= _FEWEST_TIMINGS:
        call()
        stamps.append(time.perf_counter())
    return 1000 * float(np.median(np.diff(stamps)))


def step_ms(step: Callable[[], object], manifest: Manifest) -> float:
    """The mean time of a policy's `step`, over a whole cycle of its cadence."""
    return median_ms(lambda: [step() for _ in range(manifest.cycle)]) / manifest.cycle


def network_ms(runtime: Runtime, manifest: Manifest, inputs: Arrays) -> float:
    """`step_ms`, without preprocessing."""
    return step_ms(partial(Inference(manifest, runtime).step, inputs), manifest)


def _encoder_inputs(source: str, samples: list[Arrays]) -> list[np.ndarray]:
    """An encoder of single images gets each sensor's in turn."""
    if source not in STACKS:
        return [sample[source] for sample in samples]
    stacks = (sample[STACKS[source]] for sample in samples)
    return [stack[number % len(stack), None] for number, stack in enumerate(stacks)]


def cpu_candidates(policy: Path, manifest: Manifest, calibration: CalibrationSet, scratch: Path) -> Iterator[Candidate]:
    """Every way of putting some of the policy's parts in int8, since touch may need more precision."""
    network, task = load_network(policy), manifest.task
    values = {name: each[0].numpy() for name, each in example_values(network, manifest).items()}
    runs = {
        "view": len(task.cameras),
        "pad_contact": len(task.tactile),
        "risk": 1,
    }  # in a cycle; others run each step
    files, options = export_parts(network, manifest, scratch), []
    for part, exact in track(files.items(), "Quantising", len(files)):
        paths = [exact]
        if part != "risk":  # its LSTM stays in full precision
            paths.append(exact.with_suffix(".int8.onnx"))
            if part == HEAD:
                quantise_head(*paths)
            else:
                quantise_encoder(exact, paths[1], _encoder_inputs(network.encoders()[part][0], calibration.samples))
        share = runs.get(part, manifest.cycle) / manifest.cycle
        graphs = map(Graph if part == HEAD else _Remembering, paths)
        options.append([(graph, share * median_ms(partial(Graph.__call__, graph, values))) for graph in graphs])
    quantisable = sum(len(forms) > 1 for forms in options)
    for combination in itertools.product(*options):
        chosen, times_ms = zip(*combination, strict=True)
        if in_int8 := [part for part, graph in zip(files, chosen, strict=True) if graph.path != files[part]]:
            name = "cpu int8" if len(in_int8) == quantisable else f"cpu int8 {', '.join(in_int8)}"
            yield Candidate(CpuRuntime(name, chosen), "cpu", sum(times_ms), tuple(graph.path for graph in chosen))


def cuda_candidates(policy: Path, manifest: Manifest, calibration: CalibrationSet) -> Iterator[Candidate]:
    """Half and full precision, each as CUDA graphs."""
    for precision in PRECISIONS:
        try:
            runtime = TorchRuntime(load_network(policy), manifest, precision)
        except RuntimeError as error:
            say(f"The GPU cannot run the policy in {precision}: {error}")
        else:
            yield Candidate(runtime, "cuda", network_ms(runtime, manifest, calibration.samples[0]))
