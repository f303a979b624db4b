"""The segmenter as a task for the training loop."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from mitoflow.imaging import Array
from mitoflow.inference.models import WEIGHTS, Model
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei import augment, nuisances
from mitoflow.nuclei.augment import RIM
from mitoflow.nuclei.cutouts import Cutout
from mitoflow.nuclei.maps import WORKING_DIAMETER, Thresholds, compress
from mitoflow.nuclei.mistakes import mistakes
from mitoflow.nuclei.network import SegmenterNet
from mitoflow.nuclei.patches import Patch, draw_probabilities
from mitoflow.nuclei.second_look import WINDOW
from mitoflow.nuclei.segmenter import GRAPHS, Segmenter, load_looks
from mitoflow.nuclei.settings import NetworkSize, SegmenterSettings
from mitoflow.nuclei.thresholds import choose_thresholds
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph
from mitoflow.training.fine_tuning import favour_lab, teacher, with_fixed_statistics

EMPTY_VIEWS = 0.02
CROWDED_VIEWS = 0.1
VIEWS_WITH_CUTOUTS = 0.22
TYPICAL_MICRONUCLEUS = 0.028  # its area, in squared nuclear diameters
# The second look validates best near the top of the range of sizes that it is trained on.
CLOSE_TRAINING_DIAMETER = 42.0
CALIBRATION_VIEWS = 200
REPLAY_WEIGHT = 4.0  # at 1, micronuclei that resemble a lab's specks are forgotten
VIEWS_ON_MISTAKES = 0.5  # of the lab's, when fine-tuning
VIEWS_AS_THEY_ARE = 0.5  # likewise; a lab's errors often hang on how its own images look


class SegmenterTask:
    def __init__(
        self,
        training: Sequence[Patch],
        validation: Sequence[Patch],
        settings: SegmenterSettings,
        start: Model | None = None,
        cutouts: Sequence[Cutout] = (),
    ) -> None:
        self.training, self.validation = training, validation
        self.settings, self.start = settings, start
        self.sizes = [size for size in (settings.network, settings.second_look) if size]
        if start:
            self.sizes = [NetworkSize(**size) for size in start.description["networks"]]
        self.cutouts = cutouts
        # The first look must outline nuclei of every kind, and the second know micronuclei.
        weights = [
            draw_probabilities(training, nuclei_only=0.3, crops=0),
            draw_probabilities(training, nuclei_only=0.08, crops=0.022),
        ]
        lab_datasets = [patch.dataset if start and patch.lab else "" for patch in training]
        self.probabilities = [favour_lab(by_patch, lab_datasets) for by_patch in weights]
        self.overlaid = weights[0]
        self.mistakes: dict[int, Array] = {}
        self.replayed: set[str] = set()  # datasets on which it is to answer as it did before
        self.teacher: nn.Module | None = None
        if start and any(lab_datasets):
            segmenter = Segmenter.load(start, Hardware(threads=torch.get_num_threads()))
            self.mistakes = {i: mistakes(segmenter, p) for i, p in enumerate(training) if p.lab}
            self.replayed = set(start.description["data"]["datasets"]) - set(lab_datasets)
            self.teacher = teacher(self.network())

    def network(self) -> nn.Module:
        network = with_weights(SegmenterNet(self.sizes), self.start)
        return with_fixed_statistics(network) if self.start else network

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        """For each look in turn: the image, targets, weights, and whether it is a replay."""
        stages = range(len(self.sizes))
        return tuple(part for stage in stages for part in self._example(stage, random))

    def _example(self, stage: int, random: np.random.Generator) -> list[Array]:
        size = (self.settings.crop, WINDOW)[stage]
        diameter = (WORKING_DIAMETER, CLOSE_TRAINING_DIAMETER)[stage]

        def draw(probabilities: Array) -> tuple[Patch, augment.View]:
            index = int(random.choice(len(self.training), p=probabilities))
            patch, wrong = self.training[index], self.mistakes.get(index, ())
            on_mistake = len(wrong) and random.random() < VIEWS_ON_MISTAKES
            places = self.mistakes[index] if on_mistake else None
            return patch, augment.draw_view(patch, size, diameter, random, places)

        outlined, replayed = True, False
        if random.random() < EMPTY_VIEWS:
            view = augment.empty_view(size, random)
        else:
            patch, view = draw(self.probabilities[stage])
            outlined, replayed = patch.nuclei_labelled, patch.dataset in self.replayed
            paste = self.settings.paste * (1 if patch.micronuclei_labelled else 2)
            if self.start and patch.lab and random.random() < VIEWS_AS_THEY_ARE:
                # Without these, a lab that has few micronuclei would teach that it has none.
                if random.random() < paste:
                    augment.paste_micronuclei(view, diameter, random)
                view.pixels *= augment.log_uniform(random, 1.4)
            else:
                if outlined:
                    if random.random() < CROWDED_VIEWS:
                        other = draw(self.overlaid)[1]
                        nuisances.overlay(view, other, random)
                        view.judged = view.judged * other.judged
                    self._vary_cells(view, diameter, paste, random)
                view.pixels = augment.vary_optics(view.pixels, random)

        body = view.nuclei > 0
        around = cv2.dilate(view.nuclei, RIM)
        core = body & (around == cv2.erode(view.nuclei, RIM))
        # The few pixels between two nuclei decide whether they are counted as one.
        contact = cv2.erode(np.where(body, view.nuclei, np.float32(np.inf)), RIM) < around
        by_object = _by_object(view.micronuclei, TYPICAL_MICRONUCLEUS * diameter**2)
        return [
            compress(view.pixels).astype(np.float32)[None],
            np.stack([body, core, view.micronuclei], dtype=np.float32),
            np.stack(
                [
                    outlined * np.ones_like(body),
                    outlined * (1 + 2 * contact),
                    view.known * by_object,
                ],
                dtype=np.float32,
            )
            * view.judged,
            np.array(replayed),
        ]

    def _vary_cells(
        self, view: augment.View, diameter: float, paste: float, random: np.random.Generator
    ) -> None:
        augment.vary_chromatin(view, random)
        if random.random() < paste:
            augment.paste_micronuclei(view, diameter, random)
        nuisances.vary_expression(view, random)
        if self.cutouts and random.random() < VIEWS_WITH_CUTOUTS:
            nuisances.paste_cells(view, self.cutouts, diameter, random)
        nuisances.add_debris(view, diameter, random)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        images, targets, weights, replayed = (batch[part::4] for part in range(4))
        if isinstance(self.teacher, SegmenterNet):
            for stage, look in enumerate(self.teacher.to(images[0].device).looks):
                if (rows := replayed[stage]).any():
                    targets[stage][rows] = torch.sigmoid(look(images[stage][rows]).float())
        looks = zip(network(*images), targets, weights, replayed, strict=True)
        return torch.stack([self._loss(*look) for look in looks]).sum()

    def _loss(self, logits: Tensor, targets: Tensor, weights: Tensor, replayed: Tensor) -> Tensor:
        logits, replayed = logits.float().contiguous(), replayed[:, None, None]
        weights = weights * torch.where(replayed, REPLAY_WEIGHT, 1.0)[:, None]
        pixelwise = cross_entropy(logits, targets, weights, reduction="none").mean((0, 2, 3))
        # Dice would push a teacher's doubts to certainties.
        found, true, weight = torch.sigmoid(logits[:, 2]), targets[:, 2], weights[:, 2] * ~replayed
        dice = (2 * (found * true * weight).sum() + 1) / (((found + true) * weight).sum() + 1)
        micronuclei = 8 * pixelwise[2] + 0.3 * (1 - dice)
        return pixelwise[0] + pixelwise[1] + self.settings.micronucleus_weight * micronuclei

    def validate(self, network: nn.Module) -> dict[str, float]:
        assert isinstance(network, SegmenterNet)
        looks = [as_function(look) for look in network.looks]
        return choose_thresholds(looks, self.validation, quick=True)[1]

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        """Write the graphs, then choose the thresholds on those very graphs."""
        assert isinstance(network, SegmenterNet)
        save_weights(network, folder / WEIGHTS)
        samples = [self.sample(np.random.default_rng(seed)) for seed in range(CALIBRATION_VIEWS)]
        for index, look in enumerate(network.looks):
            examples = [sample[4 * index][None] for sample in samples]
            export_graph(look, folder / GRAPHS[index], examples, self.settings.int8)
        looks = load_looks(folder, Hardware(threads=torch.get_num_threads()))
        if self.teacher and self.start:  # its own were chosen on more fields, and still hold
            thresholds = Thresholds(**self.start.description["thresholds"])
            _, scores = choose_thresholds(looks, self.validation, quick=True)
        else:
            thresholds, scores = choose_thresholds(looks, self.validation)
        sizes = [size.model_dump() for size in self.sizes]
        return {"networks": sizes, "thresholds": asdict(thresholds), "validation": scores}


def _by_object(micronuclei: Array, typical_area: float) -> Array:
    """Pixel weights under which a small micronucleus matters nearly as much as a large one."""
    _, labels = cv2.connectedComponents((micronuclei > 0.3).view(np.uint8))
    weights = np.clip(2 * (typical_area / np.bincount(labels.ravel()).clip(1)) ** 0.6, 1, 6)
    weights[0] = 1
    return weights[labels]
