"""What an audit's answers say: the model's errors, and the frequencies without them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.imaging import Array
from mitoflow.results.analysis import Tabulator
from mitoflow.results.audit import Audit
from mitoflow.results.frequencies import CorrectingTabulator
from mitoflow.statistics import corrected
from mitoflow.statistics.corrected import Answers, Corrected, Population
from mitoflow.statistics.inference import Estimate
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.priority_sampling import inclusion
from mitoflow.statistics.summary import GROUP, REPLICATE, Summary, summarise

FEWEST_ANSWERS = 20  # for a condition; with fewer, its interval would rest on assumptions alone
ANSWER_COLUMNS = ["field", "number", "call", "answer", "probability", "by", "at"]
TOO_FEW = f"withheld: fewer than {FEWEST_ANSWERS} answers"


@dataclass(frozen=True)
class AuditResult:
    conditions: pd.DataFrame
    accuracy: pd.DataFrame  # a row for each measure, over all conditions
    answers: pd.DataFrame  # those that count, with the probability of their being drawn
    objects: int  # that could be drawn
    fields: int  # that those are in

    def tables(self, noun: str) -> dict[str, pd.DataFrame]:
        answers = self.answers[ANSWER_COLUMNS].rename(columns={"number": noun})
        return {"audit": self.conditions, "audit_accuracy": self.accuracy, "audit_answers": answers}


def audit_result(
    audit: Audit, tabulator: Tabulator, fields: pd.DataFrame, summary: Summary
) -> AuditResult | None:
    """None until there is an answer. Fields that are left out are left out here too."""
    fields = fields[fields["field"].isin(audit.fields_of(tabulator.run))]
    kept = fields[fields["left_out"] == ""]
    places, next_priority = audit.answered(set(kept["field"]))
    if not places:
        return None
    answers = pd.DataFrame([audit.sample["draws"][n] | vars(audit.answers[n]) for n in places])
    answers["probability"] = inclusion(answers["weight"].to_numpy(), next_priority)
    answers = answers.merge(kept[["field", *REPLICATE]])
    kinds = pd.DataFrame(
        [
            (name, call, count, weight)
            for name in kept["field"]
            for call, (count, weight) in audit.sample["fields"][name]["calls"].items()
        ],
        columns=["field", "call", "count", "weight"],
    ).merge(kept[["field", *REPLICATE]])
    kinds["probability"] = inclusion(kinds["weight"].to_numpy(), next_priority)

    audited = tabulator.audited()
    automatic = _automatic(fields, kinds, audited, tabulator.run["control"])
    conditions, accuracy = [], []
    for measure, calls in audited.items():
        rows = automatic.conditions[automatic.conditions["measure"] == measure]
        rows = rows.assign(flags=_withheld(rows, summary))
        conditions += _conditions(rows, automatic.controls, kinds, answers, calls)
        if (overall := _corrected(kinds, answers, calls, pooled=True)) is not None:
            accuracy.append(
                {"measure": measure, "answers": len(answers)}
                | _with_limits("sensitivity", overall.sensitivity)
                | _with_limits("false_positive_rate", overall.false_positive_rate)
            )
    objects = int(kinds["count"].sum())
    table = pd.DataFrame(conditions)
    if isinstance(tabulator, CorrectingTabulator) and tabulator.calibration:
        table = _with_automatic(table, tabulator.unreviewed(fields).conditions)
    return AuditResult(table, pd.DataFrame(accuracy), answers, objects, len(kept))


def _with_automatic(table: pd.DataFrame, reported: pd.DataFrame) -> pd.DataFrame:
    """The answers correct the model's calls, but it is its estimates that the results report."""
    rows = table[[*GROUP, "measure"]].merge(reported, how="left")
    return table.assign(
        automatic_fraction=rows["fraction"], automatic_fold_change=rows["fold_change"]
    )


Calls = tuple[Sequence[str], Sequence[str]]  # those that are counted, and those among which


