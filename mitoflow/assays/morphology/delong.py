"""DeLong's test of the area under a ROC curve: against chance, or against another curve."""

import numpy as np
from scipy.special import ndtr

from mitoflow.imaging import Array
from mitoflow.training.scores import placements


def delong(true: Array, scores: Array, others: Array | None = None) -> float:
    """The two-sided p-value. `true` is boolean, and `others` score the same cells."""
    if min(true.sum(), (~true).sum()) < 2:
        return float("nan")
    others = np.zeros(len(true)) if others is None else others
    positives, negatives = (
        placements(scores[side], scores[~side]) - placements(others[side], others[~side])
        for side in (true, ~true)
    )
    variance = positives.var(ddof=1) / len(positives) + negatives.var(ddof=1) / len(negatives)
    if not variance:
        return float(not positives.mean())
    return float(2 * ndtr(-abs(positives.mean()) / variance**0.5))
