"""DeLong's test of the area under a ROC curve: against chance, or against another curve."""

import numpy as np
from scipy.special import ndtr

from mitoflow.imaging import Array


def _placements(positives: Array, negatives: Array) -> Array:
    """For each positive's score, the fraction of the negatives below it; ties count a half."""
    ordered = np.sort(negatives)
    below, up_to = (np.searchsorted(ordered, positives, side) for side in ("left", "right"))
    return (below + up_to) / (2 * len(negatives))


def delong(true: Array, scores: Array, others: Array | None = None) -> float:
    """The two-sided p-value. `true` is boolean, and `others` score the same cells."""
    if min(true.sum(), (~true).sum()) < 2:
        return float("nan")
    others = np.zeros(len(true)) if others is None else others
    positives, negatives = (
        _placements(scores[side], scores[~side]) - _placements(others[side], others[~side])
        for side in (true, ~true)
    )
    variance = positives.var(ddof=1) / len(positives) + negatives.var(ddof=1) / len(negatives)
    if not variance:
        return float(not positives.mean())
    return float(2 * ndtr(-abs(positives.mean()) / variance**0.5))
