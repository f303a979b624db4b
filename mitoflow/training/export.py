"""From a trained network to a graph that runs without torch."""

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import nn

from mitoflow.imaging import Array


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
    from mitoflow.training.quantisation import save_quantised  # slow, and no trial needs it

    save_quantised(buffer.getvalue(), path, examples)


def as_function(network: nn.Module) -> Callable[[Array], Array]:
    """Call a network as an exported graph is called, so that validation shares that code."""
    device = next(network.parameters()).device
    return lambda images: network(torch.from_numpy(images).to(device)).float().cpu().numpy()
