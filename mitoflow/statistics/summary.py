"""Fields pooled into wells, wells into replicates, and replicates into conclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mitoflow.statistics import cytotoxicity
from mitoflow.statistics.comparisons import Comparisons
from mitoflow.statistics.design import Control
from mitoflow.statistics.doses import dose_amount
from mitoflow.statistics.experiment import listed, with_controls
from mitoflow.statistics.groups import (
    ABOUT_GROUP,
    GROUP,
    REPLICATE,
    WELL,
    Key,
    controls_of,
    in_order,
    keys_of,
)
from mitoflow.statistics.inference import holm
from mitoflow.statistics.limits import Limits
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.plate_controls import plate_controls

__all__ = [
    "GROUP",
    "REPLICATE",
    "Summary",
    "Withheld",
    "dose_amount",
    "summarise",
    "with_fractions",
]
TREND_COLUMNS = [*GROUP[:3], "measure", "doses", "fold_change_per_step", "p_value", "p_unadjusted"]
COMPARED = ["ci_low", "ci_high", "fold_change", "fold_change_low", "fold_change_high", "p_value"]
FURTHER = ["observed", "control_level", "p_unadjusted", "comparison"]
NO_SCALE = "loss of nuclei is not reported: the scale differs, and the pixel size is unknown"
UNEVEN_PLATES = (
    "The control differs between plates ({}), so each condition is compared with the control on "
    "its own plates. Its result is then adjusted to all plates."
)
# For a group and a measure, why it cannot be compared with its control.
Withheld = Mapping[Key, Mapping[str, Sequence[str]]]


@dataclass(frozen=True)
class Summary:
    wells: pd.DataFrame
    replicates: pd.DataFrame
    conditions: pd.DataFrame
    trends: pd.DataFrame
    measures: Sequence[Measure]
    control: str | None  # the names of the controls, in words
    limits: Limits | None
    controls: Mapping[Key, Key] = field(default_factory=dict)
    one_test: bool = False  # there are two classes, and what one gains the other loses
    notes: list[str] = field(default_factory=list)  # for the top of the results


def with_fractions(table: pd.DataFrame, measures: Sequence[Measure]) -> pd.DataFrame:
    levels = {m.column: table[m.events] / table[m.total].replace(0, np.nan) for m in measures}
    return table.assign(**levels)


def summarise(
    fields: pd.DataFrame,
    measures: Sequence[Measure],
    control: Control,
    limits: Limits | None = None,
    also_sum: Sequence[str] = (),
    withheld: Withheld | None = None,
) -> Summary:
    """`fields` has the design's columns as text, each measure's counts and `left_out`.

    `control` is used only if it has no column `is_control` yet. With `limits`, cytotoxicity is
    judged too, from `nuclei`, `pixels` and `pixel_size`; not where `pixels` is missing.
    A `withheld` group keeps its frequency, and takes no part in any test.
    """
    if "is_control" not in fields:
        fields = with_controls(fields, control)
    controls, counting = controls_of(fields), fields[fields["left_out"] == ""]
    fields = fields[fields["role"] != "start"]
    kept = fields[fields["left_out"] == ""].assign(fields=1)
    counts = [name for measure in measures for name in measure.sums]
    sums = list(dict.fromkeys(["fields", *(["nuclei"] if limits else []), *also_sum, *counts]))
    # A group whose fields were all left out still gets its row.
    groups = in_order(fields[[*GROUP, *ABOUT_GROUP]].drop_duplicates(GROUP), GROUP)
    wells, replicates = (_pool(kept, keys, sums, groups) for keys in (WELL, REPLICATE))

    judged = pd.DataFrame(index=groups.index)
    marks: dict[str, pd.Series] = {}
    if limits:
        by_well, by_replicate = cytotoxicity.losses(counting, controls)
        wells, replicates = wells.join(by_well, WELL), replicates.join(by_replicate, REPLICATE)
        judged = groups.join(by_replicate.groupby(GROUP).mean(), GROUP)[by_replicate.columns]
        unscaled = set(keys_of(kept[kept["pixels"].isna()]))
        marks["cytotoxic"] = cytotoxicity.is_cytotoxic(judged, limits)
        marks[NO_SCALE] = pd.Series([key in unscaled for key in keys_of(groups)])

    conditions, trends, uneven = [], [], list[str]()
    positive = set(keys_of(groups[groups["role"] == "positive"]))
    for measure in measures:
        causes = _nothing_to_compare(fields, measure, controls) | {
            key: ", ".join(by_measure[measure.name])
            for key, by_measure in (withheld or {}).items()
            if measure.name in by_measure
        }
        allowed = {key: control for key, control in controls.items() if key not in causes}
        by_plate = plate_controls(_scored(wells, measure), measure, allowed)
        uneven += [measure.name] if by_plate.facing else []
        found = Comparisons(_scored(replicates, measure), measure, allowed, by_plate)
        conditions.append(_conditions(groups, found, causes, judged, marks, limits))
        trends.append(pd.DataFrame(found.trends(positive), columns=TREND_COLUMNS))
        trends[-1]["measure"] = measure.name
        trends[-1]["p_value"] = holm(trends[-1]["p_unadjusted"].to_numpy(float))

    table = pd.concat(conditions, ignore_index=True)
    partial = {measure.counted for measure in measures if table[measure.counted].hasnans}
    table = table.astype(dict.fromkeys(partial, "Int64"))
    levels = [name for measure in measures for name in (measure.counted, measure.quantity)]
    columns = [*GROUP, "measure", "replicates", *dict.fromkeys(levels), *COMPARED, *judged]
    return Summary(
        with_fractions(wells, measures),
        with_fractions(replicates, measures),
        table[[*columns, "flags", *ABOUT_GROUP, *FURTHER]],
        pd.concat([part for part in trends if len(part)] or trends[:1], ignore_index=True),
        measures,
        listed(groups["control"][groups["is_control"]].unique()) or None,
        limits,
        controls,
        _are_complements(measures, replicates),
        [UNEVEN_PLATES.format(listed(uneven))] if uneven else [],
    )


def _scored(table: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    return table[(table[measure.total] > 0) & table[measure.events].notna()]


def _pool(
    fields: pd.DataFrame, keys: list[str], sums: list[str], groups: pd.DataFrame
) -> pd.DataFrame:
    pooled = fields.groupby(keys, sort=False)[sums].sum(min_count=1).reset_index()
    return in_order(pooled.merge(groups, on=GROUP)[[*keys, *ABOUT_GROUP, *sums]], keys)


def _are_complements(measures: Sequence[Measure], replicates: pd.DataFrame) -> bool:
    if len(measures) != 2 or any(m.per or m.total != measures[0].total for m in measures):
        return False
    both = replicates[measures[0].events] + replicates[measures[1].events]
    return bool(np.allclose(both.astype(float), replicates[measures[0].total].astype(float)))


def _nothing_to_compare(
    fields: pd.DataFrame, measure: Measure, controls: Mapping[Key, Key]
) -> dict[Key, str]:
    """The cause for each group that has no figure, or no control, or whose control has none."""
    if not controls:
        return {}
    usable = (fields["left_out"] == "") & (fields[measure.total] > 0)
    usable &= fields[measure.events].notna()
    by_group = [fields[key] for key in GROUP]
    causes = {}
    for key, group in fields[~usable.groupby(by_group).transform("any")].groupby(GROUP):
        if (group["left_out"] != "").all():
            causes[key] = f"every field is excluded ({', '.join(group['left_out'].unique())})"
        elif group[measure.events].isna().any():
            causes[key] = "the scale is too small (too few pixels per nucleus) to score this"
        else:
            causes[key] = "nothing could be scored"
    arms = {control[0] for control in controls.values()}
    for key in set(keys_of(fields)) - causes.keys():
        if key not in controls:
            where = "at this time" if key[1] and {key[0], ""} & arms else "in this arm"
            causes[key] = f"there is no control {where}"
        elif controls[key] in causes:
            causes[key] = f"in the control, {causes[controls[key]]}"
    return causes


def _conditions(
    groups: pd.DataFrame,
    found: Comparisons,
    causes: Mapping[Key, str],
    judged: pd.DataFrame,
    marks: Mapping[str, pd.Series],
    limits: Limits | None,
) -> pd.DataFrame:
    measure, keys = found.measure, keys_of(groups)
    empty = {"replicates": 0, measure.counted: 0, "total": 0, "comparison": ""}
    numbers = dict.fromkeys([measure.quantity, *COMPARED, *FURTHER], np.nan)
    rows = [numbers | empty | found.figures.get(key, {}) for key in keys]
    table = pd.concat([groups, pd.DataFrame(rows, columns=list(numbers | empty)), judged], axis=1)
    level, is_control = table[measure.quantity], table["is_control"]
    table.loc[is_control & level.notna(), "fold_change"] = 1.0
    table.loc[is_control, "control_level"] = level
    table["p_value"] = holm(table["p_unadjusted"].to_numpy(float))

    of_nuclei = measure.per == "nucleus" if measure.per else measure.counted == "nuclei"
    if measure.per == "nucleus":
        table["nuclei"] = table["total"].astype(int)
    untested = (table["comparison"] != "") & table["p_value"].isna()
    observed = table["observed"].clip(0, None if measure.per else 1)
    flags = {
        **marks,
        "few nuclei": table["total"] < (limits.fewest_nuclei if limits and of_nuclei else 0),
        "no test: one culture": untested & (table["replicates"] == 1),
        "no test: the control has one culture": untested & (table["replicates"] > 1),
        "adjusted to the control's replicates": (level - observed).abs() > 0.005 * level + 1e-12,
    }
    raised = pd.DataFrame(flags).to_numpy(bool)
    texts = np.array(list(flags))
    table["flags"] = [
        "; ".join([*([f"withheld: {causes[key]}"] if key in causes else []), *texts[row]])
        for key, row in zip(keys, raised, strict=True)
    ]
    return table.assign(measure=measure.name)
