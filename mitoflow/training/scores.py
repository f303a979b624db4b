"""Scores of a classifier, from true and predicted class numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mitoflow.imaging import Array


def confusion(true: Array, called: Array, classes: int) -> Array:
    """Counts, with the true class down the rows."""
    cells = np.asarray(true, int) * classes + np.asarray(called, int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def class_scores(true: Array, called: Array, names: Sequence[str]) -> dict[str, Any]:
    """The means over classes leave out those with no true item."""
    counts = confusion(true, called, len(names))
    hits, present = counts.diagonal(), counts.sum(1) > 0
    precision, recall = hits / counts.sum(0).clip(1), hits / counts.sum(1).clip(1)
    f_score = 2 * hits / (counts.sum(0) + counts.sum(1)).clip(1)
    return {
        "items": int(counts.sum()),
        "accuracy": float(hits.sum() / counts.sum()),
        "balanced_accuracy": float(recall[present].mean()),
        "macro_f": float(f_score[present].mean()),
        "classes": {
            name: {"precision": float(p), "recall": float(r), "f_score": float(f)}
            for name, p, r, f, seen in zip(names, precision, recall, f_score, present, strict=True)
            if seen
        },
    }


def placements(positives: Array, negatives: Array) -> Array:
    """For each positive's score, the share of the negatives below it; ties count a half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(
        ordered, positives, "right"
    )
    return below / (2 * len(negatives))


def auc(true: Array, scores: Array) -> float:
    """The area under the ROC curve; `true` is boolean."""
    return float(placements(scores[true], scores[~true]).mean())


def calibration_error(true: Array, probabilities: Array, bins: int = 10) -> float:
    """The expected gap between how sure the calls are and how often they are right."""
    sure, right = probabilities.max(1), probabilities.argmax(1) == true
    places = np.minimum((sure * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, sure - right)).sum() / len(true))


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)
