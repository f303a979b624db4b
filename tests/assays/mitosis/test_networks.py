import numpy as np
import pytest
import torch

from mitoflow.assays.mitosis import settings
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.networks.resnet import Resnet18
from mitoflow.assays.mitosis.train import StageTask
from mitoflow.errors import MitoflowError
from mitoflow.training.optimisers import make_optimisers


def task_of(chosen):
    crops = np.random.default_rng(0).integers(0, 255, (9, 64, 64), dtype=np.uint8)
    examples = Examples(crops, crops > 128, np.arange(9) % 6, np.array([6, 3]), 6, False)
    return StageTask(examples, examples, chosen, 18)


@pytest.mark.parametrize(
    ("kind", "side", "states", "millions"),
    [
        (settings.BaseSettings, 96, [(32, 48, 48), (64, 24, 24), (128, 12, 12)], 78),
        (settings.TimeEncodedSettings, 224, [(128, 28, 28), (256, 14, 14), (512, 7, 7)], 45),
        (settings.PerFrameSettings, 224, [], 11),
    ],
)
def test_the_paper_presets_have_their_shapes_and_learn(kind, side, states, millions):
    chosen = kind(preset="paper", pretrained=None, **({"window": 2} if states else {}))
    assert (chosen.optimiser, chosen.steps) == ("adagrad", 10_000)
    task = task_of(chosen)
    torch.manual_seed(0)
    network = task.network()
    assert round(sum(one.numel() for one in network.parameters()) / 1e6) == millions
    batch = [torch.from_numpy(part[None]) for part in task.sample(np.random.default_rng(0))]
    with torch.no_grad():
        seen = network(batch[0])
    assert seen.logits.shape == (1, batch[0].shape[1], 6)
    assert [tuple(state.shape[1:]) for state in seen.states] == states
    assert not states or seen.reconstruction.shape == (1, 2, 1, side, side)

    (optimiser,) = make_optimisers(chosen.optimiser, network, 1e-6, chosen.weight_decay)
    (before := task.loss(network, *batch)).backward()
    optimiser.step()
    with torch.no_grad():
        assert task.loss(network, *batch) < before


@pytest.mark.parametrize("kind", [settings.BaseSettings, settings.TimeEncodedSettings])
def test_step_by_step_is_the_whole_sequence(kind):
    task = task_of(kind(side=64))
    network, crops = task.network().eval(), task.training.crops
    with torch.no_grad():
        whole = (
            network(torch.from_numpy(crops[None, :6, None] / np.float32(255))).logits[0].sigmoid()
        )
        stepped, short = task.classifier(network).probabilities([crops[:6], crops[6:]])
    assert stepped == pytest.approx((whole / whole.sum(1, keepdim=True)).numpy(), abs=1e-4)
    assert short.shape == (3, 6)


def test_imagenet_weights_fit(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    network = Resnet18(64)
    try:
        network.load_published(settings.PerFrameSettings(preset="paper").pretrained)
    except MitoflowError as error:
        assert "state_dict" not in str(error)
        pytest.skip(f"needs the model hub: {error}")
    assert network.bn1.running_var.std() > 0
