import numpy as np
import pytest
import torch
from scipy.stats import mannwhitneyu

from mitoflow.assays.cell_cycle.features import filled, measured
from mitoflow.assays.cell_cycle.networks import GradCam, Published, Slim
from mitoflow.assays.cell_cycle.search import steel_dwass
from mitoflow.training.scores import calibration_error
from pipelines.cell_cycle.cue import peaks_on_the_cue


def test_the_papers_largest_network_has_143_million_parameters():
    with torch.device("meta"):
        network = Published(2, 2, 130, 6, 50, 0.5)
    assert round(sum(one.numel() for one in network.parameters()) / 1e6) == 143


@pytest.mark.parametrize(
    "build", [lambda: Slim(2, 3, 40, 8), lambda: Published(2, 3, 40, 2, 4, 0.5)]
)
def test_grad_cam_agrees_with_autograd(build):
    torch.manual_seed(0)
    network, images = build().eval(), torch.randn(4, 2, 40, 40)
    held = []
    network.body.register_forward_hook(lambda *call: held.append(call[-1]))
    logits = network(images)[:, :-1]
    for number in range(3):
        lead = (logits[:, number] - logits.mean(1)).sum()
        (gradient,) = torch.autograd.grad(lead, held[0], retain_graph=True)
        expected = (gradient.mean((2, 3), keepdim=True) * held[0]).sum(1).relu()
        assert torch.allclose(GradCam(network)(images)[:, number], expected, atol=1e-6)


def test_grad_cam_finds_a_planted_cue():
    assert peaks_on_the_cue(shuffled=False, steps=100) >= 0.9


def test_features_and_filling_leave_out_a_neighbour():
    crop = np.zeros((1, 1, 32, 32), np.float32)
    crop[..., 12:20, 12:20], crop[..., 12:16, 12:20], crop[..., :4, :4] = 2, 4, 9
    assert measured(crop, [1.0]).tolist() == [[64, 3, 1]]
    assert np.unique(filled(crop, [1.0]), return_counts=True)[0].tolist() == [0, 3]


def test_steel_dwass_is_the_rank_test_for_two_groups_and_stricter_for_three():
    a, b = [1, 2, 2, 4, 5, 7], [4, 6, 8, 9, 9]
    two = steel_dwass({"a": a, "b": b})["a", "b"]
    assert two == pytest.approx(
        mannwhitneyu(a, b, use_continuity=False, method="asymptotic").pvalue
    )
    assert two < steel_dwass({"a": a, "b": b, "c": b})["a", "b"] < 3 * two


def test_calibration_error():
    assert calibration_error(
        np.array([0, 0, 0, 1]), np.tile([0.95, 0.05], (4, 1))
    ) == pytest.approx(0.2)
