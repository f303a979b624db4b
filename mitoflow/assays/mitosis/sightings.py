"""The nuclei of one frame: where they are, their crops, and what stage each looks to be in."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.stages import dead_stages, mitotic_stages
from mitoflow.imaging import Array
from mitoflow.imaging.levels import LEAST_SIGNAL_TO_NOISE, pixel_noise
from mitoflow.imaging.matching import near_pairs
from mitoflow.imaging.resample import resize, scaled_shape
from mitoflow.nuclei.locations import SMALLEST, Located, locate
from mitoflow.nuclei.segmenter import Segmenter, predict_logits

FRAME, X, Y, DNA, BORDER = range(5)  # the columns of a table of nuclei, which is in frame order
FRAGMENT, FRAGMENT_REACH = 0.3, 0.75  # of its cell's chromatin; diameters from it
OFF_CENTRE = 0.8  # diameters, by which the cell of a stack may miss its middle
MOST_EDGES = 24  # crops from which a frame's sharpness is read


@dataclass(frozen=True)
class Sighting:
    rows: Array  # (N, 4): X, Y, DNA and BORDER
    crops: Array  # uint8 (N, SIDE, SIDE), never equalised
    probabilities: Array  # (N, stages); no rows for a recurrent network
    sharpness: float = np.nan


@dataclass(frozen=True)
class Observer:
    classifier: Classifier
    framing: Framing
    segmenter: Segmenter
    diameter: float

    def in_field(self, image: Array) -> Sighting:
        found, factor = self._located(image)
        if self.framing.wide:
            cut = wide_crops.cut(found.levelled.pixels, found.centres, self.diameter * factor)
        else:
            cut = crops.as_bytes(crops.cut(found.levelled.pixels, found.centres, self.diameter))
        centres = (found.centres + 0.5) / factor - 0.5
        rows = np.column_stack([centres, found.total.clip(1e-6), found.border])
        if self.classifier.memory:
            return Sighting(rows, cut, self.classifier.of_frames(cut[:0]), _sharpness(cut))
        probabilities = self.classifier.of_frames(self.framing.seen(cut))
        kept = _without_fragments(rows, probabilities, self.classifier.names, self.diameter)
        return Sighting(rows[kept], cut[kept], probabilities[kept], _sharpness(cut))

    def _located(self, image: Array) -> tuple[Located, float]:
        """Large nuclei are shrunk first, by the factor returned, since no network sees more."""
        factor = wide_crops.DIAMETER / self.diameter
        if factor > 0.9 or not self.framing.wide:
            return locate(image, self.diameter, self.segmenter), 1.0
        if image.dtype not in (np.uint8, np.uint16):  # the same values must round the same way
            whole = image.clip(0, 65535).astype(np.uint16)
            image = whole if np.array_equal(whole, image) else image.astype(np.float32)
        small = resize(image, scaled_shape(image.shape, factor))
        return locate(small, wide_crops.DIAMETER, self.segmenter), factor


@dataclass(frozen=True)
class Central:
    """The nucleus nearest the middle of a small image."""

    centre: Array  # x, y
    area: float
    total: float  # of its intensity over the background


def central_nucleus(pixels: Array, diameter: float, segmenter: Segmenter) -> Central | None:
    """`pixels` has its background at 0. In a crowded crop, `level` would find none to go by."""
    height, width = pixels.shape
    inner = cv2.blur(pixels, (3, 3))[height // 4 : -height // 4, width // 4 : -width // 4]
    signal = max(float(np.quantile(inner, 0.9)), LEAST_SIGNAL_TO_NOISE * pixel_noise(pixels), 1e-6)
    logits = predict_logits(segmenter.looks, pixels / np.float32(signal), diameter)
    labels = logits.nuclei(segmenter.thresholds).ravel()
    areas = np.bincount(labels)
    ids = np.flatnonzero(areas[1:] >= SMALLEST * diameter**2) + 1
    y, x = np.divmod(np.arange(labels.size), width)
    centres = np.column_stack([np.bincount(labels, axis)[ids] / areas[ids] for axis in (x, y)])
    distances = np.linalg.norm(centres - (np.array([width, height]) - 1) / 2, axis=1)
    if distances.min(initial=np.inf) > OFF_CENTRE * diameter:
        return None
    nearest = distances.argmin()
    total = pixels.ravel()[labels == ids[nearest]].sum()
    return Central(centres[nearest], float(areas[ids[nearest]]), float(total))


def _without_fragments(
    rows: Array, probabilities: Array, names: Sequence[str], diameter: float
) -> Array:
    """Which rows are cells. Stray chromosomes and apoptotic bodies give their DNA to theirs."""
    dead = probabilities @ dead_stages(names) > 0.5
    condensed = np.flatnonzero(dead | (probabilities @ mitotic_stages(names) > 0.5))
    pairs, _ = near_pairs(rows[condensed, :2], rows[:, :2], FRAGMENT_REACH * diameter)
    kept, amounts = np.ones(len(rows), bool), rows[:, DNA - X]
    for cell, part in zip(condensed[pairs[:, 0]], pairs[:, 1], strict=True):
        limit = 1 if dead[cell] and dead[part] else FRAGMENT
        if kept[cell] and kept[part] and amounts[part] < limit * amounts[cell]:
            kept[part] = False
            amounts[cell] += amounts[part]
    return kept


def _sharpness(cut: Array) -> float:
    """The steepest slopes of the crops, which are all equally bright, and so fall with blur."""
    if not len(cut):
        return np.nan
    smooth = np.array([cv2.blur(crop, (3, 3)) for crop in cut[:: 1 + len(cut) // MOST_EDGES]], int)
    slopes = np.abs(smooth[:, :, 3:] - smooth[:, :, :-3]).reshape(len(smooth), -1)
    return float(np.median(np.quantile(slopes, 0.98, axis=1)))
