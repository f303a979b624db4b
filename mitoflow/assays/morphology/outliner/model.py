"""From a label-free image to its cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.morphology.outliner.flows import follow
from mitoflow.assays.morphology.outliner.scale import DIAMETER, levelled
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, nearest_value
from mitoflow.imaging.resample import resize, resize_labels
from mitoflow.imaging.tiles import tiles
from mitoflow.inference.models import GRAPH, Model, open_model
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.nuclei.maps import padded

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
MAPS = ("body", "flow_x", "flow_y", "log_size")  # the first is a logit
SHRINK = 0.75  # at a zoom of 1, which suits cells 48 px across
TILE, MARGIN = 1024, 96
SIZING_IMAGES, SIZING_SIDE, FIRST_ZOOMS = 4, 512, (1.0, 0.4, 2.0)
SMALLEST = 0.08 * DIAMETER**2
LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Outlines:
    """At the network's size."""

    image: Array
    maps: Array
    labels: Array

    def enlarged(self, shape: tuple[int, ...], smallest: int) -> Array:
        """The labels at the image's size, with smooth outlines."""
        if not self.labels.any():
            return np.zeros(shape, np.int32)
        inside = self.labels > 0
        smooth = resize(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.5), shape) > 0.5
        labels = resize_labels(nearest_value(self.labels, inside), shape) * smooth
        return np.where((np.bincount(labels.ravel()) >= smallest)[labels], labels, 0)


@dataclass(frozen=True)
class Outliner:
    forward: Forward

    @classmethod
    def load(cls, model: Model, hardware: Hardware) -> "Outliner":
        return cls(load_graph(model.folder / GRAPH, hardware))

    @classmethod
    def at(cls, folder: Path = WEIGHTS_FOLDER) -> "Outliner":
        return cls.load(open_model(folder), Hardware())

    def maps(self, small: Array, transposed: bool = False) -> Array:
        """A levelled (Y, X) image to `MAPS`, (4, Y, X). A transposed view is a second opinion."""
        if transposed:
            maps = self.maps(np.ascontiguousarray(small[::-1, ::-1].T))
            maps = maps[[0, 2, 1, 3]].swapaxes(1, 2)[:, ::-1, ::-1]
            return maps * np.array([1, -1, -1, 1], np.float32)[:, None, None]
        maps = np.empty((len(MAPS), *small.shape), np.float32)
        for tile in tiles(small.shape, TILE, MARGIN):
            answer = self.forward(padded(np.arcsinh(small[tile.window])))[0]
            maps[:, *tile.core] = answer[:, *tile.core_in_window]
        return maps

    def outline(self, image: Array, zoom: float, transposed: bool = False) -> Outlines:
        small = levelled(image, SHRINK * zoom)
        maps = self.maps(small, transposed)
        blank = image.min() == image.max()
        return Outlines(small, maps, np.zeros(small.shape, np.int32) if blank else cells_in(maps))

    def best_zoom(self, images: Iterable[Array]) -> float | None:
        """That which brings the cells to the size that the network knows; None without cells."""
        found = [zoom for image in islice(images, SIZING_IMAGES) if (zoom := self._zoom(image))]
        # In steps, so that one more image seldom changes it.
        return round(2 ** (round(4 * float(np.median(np.log2(found)))) / 4), 2) if found else None

    def _zoom(self, image: Array) -> float | None:
        tried = [self._resized(image, zoom) for zoom in FIRST_ZOOMS]
        confidence, zoom = max(tried)
        return self._resized(image, zoom)[1] if confidence else None

    def _resized(self, image: Array, zoom: float) -> tuple[float, float]:
        """How much of a part of the image is plainly cells at a zoom, and a better zoom."""
        small = levelled(image, SHRINK * zoom)
        part = max(tiles(small.shape, SIZING_SIDE, 0), key=lambda tile: small[tile.core].std())
        maps = self.maps(small[part.core])
        weights = (maps[0] > 0) * (np.hypot(maps[1], maps[2]) - LEAST_CONFIDENCE).clip(0)
        if weights.sum() < 0.1 * SMALLEST:
            return 0, zoom
        # By cells and not by pixels, of which a large cell has more.
        size = np.average(maps[3], weights=weights * np.exp(-2 * maps[3]))
        plain = float(weights.sum() / (maps[0] > -2).sum())
        return plain * float(weights.mean()) ** 0.25, float(np.clip(zoom / np.exp(size), 0.1, 4))


def confidences(maps: Array, labels: Array) -> Array:
    """For each id, from 0: the mean length of its arrows, which a network in doubt shortens."""
    lengths = np.bincount(labels.ravel(), np.hypot(maps[1], maps[2]).ravel())
    return lengths / np.bincount(labels.ravel()).clip(1)


def cells_in(maps: Array, least_confidence: float = LEAST_CONFIDENCE) -> Array:
    """`MAPS` to a label image, in which each cell is one piece without holes."""
    gathered = follow(maps[1:3], maps[0] > 0)
    confidence, runs = confidences(maps, gathered), Runs.of(gathered)
    labels = np.zeros_like(gathered)
    for number, (top, left, bottom, right) in zip(np.unique(runs.ids), runs.boxes(), strict=True):
        inside = (gathered[top:bottom, left:right] == number).view(np.uint8)
        chains, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        whole = np.zeros_like(inside)
        cv2.drawContours(whole, [max(chains, key=cv2.contourArea)], 0, 1, cv2.FILLED)
        if whole.sum() >= SMALLEST and confidence[number] >= least_confidence:
            labels[top:bottom, left:right][whole > 0] = number
    return labels
