import numpy as np
import onnx
import pytest
import torch

from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.nuclei.network import NucleusNet
from mitoflow.training import export, onnx_optimise


@pytest.mark.parametrize("widths", [[16, 32, 48], [5, 7, 7, 9]])
def test_the_rewritten_graph_gives_the_very_same_answers(tmp_path, monkeypatch, widths):
    torch.manual_seed(0)
    network, random = NucleusNet(widths, 1), np.random.default_rng(0)
    examples = [random.random((1, 1, 32, 32), np.float32)]
    export.export_graph(network, quick := tmp_path / "quick.onnx", examples, int8=True)
    monkeypatch.setattr(onnx_optimise, "quicken", lambda model: None)
    export.export_graph(network, plain := tmp_path / "plain.onnx", examples, int8=True)

    assert not {node.op_type for node in onnx.load(quick).graph.node} & {"Resize", "DepthToSpace"}
    for shape in [(1, 1, 16, 16), (3, 1, 48, 80)]:
        images = random.random(shape, np.float32)
        first, second = (load_graph(path, Hardware())(images) for path in (quick, plain))
        assert np.array_equal(first, second) and len(np.unique(first)) > 2
