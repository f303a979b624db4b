"""The outliner as a task for the training loop."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mitoflow.assays.morphology.foreground import CROSS
from mitoflow.assays.morphology.outliner.inference import as_input
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, square
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH
from mitoflow.nuclei.network import NucleusNet
from mitoflow.training.export import export_graph

VIEW, ZOOM, BARE_VIEWS = 96, 1.6, 0.04


class OutlinerTask:
    def __init__(self, fields: Sequence[tuple[Array, Array]], weights: Sequence[float]) -> None:
        """Each field is an image and the label image of its cells."""
        self.planes, self.weights = [], np.array(weights) / sum(weights)
        for image, cells in fields:
            ids, small = cells.astype(np.float32), as_input(image)
            core = (cells > 0) & (
                cv2.dilate(ids, CROSS, iterations=3) == cv2.erode(ids, CROSS, iterations=3)
            )
            self.planes.append(
                [
                    small,
                    *(resize(mask.astype(np.float32), small.shape) for mask in (cells > 0, core)),
                ]
            )

    def network(self) -> nn.Module:
        return NucleusNet([16, 24, 40, 56], 1)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        if (
            random.random() < BARE_VIEWS
        ):  # an image without cells is stretched until its noise shows
            noise = cv2.GaussianBlur(
                random.standard_normal((2 * VIEW,) * 2), (0, 0), random.uniform(0.3, 1.5)
            )
            return as_input(noise)[None], np.zeros((2, VIEW, VIEW), np.float32)
        planes = self.planes[random.choice(len(self.planes), p=self.weights)]
        corner = random.integers(0, np.maximum(1, np.array(planes[0].shape) - 40)) + 20 - VIEW
        view = Warp.drawn(random, 0, ZOOM)(
            np.stack([square(plane, corner, 2 * VIEW) for plane in planes]), VIEW
        )
        image = np.sinh(view[0]) * 1.7 ** random.uniform(-1, 1)
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.1, 0.9))
        image += random.uniform(0, 0.25) * random.standard_normal(image.shape, np.float32)
        return np.arcsinh(image)[None], view[1:]

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        logits = network(batch[0])[:, :2].float()
        found, true = torch.sigmoid(logits), batch[1]
        dice = (2 * (found * true).sum() + 1) / (found.sum() + true.sum() + 1)
        return binary_cross_entropy_with_logits(logits, true) + 1 - dice

    def validate(self, network: nn.Module) -> dict[str, float]:
        return {}  # nothing is chosen: it trains for a fixed number of steps

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        export_graph(
            network, folder / GRAPH, [np.zeros((1, 1, VIEW, VIEW), np.float32)], int8=False
        )
        return {}
