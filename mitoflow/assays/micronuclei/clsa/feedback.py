"""The paper's feedback loop: CLSA takes the boxes away from nuclei that a person missed."""

from dataclasses import replace

import numpy as np

from mitoflow.assays.micronuclei.clsa.detector import at_working_scale
from mitoflow.assays.micronuclei.clsa.regions import Regions, boxes_of, colour_layers, find_regions
from mitoflow.assays.micronuclei.clsa.settings import Analysis
from mitoflow.imaging import Array
from mitoflow.nuclei.patches import Patch


def labelled_regions(patch: Patch, analysis: Analysis) -> tuple[Array, Regions]:
    """The regions under the patch's own boxes, and the id in the patch of each box."""
    pixels = at_working_scale(patch.pixels, patch.diameter)
    ids, boxes = boxes_of(patch.nuclei)
    normal = ~np.isin(ids, patch.abnormal)
    boxes = boxes[normal] * (len(pixels) / len(patch.pixels))
    return ids[normal], find_regions(colour_layers(pixels, analysis), boxes)


def feed_back(patch: Patch, analysis: Analysis, rounds: int) -> Patch:
    """Each round redraws the regions, which change when a neighbour loses its box."""
    for _ in range(rounds):
        ids, regions = labelled_regions(patch, analysis)
        readings = regions.readings(regions.boxed_ids)
        marked = [ids[n - 1] for n, r in readings.items() if r.outward and r.strength > analysis.mu]
        if not marked:
            break
        patch = replace(patch, abnormal=np.union1d(patch.abnormal, marked))
    return patch
