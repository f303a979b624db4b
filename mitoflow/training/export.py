"""From a trained network to a graph that runs without torch."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from mitoflow.imaging import Array
from mitoflow.training.onnx_optimise import quicken


def export_graph(network: nn.Module, path: Path, examples: Sequence[Array], int8: bool) -> None:
    """Write an ONNX graph of any batch size and, if `examples` are (1, C, Y, X), image size."""
    sizes = {2: "y", 3: "x"} if examples[0].ndim == 4 else {}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The tracing exporter takes a tenth of the time and records no source paths in the file.
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(examples[0]),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            dynamic_axes={"image": {0: "batch"} | sizes},
            dynamo=False,
            opset_version=17,
        )
    if not int8:
        path.write_bytes(buffer.getvalue())
        return
    graph = onnx.load_from_string(buffer.getvalue())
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


def as_function(network: nn.Module) -> Callable[[Array], Array]:
    """Call a network as an exported graph is called, so that validation shares that code."""
    device = next(network.parameters()).device
    return lambda images: network(torch.from_numpy(images).to(device)).float().cpu().numpy()


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, examples: Sequence[Array]) -> None:
        self.remaining = iter(examples)

    def get_next(self) -> dict[str, Array] | None:
        example = next(self.remaining, None)
        return None if example is None else {"image": example}
