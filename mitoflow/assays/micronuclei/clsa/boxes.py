"""Fields labelled as in the paper: a box on each normal nucleus, and nothing on the others."""

from dataclasses import replace

import numpy as np

from mitoflow.assays.micronuclei.clsa.detector import at_working_scale
from mitoflow.assays.micronuclei.clsa.regions import colour_layers, find_regions
from mitoflow.assays.micronuclei.clsa.settings import Analysis
from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize_labels


def truth_from_boxes(truth: Truth) -> Truth:
    """Give such a field nuclei: its stained regions, those without a box being abnormal."""
    if truth.boxes is None:
        return truth
    pixels = at_working_scale(level(truth.image, truth.diameter).pixels, truth.diameter)
    boxes = truth.boxes * (pixels.shape[0] / truth.image.shape[0])
    regions = find_regions(colour_layers(pixels, Analysis(background=0.4)), boxes)
    ids = np.unique(regions.nuclei)
    nuclei = resize_labels(regions.nuclei, truth.image.shape)
    return replace(truth, nuclei=nuclei, abnormal=ids[ids > regions.boxed])
