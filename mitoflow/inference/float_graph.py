"""An int8 graph rewritten in floats, since CUDA has no kernels for it.

Each activation is still rounded and clipped to its 256 levels. The thresholds that were chosen on
the int8 graph therefore hold, and a GPU gives the answers of a CPU.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mitoflow.imaging import Array


def in_floats(content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    graph, nodes = model.graph, list[onnx.NodeProto]()
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def add(kind: str, source: str, output: str, *values: Array) -> str:
        names = [f"{output}/{number}" for number in range(len(values))]
        constants.update(zip(names, (np.asarray(v, np.float32) for v in values), strict=True))
        nodes.append(helper.make_node(kind, [source, *names], [output]))
        return output

    for node in graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            nodes.append(node)
            continue
        source, output = node.input[0], node.output[0]
        scale, zero = constants[node.input[1]], constants[node.input[2]].astype(np.float32)
        if source in constants:
            axis = next((given.i for given in node.attribute if given.name == "axis"), 1)
            shape = [-1 if n == axis else 1 for n in range(constants[source].ndim)]
            shape = shape if scale.size > 1 else []
            levels = constants[source].astype(np.float32) - zero.reshape(shape)
            constants[output] = levels * scale.reshape(shape)
        elif node.op_type == "QuantizeLinear":  # to levels that are counted from zero's
            rounded = add("Round", add("Div", source, f"{output}/scaled", scale), f"{output}/round")
            add("Clip", rounded, output, -zero, 255 - zero)
        else:
            add("Mul", source, output, scale)

    used = {name for node in nodes for name in node.input}
    kept = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    return model.SerializeToString()
