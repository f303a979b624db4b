"""Fields pooled into wells, wells into replicates, and replicates into conclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsort_keygen

from mitoflow.statistics import inference
from mitoflow.statistics.doses import parse_dose
from mitoflow.statistics.inference import Estimate
from mitoflow.statistics.limits import Limits
from mitoflow.statistics.measures import Measure

GROUP = ["time", "condition", "dose"]
REPLICATE = [*GROUP, "replicate"]
WELL = [*REPLICATE, "plate", "well"]
TREND_COLUMNS = ["time", "condition", "measure", "doses", "fold_change_per_step", "p_value"]
# For a group and a measure, why it cannot be compared with the control.
Withheld = Mapping[tuple[str, ...], Mapping[str, Sequence[str]]]


@dataclass(frozen=True)
class Summary:
    wells: pd.DataFrame
    replicates: pd.DataFrame
    conditions: pd.DataFrame
    trends: pd.DataFrame
    measures: Sequence[Measure]
    control: str | None
    limits: Limits | None


def with_fractions(table: pd.DataFrame, measures: Sequence[Measure]) -> pd.DataFrame:
    shares = {m.column: table[m.events] / table[m.total].replace(0, np.nan) for m in measures}
    return table.assign(**shares)


def summarise(
    fields: pd.DataFrame,
    measures: Sequence[Measure],
    control: str | None,
    limits: Limits | None = None,
    also_sum: Sequence[str] = (),
    withheld: Withheld | None = None,
) -> Summary:
    """`fields` has the design's columns as text, each measure's counts and `left_out`.

    With `limits`, cytotoxicity is judged too, from `nuclei`, `pixels` and `pixel_size`; not where
    `pixels` is missing. A `withheld` group keeps its frequency, and takes no part in any test.
    """
    fields = fields.assign(dose=fields["dose"].where(fields["condition"] != control, ""))
    kept = fields[fields["left_out"] == ""].assign(fields=1)
    counts = [name for measure in measures for name in (measure.events, measure.total)]
    sums = list(dict.fromkeys(["fields", *["nuclei"] * bool(limits), *also_sum, *counts]))
    if limits:
        wells, replicates = _with_cytotoxicity(kept, sums, control)
    else:
        wells, replicates = _pool(kept, WELL, sums), _pool(kept, REPLICATE, sums)

    # A group whose fields were all left out still gets its row.
    groups = _in_order(fields[GROUP].drop_duplicates(), GROUP, control)
    unscaled = set(kept[GROUP][kept["pixels"].isna()].itertuples(False, None)) if limits else set()
    compared = []
    for measure in measures:
        causes = _nothing_to_compare(fields, measure, control) | {
            key: ", ".join(by_measure[measure.name])
            for key, by_measure in (withheld or {}).items()
            if measure.name in by_measure
        }
        compared.append(_conclude(groups, replicates, measure, control, limits, causes, unscaled))
    return Summary(
        with_fractions(_in_order(wells, WELL, control), measures),
        with_fractions(_in_order(replicates, REPLICATE, control), measures),
        pd.concat([conditions for conditions, _ in compared], ignore_index=True),
        pd.concat([trends for _, trends in compared], ignore_index=True),
        measures,
        control,
        limits,
    )


def dose_amount(text: str) -> float:
    dose = parse_dose(text)
    return dose.amount if dose else -1.0


def _in_order(table: pd.DataFrame, keys: list[str], control: str | None) -> pd.DataFrame:
    natural = natsort_keygen()

    def place(row: tuple[str, ...]) -> tuple[Any, ...]:
        time, condition, dose, *rest = row
        name = condition != control, natural(condition.casefold())
        return natural(time), name, dose_amount(dose), natural(rest)

    rows = list(table[keys].itertuples(index=False))
    return table.iloc[sorted(range(len(rows)), key=lambda i: place(rows[i]))].reset_index(drop=True)


def _pool(table: pd.DataFrame, keys: list[str], sums: list[str]) -> pd.DataFrame:
    return table.groupby(keys, sort=False)[sums].sum(min_count=1).reset_index()


def _with_cytotoxicity(
    fields: pd.DataFrame, sums: list[str], control: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Square microns where every field has them, so that plates of different optics compare.
    microns = fields["pixel_size"].astype(float)
    fields = fields.assign(area=fields["pixels"] * (microns**2 if microns.notna().all() else 1))
    wells = _pool(fields, WELL, [*sums, "area"])
    wells["expected"] = _expected_nuclei(wells, control)
    del wells["area"]
    replicates = _pool(wells, REPLICATE, [*sums, "expected"])
    for table in (wells, replicates):
        table["cytotoxicity"] = 1 - table["nuclei"] / table.pop("expected").replace(0, np.nan)
    return wells, replicates


def _expected_nuclei(wells: pd.DataFrame, control: str | None) -> pd.Series:
    """What each well would hold at the density of its own plate's control."""
    plate = ["time", "replicate", "plate"]
    controls = wells[wells["condition"] == control].groupby(plate)[["nuclei", "area"]].sum()
    density = (controls["nuclei"] / controls["area"]).rename("density")
    return wells.join(density, on=plate)["density"] * wells["area"]


