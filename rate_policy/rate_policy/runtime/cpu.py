"""The exported networks on the CPU, through ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from rate_core.parallel import cores
from rate_policy.folder import Manifest
from rate_policy.runtime.base import Arrays

FULL_PRECISION = "cpu fp32"


class Graph:
    """One ONNX graph, called on a single sample."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.path, options = path, onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or cores()
        # Idle threads would otherwise spin between ticks, on cores that the other nodes need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # That fusion's kernel is slower than the sum and the layer norm that it replaces.
        self._session = onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self.inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        """The outputs by name."""
        outputs = self._session.run(None, {name: inputs[name][None] for name in self.inputs})
        return {name: output[0] for name, output in zip(self._outputs, outputs, strict=True)}


class CpuRuntime:
    """Encoders, and then the graph that decides from what they gave."""

    def __init__(self, name: str, graphs: Sequence[Graph]) -> None:
        self.name = name
        *self._encoders, self._head = graphs
        self._values: dict[str, np.ndarray] = {}

    def encode(self, inputs: Arrays) -> Arrays:
        self._values |= inputs
        for encoder in self._encoders:
            if encoder.inputs[0] in inputs:
                self._values |= encoder(inputs)
        return self._values

    def decide(self, recalled: Arrays) -> Arrays:
        return self._head({**self._values, **recalled})


def full_precision(folder: Path, manifest: Manifest, threads: int | None = None) -> CpuRuntime:
    """The graphs that every policy has, and against which any other runtime is judged."""
    return CpuRuntime(FULL_PRECISION, [Graph(folder / name, threads) for name in manifest.graphs])
