"""The features that explain the classes: tests, pairs, principal components and correlations."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.decomposition import PCA

from mitoflow.imaging import Array
from mitoflow.reports.figures import figure
from mitoflow.statistics.inference import holm


def rank_tests(
    features: Array, labels: Array, names: list[str], classes: list[str]
) -> list[dict[str, Any]]:
    """Mann–Whitney tests between each two classes. The unit is the cell, as in the paper."""
    rows = []
    for a, b in combinations(sorted(set(labels.tolist())), 2):
        for name, values in zip(names, features.T, strict=True):
            first, second = values[labels == a], values[labels == b]
            test = mannwhitneyu(second, first)
            rows.append(
                {"feature": name, "first": classes[a], "second": classes[b]}
                | {"first_median": np.median(first), "second_median": np.median(second)}
                | {"auc": test.statistic / (len(first) * len(second)), "p_value": test.pvalue}
            )
    corrected = holm(np.array([row["p_value"] for row in rows]))
    return [row | {"p_value": p} for row, p in zip(rows, corrected, strict=True)]


def _by_class(axes: Any, places: Array, labels: Array, classes: list[str]) -> None:
    for number, name in enumerate(classes):
        axes.scatter(*places[labels == number].T, 6, alpha=0.6, label=name)


def draw_pairs(
    path: Path,
    features: Array,
    labels: Array,
    confidence: Array,
    pairs: list[list[int]],
    names: list[str],
    classes: list[str],
) -> None:
    with figure(path, 3.1 * len(pairs) + 0.8, 5.4) as drawn:
        grid = drawn.subplots(2, len(pairs), squeeze=False)
        for (above, below), pair in zip(grid.T, pairs, strict=True):
            _by_class(above, features[:, pair], labels, classes)
            dots = below.scatter(*features[:, pair].T, 6, confidence, vmin=1 / len(classes), vmax=1)
            for axes in (above, below):
                axes.set(xlabel=names[pair[0]], ylabel=names[pair[1]])
        above.legend(markerscale=2)
        drawn.colorbar(dots, ax=below, label="Probability of the call")


def draw_structure(
    path: Path, features: Array, labels: Array, names: list[str], classes: list[str]
) -> None:
    standard = (features - features.mean(0)) / features.std(0).clip(1e-9)
    pca = PCA(2).fit(standard)
    with figure(path, 12, 3.9) as drawn:
        scores, loadings, matrix = drawn.subplots(1, 3)
        _by_class(scores, pca.transform(standard), labels, classes)
        scores.legend(markerscale=2)
        for name, (x, y) in zip(
            names, pca.components_.T * np.sqrt(pca.explained_variance_), strict=True
        ):
            loadings.plot([0, x], [0, y], color="#888", lw=0.8, marker=".", markevery=[1])
            loadings.text(x, y, name, size=7, ha="left" if x > 0 else "right")
        first, second = (
            f"PC {n} ({share:.0%})" for n, share in enumerate(pca.explained_variance_ratio_, 1)
        )
        scores.set(xlabel=first, ylabel=second, title="Principal components")
        loadings.set(
            xlabel=first, ylabel=second, title="Loadings", xlim=(-1.6, 1.6), ylim=(-1.1, 1.1)
        )
        drawn.colorbar(
            matrix.imshow(standard.T @ standard / len(standard), "RdBu_r", vmin=-1, vmax=1)
        )
        matrix.set_xticks(range(len(names)), names, rotation=45, ha="right", size=7)
        matrix.set_yticks(range(len(names)), names, size=7)
        matrix.set(title="Correlation")