def _automatic(
    fields: pd.DataFrame, kinds: pd.DataFrame, audited: Mapping[str, Calls], control: Any
) -> Summary:
    """From the model's calls as they were before any review."""
    measures, counts = [], {}
    for name, calls in audited.items():
        measures.append(Measure(name, f"audit {name}", f"audit {name} of"))
        for column, wanted in zip((measures[-1].events, measures[-1].total), calls, strict=True):
            by_field = kinds["count"].where(kinds["call"].isin(wanted), 0).groupby(kinds["field"])
            counts[column] = fields["field"].map(by_field.sum()).fillna(0)
    return summarise(fields.assign(**counts), measures, control)


def _withheld(rows: pd.DataFrame, summary: Summary) -> list[str]:
    """What keeps the model from comparing two conditions, such as blur, misleads a person too."""
    keys = [*GROUP, "measure"]
    flags = rows[keys].merge(summary.conditions[[*keys, "flags"]], how="left")["flags"].fillna("")
    return flags.astype(str).str.extract("(withheld: [^;]*)")[0].fillna("").tolist()


def _corrected(
    kinds: pd.DataFrame, answers: pd.DataFrame, calls: Calls, pooled: bool = False
) -> Corrected | None:
    stratum, strata = pd.MultiIndex.from_frame(kinds[REPLICATE]).factorize()
    is_event, in_total = (kinds["call"].isin(wanted).to_numpy() for wanted in calls)
    if not in_total.any():
        return None
    events, totals = (np.bincount(stratum, kinds["count"] * some) for some in (is_event, in_total))

    def least(chosen: Array) -> Array:
        lowest = np.ones(len(strata))
        np.minimum.at(lowest, stratum[chosen], kinds["probability"].to_numpy()[chosen])
        return lowest

    given = Answers(
        strata.get_indexer(pd.MultiIndex.from_frame(answers[REPLICATE])),
        answers["probability"].to_numpy(),
        *(answers[name].isin(wanted).to_numpy() for name in ("call", "answer") for wanted in calls),
    )
    population = Population(events, totals, least(~is_event), least(is_event))
    return corrected.corrected(population, given, pooled)


def _conditions(
    rows: pd.DataFrame,
    controls: Mapping[Any, Any],
    kinds: pd.DataFrame,
    answers: pd.DataFrame,
    calls: Calls,
) -> list[dict[str, Any]]:
    """`rows` are one measure's automatic conclusions."""
    automatic = {tuple(row[name] for name in GROUP): row for row in rows.to_dict("records")}
    answered, found = dict(iter(answers.groupby(GROUP))), {}
    for key, in_group in kinds.groupby(GROUP):
        fewest = min(FEWEST_ANSWERS, in_group["count"].sum())
        enough = key in automatic and len(answered.get(key, ())) >= fewest
        if enough and (result := _corrected(in_group, answered[key], calls)):
            # A condition that lacks some of the control's replicates is adjusted to them.
            row = automatic[key]
            factor = row["fraction"] / row["observed"] if row["observed"] else 1
            scaled = (min(1, factor * value) for value in astuple(result.frequency)[:3])
            found[key] = replace(result, frequency=Estimate(*scaled))

    table = []
    for key, row in automatic.items():
        frequency, fold, control = Estimate(), Estimate(), controls.get(key)
        flags = row["flags"] if key in found else TOO_FEW
        in_images = found[key].frequency if key in found else Estimate()
        if key in found:
            spread = Estimate(row["fraction"], row["ci_low"], row["ci_high"])
            frequency = corrected.frequency_over_replicates(found[key], spread)
        if key == control:
            fold = Estimate(1.0)
        elif control and not flags and control not in found:
            flags = f"{TOO_FEW} in the control"
        elif control and not flags:
            fold = corrected.fold_over_replicates(
                found[key],
                found[control],
                (row["fraction"], automatic[control]["fraction"]),
                Estimate(row["fold_change"], row["fold_change_low"], row["fold_change_high"]),
            )
        table.append(
            {name: row[name] for name in (*GROUP, "is_control", "measure", "replicates")}
            | {"answers": len(answered.get(key, ())), "automatic_fraction": row["fraction"]}
            | {"fraction": frequency.value, "ci_low": frequency.low, "ci_high": frequency.high}
            | {"images_low": in_images.low, "images_high": in_images.high}
            | {"automatic_fold_change": np.nan if row["flags"] else row["fold_change"]}
            | _with_limits("fold_change", fold)
            | {"flags": flags}
        )
    return table


def _with_limits(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
