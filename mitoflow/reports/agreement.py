"""How a model's calls compare with the labels: the files that every evaluation leaves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn import metrics

from mitoflow.imaging import Array
from mitoflow.reports.figures import figure
from mitoflow.tables import write_table


def write_counts(out: Path, counts: Mapping[str, tuple[int, int]]) -> None:
    """For each item, (labelled, counted). `dvc plots` draws this table."""
    rows = [{"item": name, "labelled": a, "counted": b} for name, (a, b) in counts.items()]
    write_table(out / "counts.csv", ["item", "labelled", "counted"], rows)


def roc_curves(path: Path, curves: Mapping[str, tuple[Array, Array]], title: str) -> None:
    """Each curve is (boolean truth, scores)."""
    with figure(path, 4.4, 4.0) as drawn:
        axes = drawn.subplots()
        for name, (true, scores) in curves.items():
            false_rate, true_rate, _ = metrics.roc_curve(true, scores)
            area = metrics.auc(false_rate, true_rate)
            axes.plot(false_rate, true_rate, label=f"{name} ({area:.3f})")
        axes.plot([0, 1], [0, 1], ":", color="#999")
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=title, aspect=1)
        axes.legend(title="AUC", loc="lower right")


def confusion_matrix(
    path: Path, true: Array, called: Array, names: Sequence[str], title: str
) -> dict[str, tuple[int, int]]:
    """From (N,) places among `names`. Returns each class's counts, for `write_counts`."""
    counts = metrics.confusion_matrix(true, called, labels=range(len(names)))
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    side = 2.2 + 0.45 * len(names)
    with figure(path, side + 0.4, side) as drawn:
        axes = drawn.subplots()
        axes.imshow(shares, "Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else "black"
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Predicted", ylabel="Labelled", title=title)
    return {
        f"{title}/{name}": (counts[n].sum(), counts[:, n].sum()) for n, name in enumerate(names)
    }
