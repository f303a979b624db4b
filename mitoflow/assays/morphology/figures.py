"""The weights of the active features, and the spread of AUC over splits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mitoflow.imaging import Array
from mitoflow.reports.figures import PALETTE, figure


def draw_weights(path: Path, weights: Mapping[str, float], title: str) -> None:
    names = sorted(weights, key=lambda name: abs(weights[name]))[-30:]
    values = np.array([weights[name] for name in names])
    with figure(path, 6, 1.1 + 0.24 * len(names)) as drawn:
        axes = drawn.subplots()
        axes.barh(names, abs(values), color=np.where(values > 0, PALETTE[0], PALETTE[4]))
        axes.set(xlabel="Size of the L1 weight (orange is negative)", title=title)


def draw_spread(path: Path, areas: Mapping[str, Array], title: str) -> None:
    with figure(path, 6.4, 1.2 + 0.3 * len(areas)) as drawn:
        axes = drawn.subplots()
        labels = [f"{name} ({len(values)})" for name, values in areas.items()]
        axes.boxplot(
            list(areas.values()),
            orientation="horizontal",
            tick_labels=labels,
            flierprops={"markersize": 2},
        )
        axes.set(xlabel="AUC over repeated splits (their number in brackets)", title=title)
        axes.invert_yaxis()
