"""Scores on validation patches, for choosing k, mu and the detector's confidence."""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.micronuclei.clsa.regions import Regions
from mitoflow.assays.micronuclei.labels.confusion import Confusion, confusion_of
from mitoflow.errors import MitoflowError
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.resample import resize_labels
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import nearest_nuclei
from mitoflow.nuclei.patches import Patch


def judge(patch: Patch, regions: Regions, mu: float) -> Confusion:
    """How the regions' calls compare with the labels of the patch they were found in."""
    abnormal = np.arange(regions.nuclei.max() + 1) > regions.boxed
    boxes = Runs.of(regions.micronuclei).boxes()
    parents, gaps = nearest_nuclei(regions.nuclei, regions.micronuclei, boxes, WORKING_DIAMETER)
    abnormal[parents[gaps <= WORKING_DIAMETER]] = True
    if np.isfinite(mu):
        for nucleus, reading in regions.readings(regions.boxed_ids).items():
            abnormal[nucleus] |= reading.strength > mu
    found = resize_labels(regions.nuclei, patch.nuclei.shape)
    return confusion_of(patch.nuclei, patch.abnormal, found, np.flatnonzero(abnormal))


def fully_labelled(patches: Sequence[Patch]) -> list[Patch]:
    chosen = [patch for patch in patches if patch.micronuclei_labelled]
    if not chosen:
        raise MitoflowError("no validation field says which of its nuclei are abnormal")
    return chosen
