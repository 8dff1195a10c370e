"""A network to a policy folder, and back."""

import warnings
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch

from rate_core.files import atomic
from rate_policy.folder import ACTION_GRAPH, TOUCH_GRAPH, WEIGHTS, Manifest, read_manifest, write_manifest
from rate_policy.networks.rate import RateNetwork

HEAD = "transformer"
_OPSET = 17
Tensors = dict[str, torch.Tensor]


@torch.no_grad()
def save_policy(folder: Path, network: RateNetwork, manifest: Manifest) -> None:
    """Write a new policy folder: the weights, and the graphs that the controller runs. `network` ends on the CPU."""
    values = example_values(network.cpu().eval(), manifest)
    # An encoder has a graph apart only if the controller remembers what it gives. `touch.onnx` has the pads' encoders.
    graphs: dict[str, list[str]] = {name: [] for name in manifest.graphs}
    for name, (source, _) in network.encoders().items():
        file = TOUCH_GRAPH if source == "tactile" else f"{name}.onnx"
        graphs[file if file in graphs else ACTION_GRAPH].append(name)
    with atomic(folder) as scratch:
        scratch.mkdir()
        save_weights(network, scratch / WEIGHTS)
        _export_head(network, graphs.pop(ACTION_GRAPH), values, scratch / ACTION_GRAPH)
        for file, encoders in graphs.items():
            _export_encoders(network, encoders, values, scratch / file)
        write_manifest(scratch, manifest)


@torch.no_grad()
def export_parts(network: RateNetwork, manifest: Manifest, folder: Path) -> dict[str, Path]:
    """A graph for each encoder and then one for the `HEAD`, so that each can have a precision of its own."""
    values = example_values(network, manifest)
    paths = {name: folder / f"{name}.onnx" for name in (*network.encoders(), HEAD)}
    for name in network.encoders():
        _export_encoders(network, [name], values, paths[name])
    _export_head(network, [], values, paths[HEAD])
    return paths


@torch.no_grad()
def example_values(network: RateNetwork, manifest: Manifest) -> Tensors:
    """A sample of every input and output of the encoders, and of every input of `decide`, by name."""
    task, config, lags = manifest.task, manifest.network, len(manifest.network.history.lags_s)
    pads, frames, features = len(task.tactile), config.history.frames, config.tactile.features

    def images(count: int, size: int) -> torch.Tensor:
        return torch.zeros(1, count, size, size, 3, dtype=torch.uint8)

    values = {
        "state": torch.zeros(1, len(task.joints)),
        "cameras": images(len(task.cameras), config.vision.size),
        "camera": images(1, config.vision.size),
        "tactile": images(pads, config.tactile.size),
        "pad": images(1, config.tactile.size),
        "history": torch.zeros(1, frames, config.history.features),
        "pad_contacts": torch.zeros(1, frames, pads, features),
        "rest": torch.zeros(1, pads, features),
        "past_touch": torch.zeros(1, lags, pads, features),
        "past_motion": torch.zeros(1, lags, len(task.joints)),
    }
    values |= {name: encoder(values[source]) for name, (source, encoder) in network.encoders().items()}
    return values | ({"vision": values["view"].repeat(1, len(task.cameras), 1)} if network.cadence else {})


def load_network(folder: Path) -> RateNetwork:
    """The torch network of a saved policy, in evaluation mode."""
    manifest = read_manifest(folder)
    network = RateNetwork(manifest.task, manifest.network, manifest.parts)
    network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    return network.eval()


def save_weights(module: torch.nn.Module, path: Path) -> None:
    """Write a module's state as safetensors."""
    path.write_bytes(safetensors.torch.save({name: value.contiguous() for name, value in module.state_dict().items()}))


def _export_encoders(network: RateNetwork, names: list[str], values: Tensors, path: Path) -> None:
    """They have one input, which is the same."""
    sources, encoders = zip(*(network.encoders()[name] for name in names), strict=True)
    part = _Part(network, lambda images: tuple(encoder(images) for encoder in encoders))
    _export(part, {sources[0]: values[sources[0]]}, names, path)


def _export_head(network: RateNetwork, own_encoders: list[str], values: Tensors, path: Path) -> None:
    """`decide`, which takes the images of its `own_encoders` in place of their features."""
    encoders = {name: network.encoders()[name] for name in own_encoders}
    sources = {name: encoders[name][0] if name in encoders else name for name in network.head_inputs()}

    def decide(*inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = zip(sources, inputs, strict=True)
        return network.decide(**{name: encoders[name][1](each) if name in encoders else each for name, each in given})

    outputs = ["chunk"] if network.alert_head is None else ["chunk", "alert"]
    _export(_Part(network, decide), {source: values[source] for source in sources.values()}, outputs, path)


class _Part(torch.nn.Module):
    def __init__(self, network: RateNetwork, run: Callable[..., object]) -> None:
        super().__init__()
        self.network, self._run = network, run
        self.eval()

    def forward(self, *inputs: torch.Tensor) -> object:
        return self._run(*inputs)


def _export(module: torch.nn.Module, inputs: Tensors, outputs: list[str], path: Path) -> None:
    # The tracing exporter takes a second where torch.export takes many. Its warnings are about shapes that may vary,
    # and ours are fixed.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=False,
        )
