"""Where a segmenter disagrees with the labels of a patch."""

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import Levelled
from mitoflow.imaging.matching import overlaps
from mitoflow.nuclei.patches import Patch
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.nuclei.thresholds import MICRONUCLEUS_IOU

WELL_OUTLINED = 0.7  # IoU


def mistakes(segmenter: Segmenter, patch: Patch) -> Array:
    """(N, 2): the (y, x) of each object that is missed, invented, badly outlined or doubted."""
    found = segmenter.detect(Levelled(patch.pixels, 1.0), patch.diameter)
    points = [_unmatched(patch.nuclei, found.nuclei, WELL_OUTLINED)]
    if patch.micronuclei_labelled:
        points.append(_unmatched(patch.micronuclei, found.micronuclei, MICRONUCLEUS_IOU))
        if found.confidence is not None:
            doubted = np.flatnonzero(found.confidence < segmenter.thresholds.sure)
            points.append(_centres(found.micronuclei, doubted))
    return patch.known_among(np.concatenate(points))


def _unmatched(true: Array, found: Array, least_iou: float) -> Array:
    shared = overlaps(true, found)
    matched = shared.iou >= least_iou
    missed, invented = shared.true_ids[~matched.any(1)], shared.found_ids[~matched.any(0)]
    return np.concatenate([_centres(true, missed), _centres(found, invented)])


def _centres(labels: Array, ids: Array) -> Array:
    runs = Runs.of(labels)
    boxes = runs.boxes()[np.isin(np.unique(runs.ids), ids)]
    return (boxes[:, :2] + boxes[:, 2:] - 1) // 2
