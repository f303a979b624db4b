"""A trained model, run on crops."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.cell_cycle.crops import Levels
from mitoflow.assays.cell_cycle.features import filled
from mitoflow.assays.cell_cycle.gain import Brightness
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize
from mitoflow.inference.models import GRAPH, Model
from mitoflow.inference.runtime import Forward, Hardware, in_batches, load_graph
from mitoflow.training.scores import softmax

GRAD_CAM = "grad_cam.onnx"
COARSE_SIDE = 10
CLEAR_LEAD = 1.2  # a lead in logits beyond which more views hardly ever change the call


def centred(crops: Array, description: Mapping[str, Any]) -> Array:
    """On the training cells' scale. Never on a crop's own, which would discard its brightness."""
    return Levels(np.array(description["offset"]), np.array(description["scale"]))(crops)


def as_input(crops: Array, description: Mapping[str, Any]) -> Array:
    images = centred(crops, description)
    return filled(images, description["thresholds"]) if description["filled"] else images


@dataclass(frozen=True)
class Classifier:
    forward: Forward
    description: Mapping[str, Any]

    @classmethod
    def load(cls, model: Model, hardware: Hardware) -> "Classifier":
        return cls(load_graph(model.folder / GRAPH, hardware), model.description)

    @cached_property
    def brightness(self) -> Brightness | None:
        """Models from before 0.5.0 have none."""
        stored = self.description.get("brightness")
        return Brightness.of(stored) if stored else None

    def probabilities(self, crops: Array) -> Array:
        if not len(crops):
            return np.zeros((0, len(self.description["classes"])))
        return softmax(self.logits(crops) / self.description["temperature"])

    def logits(self, crops: Array) -> Array:
        return in_batches(self._logits, crops, 16)

    def _logits(self, crops: Array) -> Array:
        images = as_input(crops, self.description)
        logits = self.forward(images)[:, :-1].astype(float)
        doubted = np.diff(np.sort(logits)[:, -2:])[:, 0] < CLEAR_LEAD
        if self.description["many_views"] and doubted.any():
            some = images[doubted]
            views = np.concatenate([some[..., ::-1, :], some[..., ::-1], some[..., ::-1, ::-1]])
            more = self.forward(np.ascontiguousarray(views))[:, :-1].reshape(3, len(some), -1)
            logits[doubted] = (logits[doubted] + more.sum(0)) / 4
        return logits


@dataclass(frozen=True)
class GradCam:
    forward: Forward
    description: Mapping[str, Any]

    @classmethod
    def load(cls, model: Model) -> "GradCam":
        return cls(load_graph(model.folder / GRAD_CAM, Hardware()), model.description)

    def __call__(self, crops: Array) -> Array:
        """From (N, C, Y, X) to (N, classes, Y, X)."""
        return enlarged(self._maps(crops), crops.shape[2:])

    def coarse(self, crops: Array) -> Array:
        """As uint8 (N, classes, y, x), with each cell's strongest evidence at 255."""
        maps = self._maps(crops)
        if maps.shape[-1] > COARSE_SIDE:
            shape = COARSE_SIDE, COARSE_SIDE
            maps = np.array([[resize(heat, shape) for heat in by_class] for by_class in maps])
        return (255 * maps / maps.max((1, 2, 3), keepdims=True).clip(1e-9)).astype(np.uint8)

    def _maps(self, crops: Array) -> Array:
        return in_batches(self.forward, as_input(crops, self.description), 16)


def enlarged(maps: Array, shape: tuple[int, ...]) -> Array:
    return np.array(
        [
            [cv2.resize(heat, shape[::-1], interpolation=cv2.INTER_CUBIC) for heat in by_class]
            for by_class in maps
        ]
    ).clip(0)
