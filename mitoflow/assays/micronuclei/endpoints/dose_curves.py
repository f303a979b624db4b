"""A fitted curve and a benchmark concentration for each dose series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.endpoints.series import MEASURE, SERIES, Series
from mitoflow.statistics.benchmark import FEWEST_DOSES, Benchmark, benchmark
from mitoflow.statistics.groups import Key

COLUMNS = (*SERIES, "doses", "highest_dose", "bmc", "bmc_low", "bmc_high", "dose_unit", "flags")


@dataclass(frozen=True)
class DoseCurve:
    NO_RISE = "no rise by half is established up to the highest dose"

    series: Series
    fitted: pd.DataFrame  # those of its doses that the curve is of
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
            return f"no rise by half up to {high}{unit}"
        if np.isnan(self.concentration):
            return f"not established (lower 95% limit {low}{unit})"
        return f"{value}{unit} (95% CI {low} to {'over ' if np.isinf(found.high) else ''}{high})"


def dose_curve(series: Series, cultures: Mapping[Key, pd.DataFrame]) -> DoseCurve:
    doses, vehicle = series.doses, series.vehicle
    out = {"withheld": doses["withheld"] != "", "cytotoxic": doses["cytotoxic"]}
    usable = doses[~out["withheld"] & ~out["cytotoxic"] & doses["fraction"].notna()]
    flags = [
        f"left out as {why}: {', '.join(doses['dose'][rows])}"
        for why, rows in out.items()
        if rows.any()
    ]

    def withheld(cause: str) -> DoseCurve:
        return DoseCurve(series, usable.iloc[:0], None, [f"withheld: {cause}", *flags])

    if vehicle is None or vehicle["key"] not in cultures:
        return withheld("there is no control")
    if len(usable) < FEWEST_DOSES:
        return withheld(f"under {FEWEST_DOSES} concentrations can be used")
    if not vehicle["fraction"]:
        return withheld("the control has no micronucleus, so a rise by half has no meaning")
    table = pd.concat([cultures[key] for key in (vehicle["key"], *usable["key"])])
    paired = (usable["comparison"] != "unpaired").all()
    found = benchmark(
        np.where(table["is_control"], 0.0, table["dose_value"]),
        table[MEASURE].to_numpy(float),
        table["judged"].to_numpy(float),
        table["replicate"].to_numpy(str) if paired else np.zeros(len(table)),
    )
    if not found:
        return withheld("no rising curve fits")
    fitted = usable["dose_value"] <= found.highest
    curve = DoseCurve(series, usable[fitted], found, flags)
    known = np.isfinite(curve.concentration)
    remarks = {
        f"left out as no rising curve fits: {', '.join(usable['dose'][~fitted])}": not fitted.all(),
        DoseCurve.NO_RISE: not known,
        "the upper limit is above the highest dose": known and np.isinf(found.high),
        "extrapolated below the lowest dose": curve.concentration < usable["dose_value"].min(),
        "no replicates: the interval shows counting error alone": not found.replicated,
    }
    return replace(curve, flags=[*filter(remarks.get, remarks), *flags])


def benchmarks(curves: Sequence[DoseCurve]) -> pd.DataFrame:
    """Where no rise is established, the lower limit stands alone, at the highest dose at most."""
    rows = []
    for curve in curves:
        row = curve.series.columns | {"doses": len(curve.fitted), "bmc": curve.concentration}
        if found := curve.benchmark:
            row["highest_dose"], row["bmc_low"] = found.highest, min(found.low, found.highest)
            row["bmc_high"] = found.high if np.isfinite(found.high) else np.nan
        rows.append(row | {"dose_unit": curve.series.unit, "flags": "; ".join(curve.flags)})
    return pd.DataFrame(rows, columns=COLUMNS)
