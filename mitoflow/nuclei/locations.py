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
    large = runs.areas() >= SMALLEST * diameter**2
    runs = runs.placed(large * np.cumsum(large), (0, 0), runs.shape)
    boxes, total = runs.boxes(), runs.sums(levelled.pixels)[0][1:] * levelled.signal
    border = (boxes[:, :2] == 0).any(1) | (boxes[:, 2:] == image.shape).any(1)
    return Located(runs.centres(), runs.areas()[1:], total, border, runs, levelled)
