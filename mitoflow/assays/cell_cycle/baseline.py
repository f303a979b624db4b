"""Logistic regression on a few measured features: what a network has to beat."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from mitoflow.imaging import Array


def fitted(features: Array, labels: Array, columns: list[int]) -> dict[str, Any]:
    """As plain numbers, to keep in a model's description."""
    chosen = features[:, columns]
    mean, deviation = chosen.mean(0), chosen.std(0).clip(1e-9)
    model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(
        (chosen - mean) / deviation, labels
    )
    weights = model.coef_ / deviation
    return {
        "columns": columns,
        "weights": weights.tolist(),
        "bias": (model.intercept_ - weights @ mean).tolist(),
    }


def accuracy(model: dict[str, Any], features: Array, labels: Array) -> float:
    """Balanced."""
    logits = features[:, model["columns"]] @ np.transpose(model["weights"]) + model["bias"]
    called = logits.argmax(1) if logits.shape[1] > 1 else logits[:, 0] > 0
    return float(balanced_accuracy_score(labels, called))


def baselines(
    training: tuple[Array, Array], validation: tuple[Array, Array], names: list[str]
) -> dict[str, dict[str, Any]]:
    """The best pair on validation data comes first; then all features, and all but each in turn."""
    every = list(range(len(names)))
    pairs = [fitted(*training, list(pair)) for pair in combinations(every, 2)]
    best = max(pairs, key=lambda model: accuracy(model, *validation))
    models = {
        " and ".join(names[i] for i in best["columns"]): best,
        "all features": fitted(*training, every),
    }
    models |= {
        f"without {name}": fitted(*training, [i for i in every if i != n])
        for n, name in enumerate(names)
    }
    return {
        name: model | {"validation": accuracy(model, *validation)} for name, model in models.items()
    }
