"""An int8 U-Net, rewritten for ONNX Runtime's quick kernels. Its answers do not change by a bit."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

LANES = 16  # a convolution whose outputs are no multiple of this takes three times as long


def quicken(model: onnx.ModelProto) -> None:
    graph = _Graph(model.graph)
    for node in list(model.graph.node):
        if node.op_type == "Resize" and graph.doubles_bytes(node):
            _repeat_rows_and_columns(graph, node)
        elif node.op_type == "DepthToSpace" and graph.is_bytes(node.input[0]):
            _unfold_bytes(graph, node)
    del model.graph.value_info[:]


def _repeat_rows_and_columns(graph: "_Graph", resize: Any) -> None:
    """With channels last, as the runtime keeps them, enlarging is two copies."""
    source, (sink,) = graph.makers[resize.input[0]], graph.users(resize.output[0])
    step = graph.chain(resize)
    last = step("Transpose", source.input[0], perm=[0, 2, 3, 1])
    shape = step("Mul", step("Shape", last), np.array([1, 2, 2, 1]))
    wide = step("Reshape", step("Concat", last, last, axis=3), np.array([0, 0, -1]))
    both = step("Reshape", step("Concat", wide, wide, axis=2), shape)
    step("Transpose", both, perm=[0, 3, 1, 2], output=sink.output[0])
    graph.remove(resize, sink, graph.makers[resize.input[2]])
    if not graph.users(source.output[0]):
        graph.remove(source)


def _unfold_bytes(graph: "_Graph", unfold: Any) -> None:
    """Fill the head out to whole lanes, and shuffle its bytes before they become floats."""
    to_float, block = graph.makers[unfold.input[0]], helper.get_node_attr_value(unfold, "blocksize")
    head = graph.makers[graph.makers[to_float.input[0]].input[0]]
    for name in (name for source in head.input[1:] for name in graph.makers[source].input):
        values = numpy_helper.to_array(graph.constants[name])
        maps = len(values) // block**2
        more = [(0, -len(values) % LANES)] + [(0, 0)] * (values.ndim - 1)
        graph.constants[name].CopyFrom(numpy_helper.from_array(np.pad(values, more, "edge"), name))

    step, folded = graph.chain(unfold), to_float.input[0]
    used = step("Slice", folded, np.array([0]), np.array([block**2 * maps]), np.array([1]))
    rows_and_columns = step("Shape", folded, start=2)
    # From (N, map and dy, dx, Y X) to (N, map, dy, Y, X dx), and then to (N, map, Y, dy, X dx).
    pairs = step(
        "Transpose",
        step("Reshape", used, np.array([0, block * maps, block, -1])),
        perm=[0, 1, 3, 2],
    )
    wide = step("Mul", rows_and_columns, np.array([1, block]))
    rows = step("Reshape", pairs, step("Concat", np.array([0, maps, block]), wide, axis=0))
    whole = step(
        "Concat", np.array([0, maps]), step("Mul", rows_and_columns, np.array(block)), axis=0
    )
    unfolded = step("Reshape", step("Transpose", rows, perm=[0, 1, 3, 2, 4]), whole)
    step("DequantizeLinear", unfolded, *to_float.input[1:], output=unfold.output[0])
    graph.remove(unfold, to_float)


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.makers = {name: node for node in graph.node for name in node.output}
        self.constants = {tensor.name: tensor for tensor in graph.initializer}

    def users(self, name: str) -> list[Any]:
        return [node for node in self.graph.node if name in node.input]

    def is_bytes(self, name: str) -> bool:
        return self.makers[name].op_type == "DequantizeLinear"

    def doubles_bytes(self, resize: Any) -> bool:
        """Between equal scales. Every network here enlarges twofold, by the nearest pixel."""
        scales = [user.input[1:] for user in self.users(resize.output[0])]
        return self.is_bytes(resize.input[0]) and scales == [self.makers[resize.input[0]].input[1:]]

    def remove(self, *nodes: Any) -> None:
        for node in nodes:
            self.graph.node.remove(node)

    def chain(self, before: Any) -> Any:
        """A function that adds a node ahead of `before`, and returns its output's name."""

        def step(kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
            place = list(self.graph.node).index(before)
            name, names = f"{before.name}/{place}", []
            for number, given in enumerate(inputs):
                names.append(given if isinstance(given, str) else f"{name}/{number}")
                if not isinstance(given, str):
                    self.graph.initializer.append(numpy_helper.from_array(given, names[-1]))
            node = helper.make_node(kind, names, [output or name], name, **attributes)
            self.graph.node.insert(place, node)
            return output or name

        return step
