"""Each condition's median time in mitosis, and its ratio to the control's; or why there is none."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis.mitoses import ENDED, FATES
from mitoflow.results.records import Row
from mitoflow.statistics.groups import (
    GROUP,
    Key,
    controls_of,
    group_name,
    in_order,
    keys_of,
    paired,
)
from mitoflow.statistics.inference import Estimate
from mitoflow.statistics.survival import Durations

FEW = 5  # mitoses
MOST_LOST = 0.5  # of those whose start was seen
FEWEST_FRAMES = 3  # in the median; with fewer it is only roughly known


def columns(unit: str) -> list[str]:
    medians = [f"median_{unit}", "median_low", "median_high"]
    ratios = ["duration_ratio", "duration_ratio_low", "duration_ratio_high"]
    return ["condition", "mitoses", "censored", *FATES, "timed", *medians, *ratios, "flags"]


def with_groups(mitoses: Sequence[Row], fields: pd.DataFrame, unit: str) -> pd.DataFrame:
    """The mitoses that count, each with the `group`, `interval` and `replicate` of its movie."""
    table = pd.DataFrame(list(mitoses), columns=["field", unit, "fate", "start_seen", "decided"])
    used = in_order(fields[(fields["left_out"] == "") & (fields["role"] != "start")], GROUP)
    keys = keys_of(used)
    designs = used[["field", "replicate", "interval"]].assign(group=list(map(group_name, keys)))
    table = designs.merge(table[table["fate"].isin(FATES)].astype({"field": "str"}))
    table["start_seen"] = table["start_seen"].astype(bool)
    return table.assign(ended=table["fate"].isin(ENDED))


def duration_table(
    mitoses: pd.DataFrame,
    fields: pd.DataFrame,
    unit: str,
    withheld: Mapping[Key, str] | None = None,
) -> pd.DataFrame:
    fields = in_order(fields[fields["role"] != "start"], GROUP)
    movies = dict(list(fields.groupby(GROUP, sort=False)))
    of_group = dict(list(mitoses.groupby("group", sort=False)))
    rows: dict[Key, Row] = {}
    timings: dict[Key, Durations] = {}
    for key, members in movies.items():
        found = of_group.get(group_name(key), mitoses[:0])
        # One that was under way when first seen began at an unknown time, and long ones are
        # likelier to be caught so. They are left out, not censored.
        timed = found[found["start_seen"]]
        step = float(timed["interval"].max()) if unit == "minutes" else 1.0
        timing = Durations(
            timed[unit].to_numpy(float),
            timed["ended"].to_numpy(),
            timed["replicate"].to_numpy(str),
            step,
        )
        median, flags = Estimate(), _why_withheld(members, found, timed)
        if withheld and key in withheld:
            flags.append(f"withheld: {withheld[key]}")
        if not flags:
            timings[key], median = timing, timing.median()
            flags = _cautions(timing, median, unit)
        rows[key] = (
            {"condition": group_name(key), "mitoses": len(found), "timed": len(timed)}
            | {"censored": len(found) - int(timed["ended"].sum())}
            | {fate: int((found["fate"] == fate).sum()) for fate in FATES}
            | {f"median_{unit}": median.value or np.nan, "flags": flags}
            | {"median_low": median.low, "median_high": median.high}
        )
    for key, control in controls_of(fields).items():
        if key == control or key not in timings:
            continue
        if not rows[control][f"median_{unit}"] > 0:
            rows[key]["flags"].append("no ratio: the control has no median")
            continue
        shared = paired(*(set(timings[side].replicates.tolist()) for side in (key, control)))
        ratio = timings[key].ratio_to(timings[control], shared)
        rows[key] |= dict(
            zip(columns(unit)[-4:-1], (ratio.value, ratio.low, ratio.high), strict=True)
        )
    table = [row | {"flags": "; ".join(row["flags"])} for row in rows.values()]
    return pd.DataFrame(table, columns=columns(unit))


def _why_withheld(movies: pd.DataFrame, found: pd.DataFrame, timed: pd.DataFrame) -> list[str]:
    if (movies["left_out"] != "").all():
        return ["withheld: all of its movies were excluded"]
    if found.empty:
        return ["no mitosis was seen"]
    if timed.empty:
        return ["withheld: every mitosis had already begun when its cell was first seen"]
    if (lost := (timed["fate"] == "lost").mean()) > MOST_LOST:
        return [f"withheld: {lost:.0%} of the cells were lost by the tracker during their mitosis"]
    return []


def _cautions(timing: Durations, median: Estimate, unit: str) -> list[str]:
    flags = []
    if np.isnan(median.value):
        longest = f"{timing.times.max():g} {unit}"
        flags.append(
            f"not reached: most were still in mitosis when last seen, after up to {longest}"
        )
    elif not median.value:
        flags.append("withheld: most mitoses fell between two frames")
    elif median.value < FEWEST_FRAMES * timing.resolution:
        flags.append(f"coarse: the median is shorter than {FEWEST_FRAMES} frames")
    if len(timing.times) < FEW:
        flags.append(f"only {len(timing.times)} with an observed onset")
    return flags


def sentence(row: Row, unit: str) -> str:
    """A row of the table, in words."""

    def limits(name: str, digits: int) -> str:
        low, high = (round(row[f"{name}_{side}"], digits) for side in ("low", "high"))
        if np.isnan(low):
            return ""
        return f" (95% CI {low:g} or more)" if np.isnan(high) else f" (95% CI {low:g} to {high:g})"

    median, ratio, lowest = row[f"median_{unit}"], row["duration_ratio"], row["duration_ratio_low"]
    words = f"mitosis lasted a median of {median:g} {unit}{limits('median', 1)}"
    parts = [words] if median > 0 else ["no median duration"]
    if ratio > 0:
        parts.append(f"{ratio:.2f} times as long as in the control{limits('duration_ratio', 2)}")
    elif lowest > 1:
        parts.append(f"but at least {lowest:.1f} times as long as in the control")
    notes = f" {row['flags'][0].upper()}{row['flags'][1:]}." if row["flags"] else ""
    return f"{row['condition']}: {', '.join(parts)}.{notes}"
