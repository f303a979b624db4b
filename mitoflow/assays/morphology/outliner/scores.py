"""Outlines against those that a person drew."""

import numpy as np

from mitoflow.assays.morphology.outliner.cultures import UNKNOWN
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally, overlaps

LEAST_IOU = 0.5


def tally(true: Array, found: Array) -> Tally:
    """Of two (Y, X) label images. What is found mostly on unknown pixels counts for nothing."""
    unknown = np.bincount(found.ravel(), (true == UNKNOWN).ravel())
    scored = unknown < np.bincount(found.ravel()) / 2
    return overlaps(true.clip(0), found * scored[found]).tally(LEAST_IOU)
