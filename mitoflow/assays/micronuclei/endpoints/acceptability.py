"""Whether a micronucleus test can be judged at all, after OECD TG 487."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints.baselines import Baseline
from mitoflow.assays.micronuclei.endpoints.series import Series
from mitoflow.reports.wording import p_text, percent
from mitoflow.statistics.cytotoxicity import toxicity
from mitoflow.statistics.doses import parse_dose
from mitoflow.statistics.inference import holm

SIGNIFICANT = 0.05
FEWEST_CONCENTRATIONS = 3
FEWEST_EARLIER_CULTURES = 10
TARGET_BAND = 0.1  # below the most cytotoxicity: 55 ± 5%
WIDEST_STEP = 3.2  # between concentrations: half a decade
LIMIT_DOSES = ("10 mM", "2 mg/mL", "2 µL/mL")


@dataclass(frozen=True)
class Check:
    name: str
    met: bool | None  # None where it cannot be judged
    detail: str
    needed_for: Literal["both", "positive", "negative"] = "both"


def judged(series: Series, settings: CountSettings) -> pd.DataFrame:
    """Its doses with `toxicity`, and in `unusable` why a dose cannot be used."""
    doses = series.doses
    unusable = np.select(
        [
            doses["withheld"] != "",
            doses["cytotoxic"],
            doses["nuclei"] < settings.fewest_nuclei,
            doses["p_unadjusted"].isna(),
        ],
        ["withheld", "cytotoxic", "too few cells", "no test"],
        "",
    )
    doses = doses.assign(toxicity=toxicity(doses), unusable=unusable)
    # Corrected over this series alone, so that no other substance bears on its verdict.
    return doses.assign(p_value=holm(doses["p_unadjusted"].where(unusable == "").to_numpy(float)))


def risen(rows: pd.DataFrame) -> pd.Series:
    return (rows["p_value"] < SIGNIFICANT) & (rows["fraction"] > rows["control_level"])


def acceptability(
    series: Series,
    doses: pd.DataFrame,
    positives: pd.DataFrame,
    baseline: Baseline | None,
    settings: CountSettings,
) -> Iterator[Check]:
    """`doses` are as `judged`; `positives` are the rows of this arm's positive controls."""
    yield _vehicle(baseline)
    if baseline and baseline.limits:
        count = baseline.limits.cultures
        enough = count >= FEWEST_EARLIER_CULTURES
        # Few cultures give wide limits, which a rise must pass all the same.
        name = f"At least {FEWEST_EARLIER_CULTURES} historical control cultures"
        yield Check(name, enough, f"{count} cultures", "negative")
    yield _positive_control(positives)
    yield _growth(series, settings)
    yield _cells(series, doses, settings)
    yield from _concentrations(doses)
    yield _cytotoxicity(doses, settings)


def _vehicle(baseline: Baseline | None) -> Check:
    name = "Vehicle control within the historical limits"
    if not baseline:
        return Check(name, None, "there is no vehicle control")
    if np.isnan(frequency := baseline.vehicle["fraction"]):
        return Check(name, None, baseline.vehicle["withheld"] or "nothing was scored in it")
    if not (limits := baseline.limits):
        return Check(name, None, baseline.lacking)
    span = f"{percent(limits.low, 2)} to {percent(limits.high, 2)}"
    return Check(name, baseline.within, f"{percent(frequency, 2)}; the limits are {span}")


def _positive_control(positives: pd.DataFrame) -> Check:
    name = "Positive control significantly raised"
    if positives.empty:
        return Check(name, None, "no field of this arm has the role `positive`")
    positives = positives.assign(p_value=holm(positives["p_unadjusted"].to_numpy(float)))
    details = [
        f"{row.condition} {row.dose}".strip()
        + (
            f": withheld ({row.withheld})"
            if row.withheld
            else f": {percent(row.fraction, 2)}, {p_text(row.p_value, 'p ') or 'no test'}"
        )
        for row in positives.itertuples()
    ]
    tested = positives["p_value"].notna().any()
    return Check(name, bool(risen(positives).any()) if tested else None, "; ".join(details))


