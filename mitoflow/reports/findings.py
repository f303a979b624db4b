"""The result in words: each condition against its control, or why nothing can be said."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, log
from typing import Any

from mitoflow.reports.wording import listed, measured, number, p_text
from mitoflow.statistics.groups import GROUP, group_name
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary

SIGNIFICANT = 0.05
NOTABLE_LOSS = 0.3
WORDED_IN_FULL, STRONGEST = 12, 8  # a screen of more conditions words its strongest hits only
TALLIED = {
    "higher": "higher",
    "lower": "lower",
    "unclear": "no significant change",
    "withheld": "withheld",
    "untested": "not tested",
}
WITHHELD, UNTESTED = "withheld: ", "no test: "


@dataclass(frozen=True)
class Comparison:
    """One row of `conditions.csv`."""

    measure: Measure
    row: dict[str, Any]

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(self.row[column] for column in GROUP)

    @cached_property
    def name(self) -> str:
        return group_name(self.key)

    @cached_property
    def flags(self) -> list[str]:
        return [flag for flag in self.row["flags"].split("; ") if flag]

    @property
    def level(self) -> float:
        return self.row[self.measure.quantity]

    @cached_property
    def verdict(self) -> str:
        """higher, lower, unclear, withheld, untested or control; empty without a control."""
        row = self.row
        if row["is_control"]:
            return "control"
        if self.cause(WITHHELD):
            return "withheld"
        if not row["control"]:
            return ""
        if not isfinite(row["p_value"]):
            return "untested"
        if row["p_value"] >= SIGNIFICANT:
            return "unclear"
        return "higher" if self.level > row["control_level"] else "lower"

    @property
    def is_hit(self) -> bool:
        return self.verdict in ("higher", "lower")

    @property
    def strength(self) -> tuple[float, float]:
        """Sorts the surest first, and of those the largest."""
        p_value, fold = self.row["p_value"], self.row["fold_change"]
        return p_value if isfinite(p_value) else 2, -abs(log(fold)) if fold > 0 else 0

    @property
    def rank(self) -> tuple[bool, tuple[float, float]]:
        """Sorts controls first, and then by strength."""
        return self.verdict != "control", self.strength

    @property
    def is_cytotoxic(self) -> bool:
        return "cytotoxic" in self.flags

    @property
    def cautions(self) -> list[str]:
        scored, loss = number(self.row[self.measure.counted]), self.row.get("cytotoxicity", 0)
        worded = {"few nuclei": f"only {scored} nuclei were scored"}
        flags = [flag for flag in self.flags if not flag.startswith((WITHHELD, UNTESTED))]
        lost = [f"{loss:.0%} fewer nuclei than in the control"] if loss >= NOTABLE_LOSS else []
        return [*(worded.get(flag, flag) for flag in flags), *lost]

    def cause(self, prefix: str) -> str:
        return next((f.removeprefix(prefix) for f in self.flags if f.startswith(prefix)), "")

    def figures(self) -> str:
        """Its size and certainty."""
        row, measure = self.row, self.measure
        if not isfinite(self.level):
            return "nothing was scored"
        level = measured(self.level, measure)
        if measure.per and " per " not in measure.heading:
            level += f" per {measure.per}"
        limits = [measured(row[limit], measure) for limit in ("ci_low", "ci_high")]
        within = " (95% CI {} to {})".format(*limits) if all(limits) else ""
        if self.verdict in ("", "control", "withheld") or not isfinite(row["control_level"]):
            return level + within
        level += within if self.verdict == "untested" else ""
        text = f"{level} vs {measured(row['control_level'], measure)}"
        fold, low, high = (row[f"fold_change{end}"] for end in ("", "_low", "_high"))
        if isfinite(fold):
            text += f", {number(fold, 2)} times the control"
        certainty = []
        if isfinite(low) and isfinite(high):
            certainty.append(f"95% CI {number(low, 2)} to {number(high, 2)}")
        elif isfinite(low):
            certainty.append(f"at least {number(low, 2)} times the control, with 95% confidence")
        if isfinite(row["p_value"]):
            certainty.append(p_text(row["p_value"], "p "))
        return text + (f" ({'; '.join(certainty)})" if certainty else "")


@dataclass(frozen=True)
class Sentence:
    verdict: str
    lead: str
    rest: str = ""


@dataclass(frozen=True)
class Finding:
    name: str
    control: str
    is_positive_control: bool
    sentences: list[Sentence]
    cautions: list[str]
    is_hit: bool


@dataclass(frozen=True)
class Findings:
    headline: str
    tallies: list[str]  # of a large screen, by measure
    worded: list[Finding]
    others: list[str]  # on the conditions that are not worded


def comparisons(summary: Summary) -> dict[str, list[Comparison]]:
    """By measure, in the table's order."""
    measures = {measure.name: measure for measure in summary.measures}
    found: dict[str, list[Comparison]] = {name: [] for name in measures}
    for row in summary.conditions.to_dict("records"):
        found[row["measure"]].append(Comparison(measures[row["measure"]], dict(row)))
    return found


def by_interest(summary: Summary) -> list[str]:
    """The conditions' names: controls, then the strongest changes."""
    every = [each for of_measure in comparisons(summary).values() for each in of_measure]
    every.sort(key=lambda each: each.rank)
    return list(dict.fromkeys(each.name for each in every))


