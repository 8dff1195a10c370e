"""A part's graph in int8."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from rate_policy.runtime.cpu import Graph

_BIAS_SAMPLES = 32


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, name: str, samples: Sequence[np.ndarray]) -> None:
        self._feeds = ({name: sample[None]} for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise_encoder(source: Path, target: Path, samples: Sequence[np.ndarray]) -> None:
    """Its ResNet runs in int8 from end to end, with ranges from `samples`. The last linear layers stay as they are."""
    with _quietly():
        quantization.quant_pre_process(source, target, skip_symbolic_shape=True)
        graph = onnx.load(target).graph
        quantization.quantize_static(
            target,
            target,
            _Samples(graph.input[0].name, samples),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
            nodes_to_exclude=[node.name for node in graph.node if "projection" in node.name or "/fc/" in node.name],
            per_channel=True,
            reduce_range=saturates(),
            activation_type=quantization.QuantType.QUInt8,
        )
    _correct_bias(source, target, samples[:: -(-len(samples) // _BIAS_SAMPLES) | 1])  # odd, as cameras alternate


def _correct_bias(exact: Path, quantised: Path, samples: Sequence[np.ndarray]) -> None:
    """Take the mean error off the output. A robot's images are much alike, and so are their rounding errors."""
    model = onnx.load(quantised)
    source, output = model.graph.input[0].name, model.graph.output[0].name
    wanted, given = (
        np.mean([graph({source: sample})[output] for sample in samples], axis=0)
        for graph in map(Graph, (exact, quantised))
    )
    for node in model.graph.node:
        node.output[:] = ["biased" if name == output else name for name in node.output]
    model.graph.initializer.append(onnx.numpy_helper.from_array(wanted - given, "correction"))
    model.graph.node.append(onnx.helper.make_node("Add", ["biased", "correction"], [output]))
    onnx.save(model, quantised)


def quantise_head(source: Path, target: Path) -> None:
    """The transformer's weights, with each activation's range found as it runs. The risk pathway stays as it is."""
    # Not pre-processed, which would fuse its products into nodes that the quantiser passes over.
    nodes = [node.name for node in onnx.load(source).graph.node if "/encoder/" in node.name or "/decoder/" in node.name]
    with _quietly():
        quantization.quantize_dynamic(
            source, target, ["MatMul"], per_channel=True, reduce_range=saturates(), nodes_to_quantize=nodes
        )


def saturates() -> bool:
    """Whether this CPU clips a sum of two int8 products, as one without VNNI does. Weights then get seven bits."""
    helper, types, size = onnx.helper, onnx.TensorProto, 64
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "saturation",
        [helper.make_tensor_value_info("x", types.UINT8, (size, size))],
        [helper.make_tensor_value_info("y", types.INT32, (size, size))],
        [onnx.numpy_helper.from_array(np.full((size, size), 127, np.int8), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return bool((session.run(None, {"x": np.full((size, size), 255, np.uint8)})[0] != size * 255 * 127).any())


@contextmanager
def _quietly() -> Iterator[None]:
    """The quantiser gives its advice to the root logger."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
