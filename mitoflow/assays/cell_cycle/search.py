"""The trials of a search: accuracy by variant with the Steel–Dwass test, and learning curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata, studentized_range

from mitoflow.reports.figures import figure, group_lines
from mitoflow.reports.wording import p_text
from mitoflow.tables import write_table

FAILED = 0.55  # as in the paper, a trial of two classes that learned nothing is not counted


def steel_dwass(groups: Mapping[str, Sequence[float]]) -> dict[tuple[str, str], float]:
    """Each pair's rank sum, with ties, against the range of as many groups."""
    p_values = {}
    for (first, a), (second, b) in combinations(groups.items(), 2):
        ranks, size = rankdata([*a, *b]), len(a) + len(b)
        variance = len(a) * len(b) / (size - 1) * ranks.var()
        distance = abs(ranks[: len(a)].sum() - len(a) * ranks.mean()) / np.sqrt(variance or 1)
        p_values[first, second] = float(
            studentized_range.sf(distance * 2**0.5, len(groups), np.inf)
        )
    return p_values


def variant_name(variant: Mapping[str, Any]) -> str:
    others = [
        key if value is True else f"{key} {value}"
        for key, value in variant.items()
        if key != "channels"
    ]
    return ", ".join([" + ".join(variant.get("channels") or ["all channels"]), *others])


def draw_search(trials: Sequence[Mapping[str, Any]], folder: Path) -> None:
    by_variant = defaultdict(list)
    for trial in trials:
        by_variant[variant_name(trial["variant"])].append(trial["reports"])
    scores = {name: [reports[-1]["score"] for reports in runs] for name, runs in by_variant.items()}
    counted = {name: [s for s in values if s > FAILED] or values for name, values in scores.items()}
    p_values = steel_dwass(counted)
    rows = [{"first": a, "second": b, "p_value": p} for (a, b), p in p_values.items()]
    write_table(folder / "steel_dwass.csv", ["first", "second", "p_value"], rows)

    with figure(folder / "variants.png", 2 + 1.3 * len(scores), 3.6) as drawn:
        axes, names = drawn.subplots(), list(counted)
        axes.boxplot(list(counted.values()), tick_labels=names, showfliers=False)
        for place, values in enumerate(counted.values(), 1):
            axes.plot(place + np.linspace(-0.12, 0.12, len(values)), values, ".")
        top = max(map(max, counted.values()))
        for level, (pair, p) in enumerate(((k, p) for k, p in p_values.items() if p < 0.05), 1):
            ends = [names.index(name) + 1 for name in pair]
            axes.plot(ends, [top + 0.025 * level] * 2, color="#222", lw=0.8)
            axes.text(
                sum(ends) / 2,
                top + 0.025 * level,
                p_text(p, "p "),
                ha="center",
                va="bottom",
                size=7,
            )
        axes.tick_params("x", rotation=15)
        axes.set(
            ylabel="Balanced accuracy on validation data", title="Trials, with the Steel–Dwass test"
        )

    best = {
        name: max(runs, key=lambda reports: (len(reports), reports[-1]["score"]))
        for name, runs in by_variant.items()
    }
    panels = {
        "score": "Validation accuracy",
        "loss": "Training loss",
        "validation_loss": "Validation loss",
    }
    with figure(folder / "learning_curves.png", 10, 2.9) as drawn:
        for axes, (key, title) in zip(drawn.subplots(1, 3), panels.items(), strict=True):
            lines = [
                (name, [r["step"] for r in reports], [r[key] for r in reports])
                for name, reports in best.items()
            ]
            group_lines(axes, lines, legend=key == "validation_loss", marker="o")
            axes.set(xlabel="Step", ylabel=title)
