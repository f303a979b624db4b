"""Fields pooled into wells, wells into replicates, and replicates into conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsort_keygen

from mitoflow.screens import inference
from mitoflow.screens.doses import parse_dose
from mitoflow.screens.inference import Estimate
from mitoflow.screens.limits import Limits

GROUP = ["time", "condition", "dose"]
REPLICATE = [*GROUP, "replicate"]
WELL = [*REPLICATE, "plate", "well"]
TREND_COLUMNS = ["time", "condition", "measure", "doses", "fold_change_per_step", "p_value"]


@dataclass(frozen=True)
class Measure:
    """A share of nuclei: the columns of the fields' table that hold its two counts."""

    name: str
    events: str
    total: str

    @property
    def fraction(self) -> str:
        return f"{self.name}_fraction"


@dataclass(frozen=True)
class Summary:
    wells: pd.DataFrame
    replicates: pd.DataFrame
    conditions: pd.DataFrame
    trends: pd.DataFrame
    measures: Sequence[Measure]
    control: str | None
    limits: Limits


def with_fractions(table: pd.DataFrame, measures: Sequence[Measure]) -> pd.DataFrame:
    shares = {m.fraction: table[m.events] / table[m.total].replace(0, np.nan) for m in measures}
    return table.assign(**shares)


def summarise(
    fields: pd.DataFrame,
    measures: Sequence[Measure],
    control: str | None,
    limits: Limits,
    also_sum: Sequence[str] = (),
) -> Summary:
    """`fields` has the design's columns as text, each measure's counts, `left_out`, and for
    cytotoxicity `nuclei`, `pixels` and `pixel_size`."""
    fields = fields.assign(dose=fields["dose"].where(fields["condition"] != control, ""))
    kept = fields[fields["left_out"] == ""]
    # Square microns where every field has them, so that plates of different optics compare.
    microns = kept["pixel_size"].astype(float)
    kept = kept.assign(fields=1, area=kept["pixels"] * (microns**2 if microns.notna().all() else 1))
    counts = [name for measure in measures for name in (measure.events, measure.total)]
    sums = list(dict.fromkeys(["fields", "nuclei", *also_sum, *counts, "area"]))

    wells = _pool(kept, WELL, sums)
    wells["expected"] = _expected_nuclei(wells, control)
    replicates = _pool(wells, REPLICATE, [*sums, "expected"])
    for table in (wells, replicates):
        table["cytotoxicity"] = 1 - table["nuclei"] / table.pop("expected").replace(0, np.nan)
        del table["area"]

    # A group whose fields were all left out still gets its row.
    groups = _in_order(fields[GROUP].drop_duplicates(), GROUP, control)
    compared = [_conclude(groups, replicates, m, control, limits) for m in measures]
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


def _expected_nuclei(wells: pd.DataFrame, control: str | None) -> pd.Series:
    """What each well would hold at the density of its own plate's control."""
    plate = ["time", "replicate", "plate"]
    controls = wells[wells["condition"] == control].groupby(plate)[["nuclei", "area"]].sum()
    density = (controls["nuclei"] / controls["area"]).rename("density")
    return wells.join(density, on=plate)["density"] * wells["area"]


def _conclude(
    groups: pd.DataFrame,
    replicates: pd.DataFrame,
    measure: Measure,
    control: str | None,
    limits: Limits,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    counted = replicates[(replicates[measure.total] > 0) & replicates[measure.events].notna()]
    changes: dict[tuple[str, ...], Estimate] = {}
    trends: list[dict[str, Any]] = []
    for _, at_time in counted.groupby("time", sort=False):
        found, found_trends = _compare(at_time, measure, control)
        changes |= found
        trends += found_trends

    by_group = dict(iter(counted.groupby(GROUP)))
    losses = replicates.groupby(GROUP)["cytotoxicity"].mean().to_dict()
    rows = []
    for key in groups.itertuples(index=False, name=None):
        own = by_group.get(key, counted.iloc[:0])
        events, totals = own[measure.events].to_numpy(float), own[measure.total].to_numpy(float)
        share, change = inference.fraction(events, totals), changes.get(key, Estimate())
        loss = losses.get(key, np.nan)
        marks = ["cytotoxic"] * bool(loss > limits.most_loss)
        marks += ["few nuclei"] * bool(totals.sum() < limits.fewest_nuclei)
        rows.append(
            dict(zip(GROUP, key, strict=True))
            | {
                "measure": measure.name,
                "replicates": int((own["replicate"] != "").sum()),
                "nuclei": int(totals.sum()),
                "fraction": share.value,
                "ci_low": share.low,
                "ci_high": share.high,
                "fold_change": 1.0 if key[1] == control and len(own) else change.value,
                "fold_change_low": change.low,
                "fold_change_high": change.high,
                "p_value": change.p_value,
                "cytotoxicity": loss,
                "flags": "; ".join(marks),
            }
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
        if not seen[0]:
            change = Estimate(np.nan, change.low, np.nan, change.p_value)
        elif not seen[number]:
            change = Estimate(0.0, 0.0, change.high, change.p_value)
        changes[keys[number]] = change if repeated[number] else Estimate(change.value)
        if repeated[number] and dose_amount(keys[number][2]) > 0:
            series.setdefault(keys[number][1], []).append(number)

    trends = []
    for condition, doses in series.items():
        if len(doses) > 1:
            trend = fit.trend(doses)
            values = keys[0][0], condition, measure.name, len(doses), trend.value, trend.p_value
            trends.append(dict(zip(TREND_COLUMNS, values, strict=True)))
    return changes, trends