def findings(summary: Summary, compared: Mapping[str, Sequence[Comparison]]) -> Findings:
    by_measure = list(compared.values())[: 1 if summary.one_test else None]
    groups = [list(of_group) for of_group in zip(*by_measure, strict=True)]
    treated = [group for group in groups if group[0].verdict != "control"]
    hits = [group for group in treated if any(each.is_hit for each in group)]
    hits.sort(key=lambda group: min(each.strength for each in group))
    rest = [group for group in treated or groups if not any(each.is_hit for each in group)]
    if len(groups) == 1:
        leading, *further = groups[0]
        headline = f"{leading.measure.heading}: {leading.figures()}."
        return Findings(headline, [], [_finding(further)] if further else [], [])
    headline = _headline(summary, treated, hits)
    if len(treated or groups) <= WORDED_IN_FULL:
        return Findings(headline, [], [_finding(group) for group in hits + rest], [])
    strongest = [_finding([e for e in group if e.is_hit]) for group in hits[:STRONGEST]]
    others = []
    if more := len(hits) - len(strongest):
        others.append(f"{more:,} more conditions differ. The tables below list them all.")
    causes = Counter(cause for group in treated for cause in {e.cause(WITHHELD) for e in group})
    del causes[""]
    others += [
        f"Withheld for {count:,} condition{'s' * (count > 1)}: {cause}."
        for cause, count in causes.most_common(5)
    ]
    return Findings(headline, list(filter(None, map(_tally, by_measure))), strongest, others)


def _tally(compared: Sequence[Comparison]) -> str:
    counts = Counter(each.verdict for each in compared)
    parts = [f"{words} in {counts[key]:,}" for key, words in TALLIED.items() if counts[key]]
    return f"{compared[0].measure.heading}: {', '.join(parts)}." if parts else ""


def _headline(
    summary: Summary, treated: Sequence[list[Comparison]], hits: Sequence[list[Comparison]]
) -> str:
    if not summary.control:
        return "No control was named, so nothing is compared."
    if not treated:
        return f"There is nothing to compare with {summary.control}."
    controls = list(dict.fromkeys(filter(None, (group[0].row["control"] for group in treated))))
    tested = [group for group in treated if any(e.is_hit or e.verdict == "unclear" for e in group)]
    control = controls[0] if len(controls) == 1 else "the matching control"
    if not tested:
        if all(each.verdict == "withheld" for group in treated for each in group):
            return f"Nothing can be compared with {control}."
        return f"No difference from {control} could be tested."
    untested = len(treated) - len(tested)
    more = f" {untested:,} more could not be tested." if untested else ""
    # "No clear difference" must not seem to cover a measure that was never compared.
    withheld = {e.measure.name: e for group in tested for e in group if e.verdict == "withheld"}
    if withheld:
        subjects = listed([_subject(each) for each in withheld.values()])
        more += f" {'Withheld' if len(tested) == 1 else 'Partly withheld'}: {subjects}."
    if len(tested) == 1:
        differs = "differs" if hits else "does not differ significantly"
        return f"{tested[0][0].name} {differs} from {control}.{more}"
    if not hits:
        return f"None of {len(tested):,} conditions differs significantly from {control}.{more}"
    scope = " in at least one measure" if len(tested[0]) > 1 else ""
    differ = "differs" if len(hits) == 1 else "differ"
    return f"{len(hits):,} of {len(tested):,} conditions {differ} from {control}{scope}.{more}"


def _finding(group: list[Comparison]) -> Finding:
    """The leading measure and every hit in full, and the other measures in brief."""
    leading, sentences = group[0], []
    for each in sorted(group, key=lambda each: not each.is_hit):
        subject = _subject(each)
        if each.is_hit:
            more = each.verdict.capitalize()
            if not each.measure.heading.endswith("rate"):
                more = "More" if each.verdict == "higher" else "Fewer"
            sentences.append(Sentence(each.verdict, f"{more} {subject}:", f"{each.figures()}."))
        elif each.verdict == "unclear" and each is leading:
            lead = f"No significant change in {subject}:"
            sentences.append(Sentence(each.verdict, lead, f"{each.figures()}."))
        elif each.verdict in ("untested", "control", ""):
            sentences.append(Sentence("", f"{each.measure.heading}:", f"{each.figures()}."))
    if unclear := [_subject(each) for each in group[1:] if each.verdict == "unclear"]:
        sentences.append(Sentence("unclear", f"No significant change in {listed(unclear, 'or')}."))
    for cause in dict.fromkeys(
        each.cause(WITHHELD) for each in group if each.verdict == "withheld"
    ):
        subjects = [_subject(each) for each in group if each.cause(WITHHELD) == cause]
        lead = "Withheld" if len(subjects) == len(group) else f"Withheld for {listed(subjects)}"
        sentences.append(Sentence("withheld", f"{lead}:", f"{cause}."))
    for cause in dict.fromkeys(
        each.cause(UNTESTED) for each in group if each.verdict == "untested"
    ):
        why = cause or "too few independent replicates"
        sentences.append(Sentence("untested", "Not tested:", f"{why}."))
    control = leading.row["control"] if leading.verdict != "control" else ""
    is_hit = any(each.is_hit for each in group)
    return Finding(
        leading.name,
        control,
        leading.row["role"] == "positive",
        sentences,
        leading.cautions,
        is_hit,
    )


def _subject(comparison: Comparison) -> str:
    """The heading within a sentence, where a name such as G2 keeps its capital."""
    measure = comparison.measure
    if measure.name[:1].islower():
        return measure.heading[:1].lower() + measure.heading[1:]
    return measure.heading
