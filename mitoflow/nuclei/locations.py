"""Where the nuclei of an image are, for assays that need no outlines."""

from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import Levelled, level
from mitoflow.nuclei.segmenter import Segmenter, predict_logits

SMALLEST = 0.06  # of a squared diameter; half an anaphase is about three times this


@dataclass(frozen=True)
class Located:
    """Row i describes the nucleus with id i + 1 in `mask`."""

    centres: Array  # (N, 2): x, y
    area: Array
    total: Array  # of the raw intensity over the background
    border: Array
    mask: Runs
    levelled: Levelled


def locate(image: Array, diameter: float, segmenter: Segmenter) -> Located:
    levelled = level(image, diameter)
    labels = predict_logits(segmenter.looks, levelled.pixels, diameter).nuclei(segmenter.thresholds)
    runs = Runs.of(labels)
    large = np.bincount(runs.ids, runs.lengths, 1) >= SMALLEST * diameter**2
    runs = runs.placed(large * np.cumsum(large), (0, 0), runs.shape)

    def summed(values: Array) -> Array:
        return np.bincount(runs.ids, values, 1)[1:]

    area, boxes, (where, ids) = summed(runs.lengths), runs.boxes(), runs.pixels()
    middles = runs.starts + (runs.lengths - 1) / 2, runs.rows
    centres = np.column_stack([summed(runs.lengths * middle) / area for middle in middles])
    total = np.bincount(ids, levelled.pixels.ravel()[where], 1)[1:] * levelled.signal
    border = (boxes[:, :2] == 0).any(1) | (boxes[:, 2:] == image.shape).any(1)
    return Located(centres, area, total, border, runs, levelled)
