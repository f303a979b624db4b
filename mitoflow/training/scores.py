"""Scores of a classifier. scikit-learn is imported on use, since predicting needs only softmax."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mitoflow.imaging import Array


def class_scores(true: Array, predicted: Array, names: Sequence[str]) -> dict[str, Any]:
    """The means over classes leave out those with no true item."""
    from sklearn.metrics import accuracy_score, precision_recall_fscore_support

    true, predicted = np.asarray(true, int), np.asarray(predicted, int)
    present = np.unique(true)
    precision, recall, f_score, _ = precision_recall_fscore_support(
        true, predicted, labels=present, zero_division=0
    )
    return {
        "items": len(true),
        "accuracy": float(accuracy_score(true, predicted)),
        "balanced_accuracy": float(recall.mean()),
        "macro_f": float(f_score.mean()),
        "classes": {
            names[number]: {"precision": float(p), "recall": float(r), "f_score": float(f)}
            for number, p, r, f in zip(present, precision, recall, f_score, strict=True)
        },
    }


def calibration_error(true: Array, probabilities: Array, bins: int = 10) -> float:
    """The expected gap between the confidence of the predictions and their accuracy."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == true
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(true))


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)
