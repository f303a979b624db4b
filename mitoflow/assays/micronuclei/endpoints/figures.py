"""The figures of markers, dose curves and historical controls."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.endpoints.baselines import Baseline
from mitoflow.assays.micronuclei.endpoints.dose_curves import DoseCurve
from mitoflow.assays.micronuclei.endpoints.series import MEASURE
from mitoflow.assays.micronuclei.endpoints.thresholds import Batch
from mitoflow.reports import links
from mitoflow.reports.figures import PALETTE, figure
from mitoflow.reports.wording import group_name, printable, wrapped
from mitoflow.statistics.benchmark import RISE

BLUE, ORANGE, GREEN, _, RED, _ = PALETTE
GREY = "#8a9399"
PANELS_ACROSS = 3
BINS = 50
MOST_NAMED = 30  # cultures along a control chart


def thresholds(
    marker: str,
    kind: str,
    batches: Sequence[Batch],
    examples: Callable[[Batch, np.ndarray], Mapping[int, str]],
    path: Path,
) -> None:
    """A histogram for each batch, with its threshold. Each bin leads to one of its `examples`."""
    across = min(len(batches), PANELS_ACROSS)
    down = -(-len(batches) // across)
    noise = float(np.median([batch.noise for batch in batches]))
    cuts = [batch.gate.threshold for batch in batches if batch.gate]
    scaled = np.arcsinh(np.concatenate([cuts, *(batch.everything for batch in batches)]) / noise)
    edges = noise * np.sinh(np.linspace(scaled.min() - 0.2, scaled.max() + 0.2, BINS + 1))
    with figure(path, max(4.2, 2.7 * across), 0.7 + 1.9 * down) as drawn:
        panels = drawn.subplots(down, across, squeeze=False).ravel()
        for axes in panels[len(batches) :]:
            axes.remove()
        handles = {}
        for axes, batch in zip(panels, batches, strict=False):
            others = "other conditions" if batch.controls.size else f"all {kind}"
            for name, values, style in (
                ("controls", batch.controls, {"color": GREY, "fill": True, "alpha": 0.6}),
                (others, np.concatenate([[], *batch.treated]), {"color": BLUE, "linewidth": 1.1}),
            ):
                if values.size:
                    percents = 100 * np.histogram(values, edges)[0] / values.size
                    handles[name] = axes.stairs(percents, edges, **style)
            for place, address in examples(batch, edges).items():
                # With no fill at all, it would take no click.
                span = axes.axvspan(*edges[place : place + 2], color="w", alpha=0.01, lw=0)
                span.set(url=address, zorder=3)
            said = "no threshold"
            if batch.gate:
                handles["threshold"] = axes.axvline(batch.gate.threshold, color=RED, linewidth=1.2)
                said = f"threshold {batch.gate.threshold:g}"
            axes.set_title("\n".join(filter(None, [wrapped(batch.name, 36), said])), fontsize=8.5)
            _intensity_axis(axes, noise, edges)
        less = " and spill-over" if kind == "micronuclei" else ""
        drawn.supxlabel(f"{printable(marker)}, mean above background{less}", fontsize=9)
        drawn.supylabel(f"{kind.capitalize()} (%)", fontsize=9)
        drawn.legend(handles.values(), handles, loc="outside upper right", ncols=3)


def _intensity_axis(axes: Any, noise: float, edges: np.ndarray) -> None:
    axes.set_xscale("asinh", linear_width=noise)
    first = int(np.floor(np.log10(noise)))
    steps = [1] if edges[-1] > 100 * max(edges[0], noise) else [1, 3]
    steps = [1, 2, 3, 5] if edges[-1] < 10 * max(edges[0], noise) else steps
    rising = [step * 10.0**power for power in range(first - 1, first + 8) for step in steps]
    ticks = [0, *(tick for tick in rising if tick >= min(noise, edges[-1] / 2))]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(edges[0], edges[-1])


def dose_curve(curve: DoseCurve, path: Path) -> None:
    """Fold changes by concentration. The axis is linear below the lowest, so as to reach zero."""
    series, found = curve.series, curve.benchmark
    assert found
    compared = series.doses["fold_change"].notna().to_numpy()
    doses, fitted = series.doses[compared], curve.fitted[compared]
    lowest = doses["dose_value"].min()
    with figure(path, 5.6, 3.1) as drawn:
        axes = drawn.subplots()
        axes.set_xscale("symlog", linthresh=lowest, linscale=0.35)
        along = np.append(np.linspace(0, lowest, 30), np.geomspace(lowest, found.highest, 120))
        axes.plot(along, found.curve(along), color=BLUE, linewidth=1.5, label="fitted curve")
        axes.plot(0, 1, "o", color="#222", markersize=4, clip_on=False)
        for rows, face, label in (
            (doses[fitted], "#222", "measured"),
            (doses[~fitted], "w", "excluded"),
        ):
            if len(rows):
                x = rows["dose_value"]
                axes.vlines(x, rows["fold_change_low"], rows["fold_change_high"], "#222", lw=1)
                dots = axes.scatter(x, rows["fold_change"], 16, face, ec="#222", label=label)
                dots.set(zorder=3, urls=[links.condition(group_name(key)) for key in rows["key"]])
        axes.axhline(RISE, color=GREY, linestyle=":", linewidth=1, label="50% increase")
        if np.isfinite(curve.concentration):
            high = min(found.high, found.highest)
            axes.axvspan(found.low, high, color=ORANGE, alpha=0.2, lw=0, label="95% interval")
            axes.axvline(found.value, color=RED, linewidth=1.2, label="benchmark")
        ticks = [0, *series.doses["dose_value"]]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks], rotation=45 * (len(ticks) > 7))
        axes.set_xticks([], minor=True)
        axes.set_xlim(0, 1.15 * ticks[-1])
        axes.set_title(wrapped(series.name, 50), fontsize=9)
        unit = f" ({printable(series.unit)})" if series.unit else ""
        axes.set(xlabel=f"Dose{unit}", ylabel="Micronucleated nuclei, fold change")
        _fold_axis(axes)
        drawn.legend(loc="outside right center")


def _fold_axis(axes: Any) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    folds = [0.1, 0.2, 0.5, 1, *([RISE] if high < 40 * low else []), 2, 5, 10, 20, 50, 100, 200]
    axes.set_yticks(folds, [f"{fold:g}" for fold in folds])
    axes.set_yticks([], minor=True)
    axes.set_ylim(max(low, 0.1), high)


def control_chart(baseline: Baseline, path: Path) -> None:
    limits, earlier = baseline.limits, baseline.earlier
    assert limits
    now = len(earlier) + 1 + len(earlier) / 20
    with figure(path, 7, 3.2) as drawn:
        axes = drawn.subplots()
        span = 100 * limits.low, 100 * limits.high
        axes.axhspan(*span, color=GREEN, alpha=0.13, lw=0, label="95% limits")
        axes.axhline(100 * limits.mean, color=GREEN, linewidth=1, label="historical mean")
        places = np.arange(len(earlier))
        axes.plot(places, 100 * earlier["fraction"], "o-", c=GREY, ms=3.5, lw=0.7, label="earlier")
        if len(baseline.current):
            values = 100 * baseline.current[f"{MEASURE}_fraction"]
            beside = now + np.linspace(-0.012, 0.012, len(values)) * now * (len(values) > 1)
            dots = axes.scatter(beside, values, 16, BLUE, label="this experiment: cultures")
            dots.set_urls([links.condition(baseline.name)] * len(values))
            mean = 100 * baseline.vehicle["fraction"]
            axes.plot(
                now, mean, "_", color="#222", markersize=16, mew=1.5, label="this experiment: mean"
            )
        named = places[:: -(-len(earlier) // MOST_NAMED)]
        names = [printable(name)[-22:] for name in earlier["culture"].iloc[named]]
        axes.set_xticks([*named, now], [*names, "now"], rotation=45, ha="right", fontsize=7.5)
        axes.set_title(wrapped(baseline.name, 60), fontsize=9)
        axes.set_ymargin(0.15)
        axes.set(ylabel="Micronucleated nuclei (%)", ylim=(0, None))
        drawn.legend(loc="outside right center")
