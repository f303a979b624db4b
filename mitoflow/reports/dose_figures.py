"""A drug's doses: the leading measure beside cytotoxicity."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mitoflow.reports import links
from mitoflow.reports.figures import figure
from mitoflow.reports.findings import Comparison
from mitoflow.reports.screen_figures import marker
from mitoflow.reports.wording import shortened, wrapped
from mitoflow.statistics.doses import dose_amount
from mitoflow.statistics.groups import group_name, keys_of
from mitoflow.statistics.summary import Summary


def dose_series(summary: Summary, compared: Sequence[Comparison]) -> list[list[Comparison]]:
    """Of each drug with several doses: its control, if any, and those. The strongest first."""
    by_key, doses = {each.key: each for each in compared}, defaultdict(list)
    for each in compared:
        if dose_amount(each.row["dose"]) > 0:
            doses[each.key[:-1]].append(each)
    series = [members for members in doses.values() if len(members) > 1]
    series.sort(key=lambda members: min(each.strength for each in members))
    controls = (by_key.get(summary.controls.get(members[0].key, ())) for members in series)
    return [
        [control, *members] if control and control not in members else members
        for control, members in zip(controls, series, strict=True)
    ]


def dose_curve(summary: Summary, series: Sequence[Comparison], path: Path) -> None:
    """The control stands for dose 0."""
    measure = series[0].measure
    amounts = np.array([dose_amount(each.row["dose"]) for each in series])
    given = np.log10(amounts[amounts > 0])
    step = np.ptp(given) / (len(given) - 1) or 1
    along = np.concatenate([np.full((amounts <= 0).sum(), given.min() - 1.2 * step), given])
    places = {each.key: place for each, place in zip(series, along, strict=True)}
    keys = keys_of(summary.replicates)
    replicates = summary.replicates.assign(place=[places.get(key) for key in keys])
    replicates = replicates.dropna(subset="place").groupby("replicate")

    def column(name: str) -> np.ndarray:
        return np.array([each.row[name] for each in series], float)

    panels = [(measure.quantity, measure.column, measure.scale)]
    if summary.limits:
        panels.append(("cytotoxicity", "cytotoxicity", 100))
    with figure(path, 3.6 * len(panels), 2.8) as drawn:
        levels, *losses = drawn.subplots(1, len(panels), sharex=True, squeeze=False)[0]
        limits = (measure.scale * column(name) for name in ("ci_low", "ci_high"))
        levels.vlines(along, *limits, color="#222", lw=1)
        for axes, (mean, single, scale) in zip([levels, *losses], panels, strict=True):
            axes.plot(along, scale * column(mean), color="#222", lw=1)
            means = axes.scatter(along, scale * column(mean), 120, "#222", marker="_", zorder=3)
            means.set_urls([links.condition(each.name) for each in series])
            for index, (_, points) in enumerate(replicates):
                axes.plot(points["place"], scale * points[single], **marker(index))
            names = [shortened(each.row["dose"] or each.row["condition"], 12) for each in series]
            axes.set_xticks(along, names, rotation=45 * (len(along) > 5))
            for each, label in zip(series, axes.get_xticklabels(), strict=True):
                label.set_url(links.condition(each.name))
            axes.set_xlabel(wrapped(group_name((*series[-1].key[:-1], "")), 40))
        levels.set(ylabel=wrapped(measure.axis, 34), ylim=(0, None))
        if summary.limits:
            losses[0].axhline(100 * summary.limits.most_loss, color="#999", linestyle=":")
            losses[0].set(ylabel="Loss of nuclei (%)", ylim=(None, 100))
