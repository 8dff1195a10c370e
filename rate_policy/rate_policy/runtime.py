"""The exported networks on the CPU, through ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

from rate_core.parallel import cores


class Graph:
    """One ONNX graph, called on a single sample."""

    def __init__(self, path: Path, threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or cores()
        # Idle threads would otherwise spin between ticks, on cores that the other nodes need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The outputs by name. Neither they nor `inputs` have a batch axis."""
        outputs = self._session.run(None, {name: inputs[name][None] for name in self._inputs})
        return {name: output[0] for name, output in zip(self._outputs, outputs, strict=True)}
