"""From a float graph to one of 8-bit integers."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization

from mitoflow.imaging import Array
from mitoflow.training.onnx_optimise import quicken


def save_quantised(float_graph: bytes, path: Path, examples: Sequence[Array]) -> None:
    """The range of each layer's output is taken from the examples."""
    graph = onnx.load_from_string(float_graph)
    convolutions = [node.name for node in graph.graph.node if node.op_type == "Conv"]
    logging.disable(logging.WARNING)  # advice to pre-process, which tracing has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "float.onnx")
            onnx.save(graph, source)
            quantization.quantize_static(
                source,
                path,
                _Examples(examples),
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # 7-bit weights cannot overflow on processors without VNNI
                op_types_to_quantize=["Conv", "Relu", "LeakyRelu", "Add", "Resize", "Concat"],
                nodes_to_exclude=convolutions[:1],  # dim objects need the input's full precision
            )
    finally:
        logging.disable(logging.NOTSET)
    quicken(quantised := onnx.load(path))
    onnx.save(quantised, path)


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Sequence[Array]) -> None:
        self.remaining = iter(examples)

    def get_next(self) -> dict[str, Array] | None:
        example = next(self.remaining, None)
        return None if example is None else {"image": example}
