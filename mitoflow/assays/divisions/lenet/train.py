"""LeNet, trained on binary patches of cells or on handwritten digits."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mitoflow.assays.divisions.examples import read_examples
from mitoflow.assays.divisions.lenet.detector import SIDE, as_input, judge, load_judge
from mitoflow.assays.divisions.published.patches import balanced_set
from mitoflow.assays.divisions.scores import described, validate
from mitoflow.assays.divisions.settings import LenetSettings
from mitoflow.imaging import Array
from mitoflow.imaging.scene import naming
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware
from mitoflow.storage import read_arrays
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph


def lenet(classes: int) -> nn.Module:
    """As in MatConvNet's MNIST example, whose only ReLU follows the third layer."""
    return nn.Sequential(
        nn.Conv2d(1, 20, 5),
        nn.MaxPool2d(2),
        nn.Conv2d(20, 50, 5),
        nn.MaxPool2d(2),
        nn.Conv2d(50, 500, 4),
        nn.ReLU(),
        nn.Conv2d(500, classes, 1),
        nn.Flatten(),
    )


class LenetTask:
    def __init__(self, patches: Path, settings: LenetSettings, start: Model | None) -> None:
        self.settings, self.start = settings, start
        self.validation = read_examples(patches, "validation")
        self.items: list[tuple[int, Warp, int]]
        if settings.digits:
            with naming(settings.digits):
                table = np.loadtxt(settings.digits, np.uint8, delimiter=",")
                self.masks = (table[:, :-1] > 127).reshape(-1, SIDE, SIDE).astype(np.uint8)
            angles = range(0, 360, settings.rotation or 360)
            turns = [Warp(a, m) for a in angles for m in {False, bool(settings.rotation)}]
            self.items = [(i, turn, n) for i, n in enumerate(table[:, -1]) for turn in turns]
        else:
            self.masks = read_arrays(patches / "binary.npz")["patches"][:, settings.lobes_after]
            training = read_examples(patches, "train")
            self.items = [*balanced_set(training, settings.rotation, settings.seed)]

    def network(self) -> nn.Module:
        return with_weights(lenet(10 if self.settings.digits else 2), self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        index, turn, target = self.items[random.integers(len(self.items))]
        return as_input(self.masks[index], self.settings.centred, turn), np.array(target, np.int64)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        return cross_entropy(network(batch[0]).float(), batch[1])

    def validate(self, network: nn.Module) -> dict[str, float]:
        verdict = partial(judge, as_function(network), self.settings.model_dump())
        return validate(verdict, self.validation)[1]

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        save_weights(network, folder / WEIGHTS)
        export_graph(network, folder / GRAPH, [np.zeros((1, 1, SIDE, SIDE), np.float32)], False)
        exported = load_judge(folder, self.settings.model_dump(), Hardware())
        return described(exported, self.validation) | {"training_patches": len(self.items)}


task = LenetTask
