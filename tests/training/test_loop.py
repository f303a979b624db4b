import numpy as np
import onnxruntime
import pytest
import torch

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import open_model, seal
from mitoflow.inference.runtime import Hardware, in_full_batches, load_graph
from mitoflow.training.batches import batches
from mitoflow.training.loop import fit
from mitoflow.training.optimisers import make_optimisers
from mitoflow.training.settings import LoopSettings
from tests.training.line import LineTask


def weights(report):
    return torch.nn.utils.parameters_to_vector(report.network.parameters())


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
def test_it_learns_and_resumes_exactly(tmp_path, optimiser):
    settings = LoopSettings(steps=120, optimiser=optimiser, learning_rate=0.05, weight_decay=0)
    for whole in fit(LineTask(), settings):
        whole.save(tmp_path / str(whole.step))
    assert whole.metrics["loss"] < 0.01
    resumed = list(fit(LineTask(), settings, tmp_path / "60"))
    assert [report.step for report in resumed] == [90, 120]
    assert torch.equal(weights(resumed[-1]), weights(whole))


@pytest.mark.parametrize("name", ["muon", "adamw", "sgd", "adagrad", "rmsprop"])
def test_an_optimiser_takes_the_steps_of_the_class_that_it_is_made_from(name, monkeypatch):
    def trained():
        torch.manual_seed(0)
        network = torch.nn.Sequential(
            torch.nn.Conv2d(2, 3, 3, bias=False), torch.nn.Conv2d(3, 1, 1)
        )
        optimisers = make_optimisers(name, network, 0.01, 0.1)
        for _ in range(3):
            network(torch.randn(4, 2, 5, 5)).square().mean().backward()
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
        return torch.nn.utils.parameters_to_vector(network.parameters())

    eager = trained()
    monkeypatch.setattr("mitoflow.training.optimisers._eager", lambda kind: kind)
    assert torch.equal(eager, trained())


def test_the_seed_decides_the_result():
    a, b, c = (
        weights(next(fit(LineTask(), LoopSettings(steps=8, seed=seed)))) for seed in (1, 1, 2)
    )
    assert torch.equal(a, b) and not torch.equal(a, c)


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    (tmp_path / "graph.onnx").write_text("graph")
    seal(tmp_path, {"assay": "a", "method": "m", "data": {}})
    assert open_model(tmp_path).method == "m"
    (tmp_path / "graph.onnx").write_text("grap")
    with pytest.raises(MitoflowError, match=r"graph\.onnx is missing or damaged"):
        open_model(tmp_path)
    (tmp_path / "model.json").write_text('{"format": 99}')
    with pytest.raises(MitoflowError, match="format 99"):
        open_model(tmp_path)


@pytest.mark.parametrize("count", [1, 23, 24, 50])
def test_a_gpu_is_always_given_batches_of_one_size(count):
    sizes = set()

    def double(images):
        sizes.add(len(images))
        return 2 * images

    windows = np.random.default_rng(0).random((count, 1, 80, 80))
    assert np.array_equal(in_full_batches(double, windows), 2 * windows)
    assert sizes == {23}


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="has CUDA"
)
def test_cuda_is_never_replaced_by_the_cpu_in_silence():
    with pytest.raises(MitoflowError, match="onnxruntime-gpu"):
        load_graph(Method.named("micronuclei").shipped / "graph.onnx", Hardware("cuda"))


def test_batches_are_the_same_when_drawn_ahead_in_other_processes():
    def sample(random):
        return random.normal(size=(2, 3)), random.integers(0, 9, 1)

    here, ahead = (list(batches(sample, 5, range(3, 9), range(1, 6, 2), n)) for n in (0, 2))
    assert [part.shape for part in here[0]] == [(3, 2, 3), (3, 1)]
    assert not torch.equal(here[0][0], here[1][0])
    torch.testing.assert_close(ahead, here, rtol=0, atol=0)
