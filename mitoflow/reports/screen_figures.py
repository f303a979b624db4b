"""The figures of a screen: shares by condition, and dose curves beside cytotoxicity."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.reports.figures import PALETTE, figure
from mitoflow.reports.wording import group_name, p_text
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import GROUP, Summary, dose_amount

MARKERS = "osD^vP"
UPRIGHT_UP_TO = 12  # more groups than this are listed down the page


def _marker(index: int) -> dict[str, Any]:
    return {
        "marker": MARKERS[index % len(MARKERS)],
        "color": PALETTE[(index + index // len(MARKERS)) % len(PALETTE)],
        "linestyle": "",
        "markersize": 4.5,
        "clip_on": False,
    }


def by_condition(summary: Summary, measure: Measure, path: Path) -> None:
    rows = summary.conditions[summary.conditions["measure"] == measure.name]
    places = {key: place for place, key in enumerate(rows[GROUP].itertuples(False, None))}
    scale = measure.scale
    upright = len(rows) <= UPRIGHT_UP_TO
    size = (1.9 + 0.85 * len(rows), 3.4) if upright else (7.0, 1 + 0.24 * len(rows))
    with figure(path, *size) as drawn:
        axes = drawn.subplots()

        def pair(along: Any, share: Any) -> tuple[Any, Any]:
            return (along, scale * share) if upright else (scale * share, along)

        along = np.arange(len(rows))
        bars, lines = (axes.bar, axes.vlines) if upright else (axes.barh, axes.hlines)
        shades = np.where(rows["condition"] == summary.control, "#e3e3e3", "#cfe1ee")
        bars(along, scale * rows[measure.quantity], 0.62, color=shades)
        lines(along, scale * rows["ci_low"], scale * rows["ci_high"], color="#222", linewidth=1)
        replicates = summary.replicates[summary.replicates["replicate"] != ""]
        groups = list(replicates.groupby("replicate"))
        for index, (name, points) in enumerate(groups):
            at = np.array([places[key] for key in points[GROUP].itertuples(False, None)])
            offset = 0.44 * ((index + 0.5) / len(groups) - 0.5)
            axes.plot(*pair(at + offset, points[measure.column]), label=name, **_marker(index))
        for place, row in enumerate(rows.itertuples()):
            if np.isfinite(row.p_value):
                where: dict[str, Any] = {"ha": "center"} if upright else {"va": "center"}
                axes.annotate(
                    p_text(row.p_value, "p "),
                    pair(place, row.ci_high),
                    (0, 4) if upright else (4, 0),
                    textcoords="offset points",
                    fontsize=7.5,
                    **where,
                )
        names = [
            group_name(key)
            + ("†" if "cytotoxic" in flags else "")
            + ("‡" if "withheld" in flags else "")
            for key, flags in zip(places, rows.get("flags", [""] * len(rows)), strict=True)
        ]
        (axes.set_ymargin if upright else axes.set_xmargin)(0.12)
        if upright:
            slanted = max(map(len, names)) > 11
            axes.set_xticks(
                along, names, rotation=30 * slanted, ha="right" if slanted else "center"
            )
            axes.set(ylabel=measure.axis, ylim=(0, None))
        else:
            axes.set_yticks(along, names)
            axes.set(xlabel=measure.axis, xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
        if 0 < len(groups) <= 12:
            drawn.legend(title="Replicate", loc="outside right upper", handletextpad=0)


def dose_curve(summary: Summary, time: str, condition: str, path: Path) -> None:
    """The leading measure and the cytotoxicity of one drug; the control stands for dose 0."""
    measure = summary.measures[0]

    def of_series(table: pd.DataFrame) -> pd.DataFrame:
        return table[
            (table["time"] == time) & table["condition"].isin([condition, summary.control])
        ]

    rows = of_series(summary.conditions[summary.conditions["measure"] == measure.name])
    rows = rows[(rows["dose"] != "") | (rows["condition"] == summary.control)]
    amounts = np.array([dose_amount(dose) for dose in rows["dose"]])
    given = np.log10(amounts[amounts > 0])
    step = np.ptp(given) / max(1, len(given) - 1) or 1
    zeros = given.min() - step * (np.arange((amounts <= 0).sum(), 0, -1) + 0.2)
    along = np.concatenate([zeros, given])
    places = dict(zip(rows[GROUP].itertuples(False, None), along, strict=True))

    scale = measure.scale
    panels = [(measure.quantity, measure.column)]
    if summary.limits:
        panels.append(("cytotoxicity", "cytotoxicity"))
    with figure(path, 3.7 * len(panels), 2.9) as drawn:
        shares, *losses = drawn.subplots(1, len(panels), sharex=True, squeeze=False)[0]
        shares.vlines(along, scale * rows["ci_low"], scale * rows["ci_high"], color="#222", lw=1)
        for axes, (mean, each) in zip([shares, *losses], panels, strict=True):
            axes.plot(along, scale * rows[mean], color="#222", marker="_", markersize=11, lw=1)
            for index, (_, replicate) in enumerate(
                of_series(summary.replicates).groupby("replicate")
            ):
                at = [places.get(key, np.nan) for key in replicate[GROUP].itertuples(False, None)]
                axes.plot(at, scale * replicate[each], **_marker(index))
            axes.set_xticks(along, [dose or summary.control for dose in rows["dose"]])
            axes.tick_params("x", rotation=45 * (len(along) > 5))
            axes.set_xlabel(group_name(("", time, condition, "")))
        shares.set(ylabel=measure.axis, ylim=(0, None))
        if summary.limits:
            losses[0].axhline(100 * summary.limits.most_loss, color="#999", linestyle=":")
            losses[0].set(ylabel="Loss of nuclei (%)", ylim=(None, 100))