def _growth(series: Series, settings: CountSettings) -> Check:
    name = "Vehicle control has divided"
    doublings = np.nan if series.vehicle is None else series.vehicle.get("doublings", np.nan)
    if np.isnan(doublings):
        # Micronuclei are themselves the evidence of division; their absence is not.
        return Check(
            name, None, "it has no count at the start of treatment (the role `start`)", "negative"
        )
    detail = f"{doublings:.2f} population doublings; {settings.fewest_doublings:g} needed"
    return Check(name, bool(round(doublings, 2) >= settings.fewest_doublings), detail)


def _cells(series: Series, doses: pd.DataFrame, settings: CountSettings) -> Check:
    name = f"{settings.fewest_nuclei:,} cells in the control and at each concentration"
    if series.vehicle is None:
        return Check(name, None, "there is no vehicle control")
    counts = {"the control": series.vehicle["nuclei"]}
    wanted = doses[~doses["cytotoxic"] & (doses["withheld"] == "")]
    counts |= dict(zip(wanted["dose"], wanted["nuclei"], strict=True))
    short = {group: count for group, count in counts.items() if count < settings.fewest_nuclei}
    if not short:
        return Check(name, True, f"at least {min(counts.values()):,.0f}")
    detail = "; ".join(f"{count:,.0f} in {group}" for group, count in short.items())
    # A concentration with too few is left out, which a positive result can bear.
    return Check(name, False, detail, "both" if "the control" in short else "negative")


def _concentrations(doses: pd.DataFrame) -> Iterator[Check]:
    def listed(rows: pd.DataFrame) -> str:
        causes = rows["unusable"].mask(rows["withheld"] != "", "withheld: " + rows["withheld"])
        causes = causes.replace("no test", "no test: replicates or a control are missing")
        return "; ".join(
            f"{', '.join(names)} ({why})" for why, names in rows["dose"].groupby(causes)
        )

    usable, others = doses[doses["unusable"] == ""], doses[doses["unusable"] != ""]
    detail = ", ".join(usable["dose"]) or "none"
    yield Check(
        f"At least {FEWEST_CONCENTRATIONS} usable concentrations",
        len(usable) >= FEWEST_CONCENTRATIONS,
        detail + (f". Not usable: {listed(others)}" if len(others) else ""),
    )
    unseen = others[others["unusable"].isin(["withheld", "no test"]) & ~others["cytotoxic"]]
    if len(unseen):
        name = "Every concentration that is not cytotoxic was compared"
        yield Check(name, False, listed(unseen), "negative")


def _cytotoxicity(doses: pd.DataFrame, settings: CountSettings) -> Check:
    least, most = settings.most_loss - TARGET_BAND, settings.most_loss
    name = f"Top concentration at {least:.0%} to {most:.0%} cytotoxicity, or at its limit"
    usable = doses[doses["unusable"] == ""]
    if usable.empty:
        return Check(name, None, "no concentration is usable", "negative")
    top = usable.iloc[-1]
    detail = f"{percent(top['toxicity'], 0) or 'unknown'} at {top['dose']}"
    beyond = doses[(doses["unusable"] == "cytotoxic") & (doses["dose_value"] > top["dose_value"])]
    if len(beyond) and beyond["dose_value"].iloc[0] <= WIDEST_STEP * top["dose_value"]:
        after = beyond.iloc[0]
        detail += f", and {percent(after['toxicity'], 0)} at the next, {after['dose']}"
    elif _at_limit(top["dose"]):
        detail += ", which is the guideline's limit"
    elif settings.top_concentration_justified:
        detail += ", which you declared justified"
    elif not round(top["toxicity"], 2) >= round(least, 2):
        remedy = "if solubility limits it, --set top_concentration_justified=true"
        return Check(name, False, f"{detail}; {remedy}", "negative")
    return Check(name, True, detail, "negative")


def _at_limit(typed: str) -> bool:
    dose, limits = parse_dose(typed), map(parse_dose, LIMIT_DOSES)
    return any(
        dose and limit and dose.unit == limit.unit and dose.amount >= limit.amount
        for limit in limits
    )
