import pickle

import numpy as np
import onnx
import pytest

from mitoflow.assays.contract import Method
from mitoflow.inference.float_graph import in_floats
from mitoflow.inference.runtime import Graph, Hardware
from mitoflow.nuclei.phenotypes import SIDE
from tests.drawing import draw_field


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("segment", "graph.onnx"),
        ("segment", "second_look.onnx"),
        ("clsa", "graph.onnx"),
        ("phenotype", "graph.onnx"),
    ],
)
def test_the_graph_for_a_gpu_has_only_floats_and_answers_as_the_int8_one(method, name):
    content = (Method.named("micronuclei", method).shipped / name).read_bytes()
    rewritten = onnx.load_from_string(in_floats(content))
    onnx.checker.check_model(rewritten, full_check=True)
    assert not any("uantize" in node.op_type for node in rewritten.graph.node)
    types = {tensor.data_type for tensor in rewritten.graph.initializer}
    assert types <= {onnx.TensorProto.FLOAT, onnx.TensorProto.INT64}

    channels = rewritten.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    side = SIDE if method == "phenotype" else 128
    pixels = draw_field(0).image[:side, :side].astype(np.float32)
    images = np.repeat((pixels / pixels.max()).reshape(-1, 1, side, side), channels, 1)
    int8, floats = (Graph(c, Hardware())(images) for c in (content, rewritten.SerializeToString()))
    assert np.abs(int8 - floats).mean() < 0.005 * np.ptp(int8)


def test_a_gpu_that_is_only_on_the_workers_is_asked_for_there():
    assert pickle.loads(pickle.dumps(Hardware("remote_cuda"))) == Hardware("cuda")
    assert pickle.loads(pickle.dumps(Hardware("cpu", 3))) == Hardware("cpu", 3)
