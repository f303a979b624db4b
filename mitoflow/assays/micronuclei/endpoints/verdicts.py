"""The three criteria of the in vitro micronucleus test, and what they come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints.acceptability import (
    SIGNIFICANT,
    Check,
    acceptability,
    judged,
    risen,
)
from mitoflow.assays.micronuclei.endpoints.baselines import Baseline
from mitoflow.assays.micronuclei.endpoints.series import SERIES, Series
from mitoflow.reports.wording import p_text, percent
from mitoflow.statistics.groups import Key
from mitoflow.statistics.inference import Estimate

POSITIVE, NEGATIVE, NEITHER = "clearly positive", "clearly negative", "neither"
CRITERIA = {
    "significant_rise": "A significant increase at one or more concentrations",
    "trend": "A concentration-related increase",
    "above_history": "A concentration above the historical limits",
}
VERDICT_COLUMNS = (*SERIES, "verdict", "acceptable", *CRITERIA, "missing")
CHECK_COLUMNS = (*SERIES, "kind", "criterion", "met", "detail")
Trend = Callable[[Sequence[Key]], Estimate]  # over these groups, of which the first is the control


@dataclass(frozen=True)
class Verdict:
    series: Series
    doses: pd.DataFrame  # as `judged`
    baseline: Baseline | None
    acceptability: list[Check]
    criteria: list[Check]

    @property
    def leaning(self) -> str:
        """What the criteria that could be judged say by themselves."""
        met = {check.met for check in self.criteria} - {None}
        return "positive" if met == {True} else "negative" if met == {False} else ""

    @property
    def unmet(self) -> list[Check]:
        """What stands in the way of the result that the criteria lean to."""
        return [
            check
            for check in self.acceptability
            if not check.met and check.needed_for in ("both", self.leaning)
        ]

    @property
    def missing(self) -> list[str]:
        lacking = self.unmet
        if not lacking or (self.doses["unusable"] == "").any():  # else it says the same thrice
            lacking += [check for check in self.criteria if check.met is None]
        if not self.leaning:
            lacking += [check for check in self.criteria if check.met is False]
        return [f"{check.name}: {check.detail}" for check in lacking]

    @property
    def result(self) -> str:
        if self.missing:
            return NEITHER
        return POSITIVE if self.leaning == "positive" else NEGATIVE

    @property
    def words(self) -> str:
        if self.result == NEITHER:
            return "neither clearly positive nor clearly negative"
        usable = self.doses[self.doses["unusable"] == ""]
        return (
            POSITIVE if self.result == POSITIVE else f"{NEGATIVE}, up to {usable['dose'].iloc[-1]}"
        )


def verdict(
    series: Series,
    positives: pd.DataFrame,
    baseline: Baseline | None,
    trend: Trend,
    settings: CountSettings,
) -> Verdict:
    """Only usable concentrations enter a criterion: none that is withheld, or too cytotoxic."""
    doses = judged(series, settings)
    usable = doses[doses["unusable"] == ""]
    checks = list(acceptability(series, doses, positives, baseline, settings))
    if usable.empty or series.vehicle is None:
        criteria = [Check(name, None, "no concentration is usable") for name in CRITERIA.values()]
        return Verdict(series, doses, baseline, checks, criteria)
    slope = trend([series.vehicle["key"], *usable["key"]]) if len(usable) > 1 else Estimate()
    criteria = [_rise(usable), _trend(slope, usable), _above_history(usable, baseline)]
    if (raised := usable[risen(usable)]).size and not _toxicity_is_bounded(raised, settings):
        checks.append(_unbounded_toxicity(raised, settings))
    return Verdict(series, doses, baseline, checks, criteria)


def _toxicity_is_bounded(raised: pd.DataFrame, settings: CountSettings) -> bool:
    """In a culture that doubles, RICC falls twice as fast as the plain count of nuclei."""
    measured = "ricc" in raised and raised["ricc"].notna().any()
    return bool(measured or (raised["toxicity"] <= settings.most_loss / 2).any())


def _unbounded_toxicity(raised: pd.DataFrame, settings: CountSettings) -> Check:
    loss = percent(raised["toxicity"].min(), 0)
    cause = f"a loss of {loss} of the nuclei" if loss else "an unknown loss of nuclei"
    detail = f"without a count at the start, {cause} may be over {settings.most_loss:.0%} by RICC"
    return Check("An increase without excessive cytotoxicity", None, detail, "positive")


def _rise(usable: pd.DataFrame) -> Check:
    raised = usable[risen(usable)]
    shown = raised if len(raised) else usable.nlargest(1, "fraction")
    detail = "; ".join(f"{row.dose}, {p_text(row.p_value, 'p ')}" for row in shown.itertuples())
    prefix = "" if len(raised) else "none; the highest frequency is at "
    return Check(CRITERIA["significant_rise"], bool(len(raised)), prefix + detail)


def _trend(slope: Estimate, usable: pd.DataFrame) -> Check:
    name = CRITERIA["trend"]
    if len(usable) > 1 and not usable["fraction"].any():
        return Check(name, False, "no concentration has a micronucleus")
    if np.isnan(slope.p_value):
        return Check(name, None, "too few concentrations could be compared for a trend")
    detail = f"{slope.value:.2f}-fold per step, {p_text(slope.p_value, 'p ')}"
    return Check(name, bool(slope.p_value < SIGNIFICANT and slope.value > 1), detail)


def _above_history(usable: pd.DataFrame, baseline: Baseline | None) -> Check:
    name = CRITERIA["above_history"]
    if not baseline or not baseline.limits:
        return Check(name, None, "there are no limits")
    above = usable["dose"][usable["fraction"] > baseline.limits.high]
    detail = f"{', '.join(above) or 'none'} above {percent(baseline.limits.high, 2)}"
    return Check(name, bool(len(above)), detail)


def verdict_table(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    rows = [
        found.series.columns
        | {"verdict": found.result, "acceptable": not found.unmet}
        | {name: check.met for name, check in zip(CRITERIA, found.criteria, strict=True)}
        | {"missing": ". ".join(found.missing)}
        for found in verdicts
    ]
    return pd.DataFrame(rows, columns=VERDICT_COLUMNS)


def check_table(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    rows = [
        found.series.columns
        | {"kind": kind, "criterion": check.name, "met": check.met, "detail": check.detail}
        for found in verdicts
        for kind, checks in (("acceptability", found.acceptability), ("result", found.criteria))
        for check in checks
    ]
    return pd.DataFrame(rows, columns=CHECK_COLUMNS)
