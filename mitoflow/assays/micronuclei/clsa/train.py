"""Training the detector on normal nuclei, after CLSA has weeded their boxes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from mitoflow.assays.micronuclei.clsa.anchors import candidates
from mitoflow.assays.micronuclei.clsa.detector import at_working_scale
from mitoflow.assays.micronuclei.clsa.feedback import feed_back, labelled_regions
from mitoflow.assays.micronuclei.clsa.loss import assign, yolo_loss
from mitoflow.assays.micronuclei.clsa.regions import boxes_of, colour_layers, find_regions
from mitoflow.assays.micronuclei.clsa.settings import ClsaSettings
from mitoflow.assays.micronuclei.clsa.validation import fully_labelled, judge
from mitoflow.assays.micronuclei.clsa.yolo import SIZES, Yolo
from mitoflow.assays.micronuclei.labels.confusion import Confusion
from mitoflow.imaging import Array
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.nuclei import augment
from mitoflow.nuclei.maps import WORKING_DIAMETER, compress
from mitoflow.nuclei.patches import draw_probabilities, load_patches
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph

CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
DETECTOR_MISSES, DETECTOR_CLEARS = 0.4, 0.9  # shares of abnormal and of normal nuclei
SMALLEST_BOX = 8
CALIBRATION_VIEWS = 100


class DetectorTask:
    def __init__(self, patches: Path, settings: ClsaSettings, start: Model | None) -> None:
        self.settings, self.start = settings, start
        self.preset = start.description["preset"] if start else settings.preset
        labelled = load_patches(patches / "train")
        self.training = [
            feed_back(p, settings.analysis, settings.feedback_rounds) for p in labelled
        ]
        self.boxes_removed = sum(len(p.abnormal) for p in self.training) - sum(
            len(p.abnormal) for p in labelled
        )
        self.validation = fully_labelled(load_patches(patches / "validation"))
        self.probabilities = draw_probabilities(self.training, nuclei_only=0.35, crops=0)

    def network(self) -> nn.Module:
        return with_weights(Yolo(SIZES[self.preset]), self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        side = self.settings.crop
        patch = self.training[random.choice(len(self.training), p=self.probabilities)]
        view = augment.draw_view(patch, side, WORKING_DIAMETER, random)
        augment.vary_chromatin(view, random)
        abnormal = patch.abnormal
        if random.random() < self.settings.paste:
            parents = augment.paste_micronuclei(view, WORKING_DIAMETER, random)
            abnormal = np.append(abnormal, parents)
        ids, boxes = boxes_of(view.nuclei)
        normal = ~np.isin(ids, abnormal) & (boxes[:, 2:].min(1, initial=side) >= SMALLEST_BOX)
        image = compress(augment.vary_optics(view.pixels, random))
        return image[None], assign(boxes[normal], side)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        return yolo_loss(network(batch[0]), batch[1], self.settings.loss == "squared")

    def validate(self, network: nn.Module) -> dict[str, float]:
        """The detector alone, which is all that training changes."""
        return {"score": max(self._scores(as_function(network), [0.3, 0.6], np.inf))}

    def _scores(self, forward: Forward, confidences: Sequence[float], mu: float) -> list[float]:
        totals = [Confusion()] * len(confidences)
        for patch in self.validation:
            pixels = at_working_scale(patch.pixels, patch.diameter)
            layers = colour_layers(pixels, self.settings.analysis)
            boxes, sureness = candidates(forward, pixels, min(confidences))
            for index, least in enumerate(confidences):
                totals[index] += judge(patch, find_regions(layers, boxes[sureness > least]), mu)
        return [total.balanced_accuracy for total in totals]

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        save_weights(network, folder / WEIGHTS)
        views = [
            self.sample(np.random.default_rng(seed))[0][None] for seed in range(CALIBRATION_VIEWS)
        ]
        export_graph(network, folder / GRAPH, views, self.settings.int8)
        scores = self._scores(load_graph(folder / GRAPH, Hardware()), CONFIDENCES, self.settings.mu)
        return {
            "preset": self.preset,
            "confidence": CONFIDENCES[int(np.argmax(scores))],
            "analysis": self.settings.analysis.model_dump(),
            "boxes_removed_by_feedback": self.boxes_removed,
            "validation": {"score": max(scores)},
        }


task = DetectorTask


def score(patches: Path, settings: ClsaSettings) -> dict[str, float]:
    """k and mu need no trained detector: CLSA is run with a box on every nucleus.

    In use it only sees what the detector let through, where few hits are left to gain. So the
    score is the balanced accuracy that it would give behind a detector of the usual quality.
    """
    total = Confusion()
    for patch in fully_labelled(load_patches(patches / "validation")):
        everything = replace(patch, abnormal=patch.abnormal[:0])
        total += judge(patch, labelled_regions(everything, settings.analysis)[1], settings.mu)
    missed = DETECTOR_MISSES * (1 - total.recall)
    cleared = DETECTOR_CLEARS * (1 - total.false_alarm_rate)
    return {"score": (1 - missed + cleared) / 2, "alone": total.balanced_accuracy}
