"""A measure over a screen's conditions: bars for a few, and a volcano plot for many."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from mitoflow.reports import links
from mitoflow.reports.figures import PALETTE, figure
from mitoflow.reports.findings import SIGNIFICANT, Comparison
from mitoflow.reports.palette import VERDICTS
from mitoflow.reports.wording import p_text, shortened, wrapped
from mitoflow.statistics.groups import keys_of
from mitoflow.statistics.summary import Summary

MARKERS = "osD^vP"
UPRIGHT_UP_TO, SHORT_NAME = 6, 12  # more groups, or longer words, are listed down the page
BARS_UP_TO = 30
NAMED_HITS = 8
BARS = {"control": "#dcdfe1", "higher": "#f2b48c", "lower": "#94c4e4"}
OTHER_BAR = "#e4edf3"


def marker(index: int) -> dict[str, Any]:
    """A replicate's look."""
    return {
        "marker": MARKERS[index % len(MARKERS)],
        "color": PALETTE[(index + index // len(MARKERS)) % len(PALETTE)],
        "linestyle": "",
        "markersize": 4.5,
        "clip_on": False,
    }


def overview(summary: Summary, compared: Sequence[Comparison], path: Path) -> str:
    """Returns which plot it is."""
    if len(compared) <= BARS_UP_TO:
        _bars(summary, compared, path)
        return "bars"
    if any(each.is_hit or each.verdict == "unclear" for each in compared):
        _volcano(compared, path)
        return "volcano"
    _ranks(compared, path)
    return "ranks"


def _bars(summary: Summary, compared: Sequence[Comparison], path: Path) -> None:
    measure, along = compared[0].measure, np.arange(len(compared))
    longest = max(len(word) for each in compared for word in [*each.name.split(), ""])
    upright = len(compared) <= UPRIGHT_UP_TO and longest <= SHORT_NAME
    upright &= max(len(each.name) for each in compared) <= 2 * SHORT_NAME
    names = [
        wrapped(each.name, SHORT_NAME if upright else 34)
        + ("†" if each.is_cytotoxic else "")
        + ("‡" if each.verdict == "withheld" else "")
        for each in compared
    ]
    replicates = summary.replicates[summary.replicates["replicate"] != ""]
    groups = list(replicates.groupby("replicate"))
    keys = [shortened(name, 14) for name, _ in groups] if 1 < len(groups) <= 12 else []
    line_count = max(name.count("\n") + 1 for name in names)
    right = 0.3 + max(map(_inches, ["Replicate", *keys])) if keys else 0.1
    if upright:
        margins = 0.72 + 0.14 * (len(measure.axis) > 34), 0.12 + 0.16 * line_count, right, 0.1
        slot = max(0.62, 0.06 + max(map(_inches, names)))
        size = margins[0] + right + slot * len(names), 2.5 + margins[1]
    else:
        margins = 0.2 + max(map(_inches, names)), 0.5, right, 0.05
        height = max((0.14 + 0.15 * line_count) * len(names), 0.2 + 0.17 * len(keys))
        size = margins[0] + right + 3.8, 0.55 + height
    levels, lows, highs = (
        measure.scale * np.array([each.row[column] for each in compared], float)
        for column in (measure.quantity, "ci_low", "ci_high")
    )

    def pair(place: Any, level: Any) -> tuple[Any, Any]:
        return (place, level) if upright else (level, place)

    with figure(path, *size, margins) as drawn:
        axes = drawn.subplots()
        bars, lines = (axes.bar, axes.vlines) if upright else (axes.barh, axes.hlines)
        shades = [BARS.get(each.verdict, OTHER_BAR) for each in compared]
        patches = bars(along, levels, 0.62, color=shades)
        lines(along, lows, highs, color="#222", linewidth=1)
        places = {each.key: place for place, each in enumerate(compared)}
        highest = np.nan_to_num(np.fmax(highs, levels))
        for index, (_, points) in enumerate(groups):
            at = np.array([places[key] for key in keys_of(points)])
            offset = 0.44 * ((index + 0.5) / len(groups) - 0.5)
            values = measure.scale * points[measure.column].to_numpy(float)
            np.fmax.at(highest, at, values)
            axes.plot(*pair(at + offset, values), **marker(index))
        for place, each in enumerate(compared):
            axes.annotate(
                p_text(each.row["p_value"], "p "),
                pair(place, highest[place]),
                (0, 5) if upright else (6, 0),
                textcoords="offset points",
                fontsize=7.5,
                fontweight="bold" if each.is_hit else "normal",
                horizontalalignment="center" if upright else "left",
                verticalalignment="baseline" if upright else "center",
            )
        top = (1.12 if upright else 1.24) * highest.max() or 1
        if upright:
            axes.set_xticks(along, [""] * len(along))
            axes.set(ylabel=wrapped(measure.axis, 34), ylim=(0, top))
        else:
            axes.set_yticks(along, [""] * len(along))
            axes.set(xlabel=wrapped(measure.axis, 70), xlim=(0, top), ylim=(along[-1] + 0.6, -0.6))
        for place, (each, patch) in enumerate(zip(compared, patches, strict=True)):
            patch.set_url(links.condition(each.name))
            _label(axes, pair(place, 0), names[place], upright, links.condition(each.name))
        if keys:
            style = {"handletextpad": 0, "borderaxespad": 0, "fontsize": 8, "title_fontsize": 8}
            drawn.legend(axes.lines, keys, title="Replicate", loc="upper right", **style)


def _label(axes: Any, at: tuple[float, float], name: str, below: bool, url: str) -> None:
    """A line at a time, since only then does each keep its alignment in the reader's font."""
    lines = name.split("\n")
    for number, line in enumerate(lines):
        offset = (0, -12 - 11 * number) if below else (-7, 5.5 * (len(lines) - 1) - 11 * number)
        axes.annotate(
            line,
            at,
            offset,
            textcoords="offset points",
            horizontalalignment="center" if below else "right",
            verticalalignment="center",
            url=url,
        )


def _inches(text: str) -> float:
    """The width of its longest line, at the most; the reader's font is not known."""

    def width(letter: str) -> float:
        if east_asian_width(letter) in "WF" or letter in "mwMW":
            return 0.125
        return 0.07 if letter.islower() or letter.isspace() else 0.085

    return max(sum(map(width, line)) for line in text.split("\n"))


def _points(axes: Any, compared: Sequence[Comparison], x: Any, y: Any) -> None:
    colours = [VERDICTS.get(each.verdict, VERDICTS["unclear"]) for each in compared]
    sizes = [30 if each.is_hit else 14 for each in compared]
    points = axes.scatter(x, y, sizes, colours, linewidths=0, alpha=0.85, clip_on=False)
    points.set_urls([links.condition(each.name) for each in compared])


def _volcano(compared: Sequence[Comparison], path: Path) -> None:
    """A fold change of 0, or over a control with no event, lies at the edge."""
    tested = [each for each in compared if each.is_hit or each.verdict == "unclear"]
    tested.sort(key=lambda each: each.strength, reverse=True)  # the strongest are drawn on top
    folds, p_values, corrected = (
        np.array([each.row[column] for each in tested], float)
        for column in ("fold_change", "p_unadjusted", "p_value")
    )
    rising = np.array([each.level > each.row["control_level"] for each in tested])
    with np.errstate(divide="ignore"):
        x = np.log2(np.where(np.isnan(folds), np.where(rising, np.inf, 1), folds))
    edge = 1.15 * max(1, np.abs(x[np.isfinite(x)]).max(initial=0))
    x, y = x.clip(-edge, edge), -np.log10(p_values.clip(1e-30))
    with figure(path, 7.2, 4) as drawn:
        axes = drawn.subplots()
        axes.axvline(0, color="#c5cbcf", linewidth=0.8, zorder=0)
        limit = -np.log10(SIGNIFICANT / max(1, (corrected >= SIGNIFICANT).sum()))
        axes.axhline(limit, color="#777", linestyle=":", linewidth=0.8)
        _points(axes, tested, x, y)
        top = 1.1 * max(y.max(), limit)
        named: list[tuple[float, float]] = []
        for each, at in reversed(list(zip(tested, zip(x, y, strict=True), strict=True))):
            free = all(abs(at[0] - a) > 0.6 * edge or abs(at[1] - b) > 0.04 * top for a, b in named)
            if each.is_hit and free and len(named) < NAMED_HITS:
                named.append(at)
                inwards = -1 if at[0] > 0 else 1
                axes.annotate(
                    shortened(each.name, 24),
                    at,
                    (6 * inwards, 0),
                    textcoords="offset points",
                    fontsize=7.5,
                    horizontalalignment="right" if inwards < 0 else "left",
                    verticalalignment="center",
                    url=links.condition(each.name),
                )
        step = max(1, round(edge / 3))
        powers = step * np.arange(-(edge // step), edge // step + 1)
        axes.set_xticks(powers, [f"{2**n:g}" if n >= 0 else f"1/{2**-n:g}" for n in powers])
        heading = wrapped(tested[0].measure.heading, 60)
        axes.set(xlabel=f"{heading}, fold change vs control", xlim=(-edge, edge))
        axes.set(ylabel="−log10 p (unadjusted)", ylim=(0, top))


def _ranks(compared: Sequence[Comparison], path: Path) -> None:
    ranked = sorted((each for each in compared if each.level >= 0), key=lambda each: -each.level)
    measure, along = compared[0].measure, np.arange(len(ranked)) + 1
    levels, lows, highs = (
        measure.scale * np.array([each.row[column] for each in ranked], float)
        for column in (measure.quantity, "ci_low", "ci_high")
    )
    with figure(path, 7.2, 3.4) as drawn:
        axes = drawn.subplots()
        axes.vlines(along, lows, highs, color="#d5dadd", linewidth=0.8, zorder=0)
        _points(axes, ranked, along, levels)
        axes.set(xlabel="Conditions, by rank", ylabel=wrapped(measure.axis, 40), ylim=(0, None))
