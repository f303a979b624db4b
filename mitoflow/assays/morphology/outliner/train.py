"""The outliner as a task for the training loop."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mitoflow.assays.morphology.outliner import augment
from mitoflow.assays.morphology.outliner.model import MAPS, Outliner, cells_in
from mitoflow.assays.morphology.outliner.patches import Field, Patches
from mitoflow.assays.morphology.outliner.scores import tally
from mitoflow.assays.morphology.outliner.settings import OutlinerSettings
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.nuclei.network import NucleusNet
from mitoflow.storage import read_arrays
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph

WIDTHS, DEPTH = (32, 48, 72, 96), 3
CALIBRATION_PATCHES = 24


def new_network() -> nn.Module:
    network = NucleusNet(WIDTHS, DEPTH)
    network.head = nn.Conv2d(WIDTHS[0], 4 * len(MAPS), 3, padding=1)
    return network


class OutlinerTask:
    def __init__(self, patches: Patches, validation: Sequence[Field], start: Model | None) -> None:
        """The validation fields are levelled, and at the network's size."""
        self.patches, self.validation, self.start = patches, validation, start
        self.planes = torch.from_numpy(patches.planes)
        self.cumulative = np.cumsum(patches.weights) / patches.weights.sum()

    def network(self) -> nn.Module:
        return with_weights(new_network(), self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        """Which patch, and how to show it; `loss` makes the view, on the training device."""
        patch = min(
            int(np.searchsorted(self.cumulative, random.random())), len(self.cumulative) - 1
        )
        optics = augment.draw_optics(random, self.patches.changed[patch])
        return np.array(patch), augment.draw_geometry(random), optics

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        chosen, geometry, optics = batch
        self.planes = self.planes.to(chosen.device)
        with torch.autocast(chosen.device.type, enabled=False):
            views = augment.warped(self.planes[chosen], geometry)
            images = augment.seen_through(views[:, 0], optics, torch.randn_like(views[:, 0]))
        maps, body, known = network(images).float(), views[:, 1], views[:, 5]
        errors = (
            binary_cross_entropy_with_logits(maps[:, 0], body, reduction="none")
            + (1 + body) * (maps[:, 1:3] - views[:, 2:4]).square().sum(1)
            + 0.5 * body * (maps[:, 3] - views[:, 4]).abs()
        )
        return (errors * known).mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self._scores(Outliner(as_function(network)))

    def _scores(self, outliner: Outliner) -> dict[str, float]:
        found = (tally(cells, cells_in(outliner.maps(image))) for image, cells in self.validation)
        return {"score": sum(found, Tally()).f1}

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        save_weights(network, folder / WEIGHTS)
        some = np.searchsorted(self.cumulative, np.linspace(0.01, 0.99, CALIBRATION_PATCHES))
        examples = np.arcsinh(self.patches.planes[some, None, :1].astype(np.float32))
        export_graph(network, folder / GRAPH, list(examples), int8=True)
        return {"validation": self._scores(Outliner(load_graph(folder / GRAPH, Hardware())))}


def task(patches: Path, settings: OutlinerSettings, start: Model | None) -> OutlinerTask:
    planes = list(read_arrays(patches / "validation.npz").values())
    validation = [(image, cells.astype(np.int32)) for image, cells in planes]
    return OutlinerTask(Patches.read(patches / "train.npz"), validation, start)
