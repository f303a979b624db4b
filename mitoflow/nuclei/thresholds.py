"""The choice of thresholds, on validation fields."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mitoflow.imaging.matching import Tally, overlaps
from mitoflow.inference.runtime import Forward
from mitoflow.nuclei.maps import Thresholds
from mitoflow.nuclei.patches import Patch
from mitoflow.nuclei.segmenter import predict_logits

NUCLEUS_IOU = 0.5
MICRONUCLEUS_IOU = 0.1
# Of F1, given up for a lower core threshold. A high one splits lobed nuclei, which few fields have.
CORE_SLACK = 0.005


def choose_thresholds(
    looks: Sequence[Forward], patches: Sequence[Patch], quick: bool = False
) -> tuple[Thresholds, dict[str, float]]:
    """The thresholds with the best F1, and their scores. `quick` tries only a few."""
    default = Thresholds()
    cores = [default.core] if quick else [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    peaks = [0.6, 0.8, 0.9] if quick else [0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.96, 0.98]
    nuclei, micronuclei = [Tally()] * len(cores), [Tally()] * len(peaks)
    for patch in patches:
        logits = predict_logits(looks, patch.pixels, patch.diameter)
        for index, core in enumerate(cores):
            found = logits.nuclei(replace(default, core=core))
            nuclei[index] += overlaps(patch.nuclei, found).tally(NUCLEUS_IOU)
        for index, peak in enumerate(peaks if patch.micronuclei_labelled else []):
            found, _ = logits.micronuclei(replace(default, peak=peak))
            micronuclei[index] += overlaps(patch.micronuclei, found).tally(MICRONUCLEUS_IOU)
    best_core = _best(nuclei, smooth=not quick, slack=CORE_SLACK)
    best_peak = _best(micronuclei, smooth=not quick)
    scores = {"nuclei_f1": nuclei[best_core].f1, "micronuclei_f1": micronuclei[best_peak].f1}
    chosen = replace(default, core=cores[best_core], peak=peaks[best_peak])
    return chosen, scores | {"score": sum(scores.values()) / 2}


def _best(tallies: list[Tally], smooth: bool, slack: float = 0) -> int:
    """The first within `slack` of the top; smoothed, so that one lucky threshold does not win."""
    scores = np.array([tally.f1 for tally in tallies])
    if smooth:
        scores = np.convolve(np.pad(scores, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return int(np.argmax(scores >= scores.max() - slack))
