"""How sure the network must be before a micronucleus classes its parent.

The best F1 is found where half the nuclei have a micronucleus. In a culture where one in a hundred
does, the false alarms at that threshold would outnumber the real ones and hide a drug's effect.
"""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.micronuclei.counting.field import count_field
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.verdicts import counterparts
from mitoflow.inputs.discovery import array_source
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.patches import Patch


def least_confidence(detector: Detector, patches: Sequence[Patch], allowed: float) -> float:
    """The lowest that calls at most the `allowed` share of normal nuclei micronucleated."""
    alarms: list[float] = []
    for patch in (patch for patch in patches if patch.micronuclei_labelled):
        field = array_source(patch.pixels, "validation", Selection())
        count = count_field(field, detector, patch.diameter, CountSettings(least_confidence=0))
        marks, surest = count.micronuclei, np.zeros(len(count.nuclei["area"]) + 1)
        np.maximum.at(surest, marks["nucleus"], marks["confidence"] * marks["scored"])
        true_ids, found_ids = counterparts(patch.nuclei, count.nucleus_mask.dense())
        alarms += surest[found_ids[~np.isin(true_ids, patch.abnormal)]].tolist()
    first_too_many = sorted(alarms, reverse=True)[int(allowed * len(alarms)) :][:1]
    return max(first_too_many, default=0.0) + 1e-6
