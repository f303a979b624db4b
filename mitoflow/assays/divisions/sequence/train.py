"""The sequence network as a task: divisions against the movie's own brightest look-alikes."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from mitoflow.assays.divisions.examples import BRIGHTNESS, LABELLED, read_examples
from mitoflow.assays.divisions.scores import described, validate
from mitoflow.assays.divisions.sequence.detector import SIDE, as_input, judge, load_judge
from mitoflow.assays.divisions.sequence.network import SequenceNet
from mitoflow.assays.divisions.settings import SequenceSettings
from mitoflow.assays.divisions.windows import AFTER, BEFORE
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph

DIVISIONS = 0.5  # of the samples
NO_DIVISION, SLOWED, CUT_SHORT = 0.22, 0.3, 0.15
TIMES = np.arange(-BEFORE, AFTER + 1)
DOUBT = 0.02  # labels miss a division now and then


class SequenceTask:
    def __init__(self, patches: Path, settings: SequenceSettings, start: Model | None) -> None:
        self.training, self.validation = (
            read_examples(patches, s) for s in ("train", "validation")
        )
        self.start = start
        self.width = start.description["width"] if start else settings.width
        rows = self.training.rows
        self.positives = self.training.where(1)
        self.negatives = self.training.where(0)
        brightness = rows[self.negatives, BRIGHTNESS]
        brightness[rows[self.negatives, LABELLED] == 1] = np.percentile(brightness, 90)
        self.weights = np.cumsum(brightness**3) / np.sum(brightness**3)

    def network(self) -> nn.Module:
        return with_weights(SequenceNet(self.width), self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        divides = random.random() < DIVISIONS
        hard = self.negatives[np.searchsorted(self.weights[:-1], random.random())]
        frames = self.training.patches[random.choice(self.positives) if divides else hard]
        times, invented = TIMES, divides and random.random() < NO_DIVISION
        if invented:
            divides, times = False, _without_dividing(random)
        elif random.random() < SLOWED:
            times = np.rint(TIMES * np.where(TIMES < 0, *random.uniform([0.2, 0.5], 1))).astype(int)
        images = as_input(Warp.drawn(random, 2.5, 1.3)(frames[times + BEFORE], SIDE))
        if random.random() < 0.3:
            for image in images:
                cv2.GaussianBlur(image, (3, 3), 0, image)
        images *= 1.5 ** random.uniform(-1, 1)
        # Noise also keeps repeated frames from giving themselves away.
        images += random.uniform(0, 0.08) * random.standard_normal(images.shape, np.float32)
        if random.random() < CUT_SHORT:
            images[BEFORE + random.integers(4 if invented else 1, AFTER + 1) :] = 0
        elif random.random() < CUT_SHORT:
            images[: random.integers(1, BEFORE + 1)] = 0
        return images, np.array(abs(divides - DOUBT), np.float32)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(network(batch[0]).float(), batch[1])

    def validate(self, network: nn.Module) -> dict[str, float]:
        return validate(partial(judge, as_function(network)), self.validation)[1]

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        save_weights(network, folder / WEIGHTS)
        example = self.sample(np.random.default_rng(0))[0][None]
        export_graph(network, folder / GRAPH, [example], int8=False)
        exported = load_judge(folder, {}, Hardware())
        return described(exported, self.validation) | {"width": self.width}


def _without_dividing(random: np.random.Generator) -> Array:
    """A division's early frames, retimed: the cell rounds up and stays so, or spreads again."""
    if random.random() < 0.7:
        return (TIMES - random.integers(-BEFORE, AFTER - 1)).clip(-BEFORE, 0)
    return (random.integers(2) - np.abs(TIMES)).clip(-BEFORE, 0)


task = SequenceTask