def _nothing_to_compare(
    fields: pd.DataFrame, measure: Measure, control: str | None
) -> dict[tuple[str, ...], str]:
    """The cause for each group that has no figure, or whose control has none."""
    if not control:
        return {}
    usable = (fields["left_out"] == "") & (fields[measure.total] > 0)
    usable &= fields[measure.events].notna()
    by_group = [fields[key] for key in GROUP]
    causes = {}
    for key, group in fields[~usable.groupby(by_group).transform("any")].groupby(GROUP):
        if (group["left_out"] != "").all():
            causes[key] = f"every field is left out ({', '.join(group['left_out'].unique())})"
        elif group[measure.events].isna().any():
            causes[key] = "the scale is too small to score this"
        else:
            causes[key] = "nothing could be scored"
    lost = {key[0]: cause for key, cause in causes.items() if key[1] == control}
    keys = fields[GROUP].drop_duplicates().itertuples(False, None)
    return {key: f"in the control, {lost[key[0]]}" for key in keys if key[0] in lost} | causes


def _conclude(
    groups: pd.DataFrame,
    replicates: pd.DataFrame,
    measure: Measure,
    control: str | None,
    limits: Limits | None,
    withheld: Mapping[tuple[str, ...], str],
    unscaled: set[tuple[str, ...]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    counted = replicates[(replicates[measure.total] > 0) & replicates[measure.events].notna()]
    changes: dict[tuple[str, ...], Estimate] = {}
    trends: list[dict[str, Any]] = []
    comparable = counted[~pd.MultiIndex.from_frame(counted[GROUP]).isin(list(withheld))]
    for _, at_time in comparable.groupby("time", sort=False):
        found, found_trends = _compare(at_time, measure, control)
        changes |= found
        trends += found_trends

    by_group = dict(iter(counted.groupby(GROUP)))
    losses = replicates.groupby(GROUP)["cytotoxicity"].mean().to_dict() if limits else {}
    rows = []
    for key in groups.itertuples(index=False, name=None):
        own = by_group.get(key, counted.iloc[:0])
        events, totals = own[measure.events].to_numpy(float), own[measure.total].to_numpy(float)
        share = (inference.rate if measure.per else inference.fraction)(events, totals)
        change, judged = changes.get(key, Estimate()), {}
        if limits:
            loss = losses.get(key, np.nan)
            marks = {
                f"withheld: {withheld.get(key)}": key in withheld,
                "cytotoxic": loss > limits.most_loss,
                "few nuclei": totals.sum() < limits.fewest_nuclei,
                "no loss of nuclei is given: scale differs, and no pixel size is known": key
                in unscaled,
            }
            judged = {"cytotoxicity": loss, "flags": "; ".join(filter(marks.get, marks))}
        rows.append(
            dict(zip(GROUP, key, strict=True))
            | {
                "measure": measure.name,
                "replicates": int((own["replicate"] != "").sum()),
                measure.counted: int((events if measure.per else totals).sum()),
                measure.quantity: share.value,
                "ci_low": share.low,
                "ci_high": share.high,
                "fold_change": 1.0 if key[1] == control and len(own) else change.value,
                "fold_change_low": change.low,
                "fold_change_high": change.high,
                "p_value": change.p_value,
            }
            | judged
        )
    tables = pd.DataFrame(rows), pd.DataFrame(trends, columns=TREND_COLUMNS)
    for table in tables:
        table["p_value"] = inference.holm(table["p_value"].to_numpy(float))
    return tables


def _compare(
    table: pd.DataFrame, measure: Measure, control: str | None
) -> tuple[dict[tuple[str, ...], Estimate], list[dict[str, Any]]]:
    """Each group of one time point against the control, within the replicates that hold both."""
    is_control = table["condition"] == control
    paired = set(table["replicate"][is_control]) & set(table["replicate"][~is_control])
    table = pd.concat([table[is_control], table[~is_control]])
    table = table[table["replicate"].isin(paired)]
    if table.empty:
        return {}, []
    numbers, keys = pd.MultiIndex.from_frame(table[GROUP]).factorize()
    events, totals = table[measure.events].to_numpy(float), table[measure.total].to_numpy(float)
    seen = np.bincount(numbers, events) > 0
    if len(paired) == 1:
        shares = events / totals
        folds = shares / shares[0] if seen[0] else shares * np.nan
        return {keys[n]: Estimate(folds[n]) for n in range(1, len(keys))}, []

    fit = inference.fit_contrasts(events, totals, table["replicate"].to_numpy(str), numbers)
    repeated = np.bincount(numbers) > 1
    changes = {}
    series: dict[str, list[int]] = {}
    for number in sorted(range(1, len(keys)), key=lambda n: dose_amount(keys[n][2])):
        change = fit.fold_change(number)
        # The half event that keeps the fit finite must not show as a measured ratio.
        shared = table["replicate"].isin(table["replicate"][numbers == number]).to_numpy()
        if not events[shared & (numbers == 0)].any():
            change = Estimate(
                np.nan, change.low if seen[number] else np.nan, np.nan, change.p_value
            )
        elif not seen[number]:
            change = Estimate(0.0, 0.0, change.high, change.p_value)
        changes[keys[number]] = change if repeated[number] else Estimate(change.value)
        if repeated[number] and dose_amount(keys[number][2]) > 0:
            series.setdefault(keys[number][1], []).append(number)

    trends = []
    for condition, doses in series.items():
        if len(doses) > 1 and seen[[0, *doses]].any():
            trend = fit.trend(doses)
            values = keys[0][0], condition, measure.name, len(doses), trend.value, trend.p_value
            trends.append(dict(zip(TREND_COLUMNS, values, strict=True)))
    return changes, trends
