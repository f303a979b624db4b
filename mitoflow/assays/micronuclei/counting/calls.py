"""The calls that a person can give a nucleus, and how likely the model's own is to be wrong."""

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.nuclei.phenotypes import CONDENSED
from mitoflow.results.records import Record, Row, rows_of

# The phenotypes that agree with a class that a person has chosen, the likeliest first.
PHENOTYPES_OF = {
    "normal": ("interphase",),
    "irregular": ("polylobed",),
    "micronucleated": ("interphase", "polylobed"),
    "condensed": ("", *CONDENSED),
}
CLASS_OF = {"interphase": "normal", "polylobed": "irregular"}
CLASS_OF |= dict.fromkeys(CONDENSED, "condensed")
# About how often a call is wrong on the shipped model's validation fields. A nucleus's trace is the
# network's highest logit for a micronucleus beside it.
MISSED_BY_TRACE = (-8, -4, -1, 2, 4), (0.002, 0.008, 0.02, 0.04, 0.08)
FALSE_BY_TRACE = (5, 6), (0.5, 0.1)
WITH_SPECK, WITH_FAINT_SPECK = 0.2, 0.04
RARER_CLASS = 0.08
WITHOUT_TRACE = {"micronucleated": 0.25, "normal": 0.008}  # from CLSA, or an earlier release
PHENOTYPE_DOUBT_FLOOR = 0.02  # which label smoothing leaves even to the clearest nucleus
PHENOTYPE_IN_AUDIT = 0.2  # an audit is above all of micronuclei


def decide(nucleus: Row, call: str) -> None:
    """`call` is a class, or a phenotype, which leaves an interphase nucleus its micronuclei."""
    if call in CLASS_OF:
        if call in CONDENSED or nucleus["class"] != "micronucleated":
            nucleus["class"] = CLASS_OF[call]
        nucleus["phenotype"] = call
        return
    fitting = PHENOTYPES_OF.get(call)
    if call != nucleus["class"] and fitting and nucleus.get("phenotype") not in (None, *fitting):
        nucleus["phenotype"] = fitting[0]
    nucleus["class"] = call


def doubts(record: Record, nuclei: list[Row], phenotypes: float = 1) -> list[float]:
    """A missed micronucleus mostly leaves a sign: a speck that was not scored, or a trace.

    `phenotypes` weighs the doubt that the classifier has of its own call.
    """
    specks = np.zeros(len(nuclei) + 1)
    for row in rows_of(record["micronuclei"], ""):
        if not row["scored"]:
            doubt = WITH_FAINT_SPECK if row["not_scored"] == "too faint" else WITH_SPECK
            specks[row["nucleus"]] = max(float(specks[row["nucleus"]]), doubt)
    classes = np.array([row["original_class"] for row in nuclei], str)
    trace, of_phenotype = (
        np.array([row.get(name) for row in nuclei], float) for name in ("trace", "phenotype_doubt")
    )
    missed, false = (
        np.nan_to_num(np.interp(trace, *curve), nan=WITHOUT_TRACE[call])
        for call, curve in (("normal", MISSED_BY_TRACE), ("micronucleated", FALSE_BY_TRACE))
    )
    doubt = np.where(classes == "micronucleated", false, np.maximum(missed, specks[1:]))
    doubt = np.maximum(doubt, RARER_CLASS * np.isin(classes, ("irregular", "condensed")))
    doubt = np.fmax(doubt, phenotypes * (of_phenotype - PHENOTYPE_DOUBT_FLOOR))
    return (doubt * np.isin(classes, (*SCORED, "condensed"))).tolist()


def audited_calls(record: Record, nuclei: list[Row]) -> list[str]:
    """A condensed nucleus goes by its phenotype. None is drawn where micronuclei do not show."""
    if not record["shows_micronuclei"]:
        return [""] * len(nuclei)
    return [
        row.get("phenotype", "condensed") if row["class"] == "condensed" else row["class"]
        for row in nuclei
    ]
