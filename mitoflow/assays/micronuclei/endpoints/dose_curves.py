"""A fitted curve and a benchmark concentration for each dose series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.endpoints.series import MEASURE, SERIES, Cultures, Series
from mitoflow.imaging import Array
from mitoflow.statistics.benchmark import FEWEST_DOSES, Benchmark, benchmark

COLUMNS = (*SERIES, "doses", "highest_dose", "bmc", "bmc_low", "bmc_high", "dose_unit", "flags")


@dataclass(frozen=True)
class DoseCurve:
    NO_RISE = "no 50% increase is established up to the highest dose"

    series: Series
    fitted: Array  # for each of its doses, whether the curve was fitted to it
    benchmark: Benchmark | None
    flags: list[str]

    @property
    def concentration(self) -> float:
        """NaN unless the curve rises beyond chance, and by half within the doses."""
        found = self.benchmark
        return found.value if found and found.rises and np.isfinite(found.value) else np.nan

    @property
    def words(self) -> str:
        if not (found := self.benchmark):
            return "withheld"
        value, low, high = (
            f"{float(f'{min(dose, found.highest):.3g}'):g}"
            for dose in (found.value, found.low, found.high)
        )
        unit = f" {self.series.unit}".rstrip()
        if np.isinf(found.low):
            return f"no 50% increase up to {high}{unit}"
        if np.isnan(self.concentration):
            return f"not established (lower 95% limit {low}{unit})"
        return f"{value}{unit} (95% CI {low} to {'over ' if np.isinf(found.high) else ''}{high})"


def dose_curve(series: Series, cultures: Cultures) -> DoseCurve:
    doses, vehicle = series.doses, series.vehicle
    names, values, keys = (doses[name].to_numpy() for name in ("dose", "dose_value", "key"))
    out = {"withheld": doses["withheld"].to_numpy(bool), "cytotoxic": doses["cytotoxic"].to_numpy()}
    usable = ~out["withheld"] & ~out["cytotoxic"]
    flags = [
        f"excluded as {why}: {', '.join(names[rows])}" for why, rows in out.items() if rows.any()
    ]

    def withheld(cause: str) -> DoseCurve:
        return DoseCurve(series, np.zeros_like(usable), None, [f"withheld: {cause}", *flags])

    if vehicle is None:
        return withheld("there is no control")
    if usable.sum() < FEWEST_DOSES:
        return withheld(f"fewer than {FEWEST_DOSES} concentrations can be used")
    if not vehicle["fraction"]:
        return withheld("the control has no micronucleus, so a 50% increase is undefined")
    paired = "unpaired" not in doses["comparison"].to_numpy()[usable]
    table = cultures.in_blocks(vehicle["key"], list(keys[usable]), paired)
    levels, events, totals = (table[c].to_numpy(float) for c in ("dose_value", MEASURE, "judged"))
    found = benchmark(levels, events, totals, table["block"].to_numpy(str))
    if not found:
        return withheld("no increasing curve fits")
    dropped = usable & (values > found.highest)
    curve = DoseCurve(series, usable & ~dropped, found, flags)
    known = np.isfinite(curve.concentration)
    remarks = {
        f"excluded because no increasing curve fits: {', '.join(names[dropped])}": dropped.any(),
        DoseCurve.NO_RISE: not known,
        "the upper limit is above the highest dose": known and np.isinf(found.high),
        "extrapolated below the lowest dose": curve.concentration < values[usable].min(),
        "no replicates: the confidence interval reflects counting error only": not found.replicated,
    }
    return replace(curve, flags=[*filter(remarks.get, remarks), *flags])


def benchmarks(curves: Sequence[DoseCurve]) -> pd.DataFrame:
    """Where no rise is established, the lower limit stands alone, at the highest dose at most."""
    rows = []
    for curve in curves:
        row = curve.series.columns | {"doses": curve.fitted.sum(), "bmc": curve.concentration}
        if found := curve.benchmark:
            row["highest_dose"], row["bmc_low"] = found.highest, min(found.low, found.highest)
            row["bmc_high"] = found.high if np.isfinite(found.high) else np.nan
        rows.append(row | {"dose_unit": curve.series.unit, "flags": "; ".join(curve.flags)})
    return pd.DataFrame(rows, columns=COLUMNS)
