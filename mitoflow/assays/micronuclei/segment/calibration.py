"""How confident the network must be before a nucleus is called micronucleated.

The best F1 is found where half the nuclei have a micronucleus. In a culture where one in a hundred
does, the false positives at that threshold would outnumber the true ones and hide a drug's effect.
"""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import classify, probability_of_any
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.confusion import counterparts
from mitoflow.imaging.levels import Levelled
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.measure import measure
from mitoflow.nuclei.patches import Patch


def least_confidence(detector: Detector, patches: Sequence[Patch], allowed: float) -> float:
    """The lowest whose false-positive rate among normal nuclei is at most `allowed`."""
    highest: list[float] = []
    for patch in (patch for patch in patches if patch.micronuclei_labelled):
        levelled = Levelled(patch.pixels, 1.0)
        found = measure(detector.detect(levelled, patch.diameter), levelled, patch.diameter, {})
        nuclei = found.nuclei | {"phenotype": np.full(len(found.nuclei["area"]), "interphase")}
        everything = CountSettings(least_confidence=0)
        _, specks = classify(nuclei, found.micronuclei, patch.diameter, everything)
        confidence = specks["confidence"] * specks["scored"]
        by_nucleus = probability_of_any(confidence, specks["nucleus"], len(nuclei["area"]))
        true_ids, found_ids = counterparts(patch.nuclei, found.nucleus_mask.dense())
        highest += by_nucleus[found_ids[~np.isin(true_ids, patch.abnormal)]].tolist()
    first_too_many = sorted(highest, reverse=True)[int(allowed * len(highest)) :][:1]
    return max(first_too_many, default=0.0) + 1e-6
