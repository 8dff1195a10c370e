"""The torch network on a GPU, as CUDA graphs. On the CPU the same code runs eagerly, which is how it is tested."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch

from rate_policy.export import example_values
from rate_policy.folder import Manifest
from rate_policy.networks.rate import RateNetwork
from rate_policy.networks.resnet import fold_norms
from rate_policy.runtime.base import Arrays

PRECISIONS = {"fp16": torch.float16, "fp32": torch.float32}
_WARM_UP_RUNS = 3


class TorchRuntime:
    """Inputs are copied into tensors that never move, which is what lets a step be replayed."""

    def __init__(self, network: RateNetwork, manifest: Manifest, precision: str, device: str = "cuda") -> None:
        self.name, self._on_gpu = f"{device} {precision}", device == "cuda"
        network = copy.deepcopy(network).eval().requires_grad_(False)
        examples = example_values(network, manifest)
        self._network = network.to(device)
        fold_norms(network)
        for part in network.children():
            if part is not network.normaliser:  # half precision would round a joint to a milliradian
                part.to(PRECISIONS[precision], memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._staged = {name: each.pin_memory() if self._on_gpu else each for name, each in examples.items()}
        self._values = {name: each.to(device, copy=True) for name, each in examples.items()}
        for name in {"vision", "risk"} & examples.keys():  # features that the memory may hand back
            self._values[name] = self._values[name].to(PRECISIONS[precision])
        self._outputs: dict[str, torch.Tensor] = {}
        self._remembered = {"contact", "view", "pad_contact", "risk", *["touch"] * manifest.parts.relative}
        self._sources = {name: source for name, (source, _) in network.encoders().items()}
        self._streams = {name: torch.cuda.Stream() for name in self._sources if self._on_gpu}
        self._encoders = {name: self._compile(partial(self._run_encoder, name)) for name in self._sources}
        self._decide = self._compile(self._run_head)

    def encode(self, inputs: Arrays) -> Arrays:
        """The encoders run side by side on a GPU, which two images at a time would leave mostly idle."""
        self._upload(inputs)
        due = [name for name, source in self._sources.items() if source in inputs]
        streams = {name: self._streams[name] for name in due if self._on_gpu}
        for stream in streams.values():
            stream.wait_stream(torch.cuda.current_stream())
        for name in due:
            with torch.cuda.stream(streams[name]) if self._on_gpu else nullcontext():
                self._encoders[name]()
        for stream in streams.values():
            torch.cuda.current_stream().wait_stream(stream)
        return {name: self._download(self._values[name]) for name in due if name in self._remembered}

    def decide(self, recalled: Arrays) -> Arrays:
        self._upload(recalled)
        self._decide()
        return {name: self._download(output) for name, output in self._outputs.items()}

    def _run_encoder(self, name: str) -> None:
        source, encoder = self._network.encoders()[name]
        self._values[name] = encoder(self._values[source])

    def _run_head(self) -> None:
        outputs = self._network.decide(**{name: self._values[name] for name in self._network.head_inputs()})
        self._outputs = dict(zip(("chunk", "alert"), outputs, strict=False))

    def _compile(self, run: Callable[[], None]) -> Callable[[], None]:
        if not self._on_gpu:
            return run
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            with torch.cuda.stream(side):
                for _ in range(_WARM_UP_RUNS):
                    run()
            torch.cuda.synchronize()
            with torch.cuda.graph(graph, stream=side):  # graphs of one stream would share their scratch memory
                run()
        graph.replay()
        return graph.replay

    def _upload(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self._staged[name].numpy()[0] = array
            self._values[name].copy_(self._staged[name], non_blocking=True)

    @staticmethod
    def _download(tensor: torch.Tensor) -> np.ndarray:
        return tensor[0].cpu().numpy().astype(np.float32)
