"""From a count's summary to its dose curves, historical limits and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints.history import arm_of
from mitoflow.assays.micronuclei.endpoints.series import (
    MEASURE,
    SERIES,
    Cultures,
    Series,
    dose_series,
    micronucleated,
)
from mitoflow.reports.wording import percent
from mitoflow.results.analysis import Run
from mitoflow.statistics.comparisons import Comparisons
from mitoflow.statistics.groups import Key, keys_of
from mitoflow.statistics.inference import Estimate
from mitoflow.statistics.summary import Summary

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.endpoints.baselines import Baseline
    from mitoflow.assays.micronuclei.endpoints.dose_curves import DoseCurve
    from mitoflow.assays.micronuclei.endpoints.verdicts import Verdict

MOST_REMARKS = 8
MOST_SERIES_OF_A_TEST = 24


@dataclass(frozen=True)
class Conclusions:
    curves: Sequence["DoseCurve"] = ()
    verdicts: Sequence["Verdict"] = ()
    baselines: Sequence["Baseline"] = ()  # only with a history

    def remarks(self) -> list[str]:
        lines = [
            f"Micronucleus test, {verdict.series.name}: {verdict.words}"
            + "".join(f"\n  not met: {missing}" for missing in verdict.missing)
            for verdict in self.verdicts
        ]
        for baseline in () if self.verdicts else self.baselines:
            said = baseline.lacking
            if limits := baseline.limits:
                said = f"{percent(limits.low, 2)} to {percent(limits.high, 2)}"
                said += f"; it is {'' if baseline.within else 'not '}within them"
            lines.append(f"Historical limits for {baseline.name}: {said}")
        lines += [
            f"Benchmark concentration, {curve.series.name}: {curve.words}"
            for curve in self.curves
            if curve.benchmark
        ]
        if lines[MOST_REMARKS:]:
            lines[MOST_REMARKS:] = [f"{len(lines) - MOST_REMARKS} more are in the tables"]
        return lines


def conclude(
    run: Run, fields: pd.DataFrame, summary: Summary, settings: CountSettings
) -> tuple[Conclusions, dict[str, pd.DataFrame]]:
    """With their tables."""
    history = run.get("history")
    if not history and not (fields["dose_value"] > 0).any():
        return Conclusions(), {}
    # A plain count starts sooner without these.
    from mitoflow.assays.micronuclei.endpoints import baselines, dose_curves, verdicts
    from mitoflow.statistics.benchmark import FEWEST_DOSES

    all_series, cultures, tables = list(dose_series(summary)), Cultures(summary), {}
    curves = [
        dose_curves.dose_curve(series, cultures)
        for series in all_series
        if len(series.doses) >= FEWEST_DOSES
    ]
    if curves:
        tables["benchmarks"] = dose_curves.benchmarks(curves)
    # A screen has positive controls too, and no use for hundreds of verdicts that lack the same.
    roles = ["start", "positive"] if len(all_series) <= MOST_SERIES_OF_A_TEST else ["start"]
    if not history and not fields["role"].isin(roles).any():
        return Conclusions(curves), tables

    keys = keys_of(fields)
    arms = {key: arm_of(entry["design"]) for key, entry in zip(keys, run["fields"], strict=True)}
    images = {entry["fingerprint"] for entry in run["fields"]}
    earlier = baselines.earlier_cultures(history or [], images)
    by_control = baselines.baselines(summary, cultures, earlier, arms)
    if history:
        tables["history"] = earlier.assign(model=run["model"]["hash"][:12])
        tables["control_limits"] = baselines.limits_table(by_control.values())

    rows = micronucleated(summary)
    positives = rows[rows["role"] == "positive"]

    def judge(series: Series) -> verdicts.Verdict:
        trend = partial(_trend, summary, cultures, series)
        serving = (positives["arm"] == series.arm) & positives["time"].isin([series.time, ""])
        baseline = None if series.vehicle is None else by_control.get(series.vehicle["key"])
        return verdicts.verdict(series, positives[serving], baseline, trend, settings)

    found = list(map(judge, all_series))
    if found:
        tables["verdicts"] = verdicts.verdict_table(found)
        tables["criteria"] = verdicts.check_table(found)
    return Conclusions(curves, found, list(by_control.values()) if history else ()), tables


def _trend(summary: Summary, cultures: Cultures, series: Series, groups: Sequence[Key]) -> Estimate:
    """That of `trends.csv`, unless it runs over more concentrations than these `groups`."""
    if len(groups) - 1 == series.doses["p_unadjusted"].count():
        trends = summary.trends[summary.trends["measure"] == MEASURE]
        rows = trends[(trends[SERIES] == pd.Series(series.columns)).all(axis=1)].to_dict("records")
    else:
        controls = dict.fromkeys(groups, groups[0])
        by_plate = cultures.by_plate(groups)
        rows = Comparisons(cultures.of(groups), cultures.measure, controls, by_plate).trends(set())
    if not rows:
        return Estimate()
    return Estimate(rows[0]["fold_change_per_step"], p_value=rows[0]["p_unadjusted"])
