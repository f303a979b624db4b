"""The calls that a person can give a nucleus, and how likely the model's own is to be wrong."""

from collections import defaultdict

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
# About how often each kind of call is wrong on the shipped model's validation fields.
DOUBTS = {"micronucleated": 0.25, "irregular": 0.08, "condensed": 0.08, "normal": 0.005}
WITH_SPECK, WITH_FAINT_SPECK, DENTED, SLIGHTLY_DENTED = 0.22, 0.04, 0.03, 0.015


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


def doubts(record: Record, nuclei: list[Row]) -> list[float]:
    """A missed micronucleus mostly leaves a trace: a speck that was not scored, or a dent."""
    specks = defaultdict[int, float](float)
    for row in rows_of(record["micronuclei"], ""):
        doubt = WITH_FAINT_SPECK if row["not_scored"] == "too faint" else WITH_SPECK
        specks[row["nucleus"]] = max(specks[row["nucleus"]], doubt)

    def doubt_of(row: Row) -> float:
        call, solidity = row["original_class"], row["solidity"] or 1
        if call not in SCORED:
            return DOUBTS.get(call, 0)
        dent = DENTED if solidity < 0.95 else SLIGHTLY_DENTED if solidity < 0.985 else 0
        return max(DOUBTS[call], specks[row["nucleus"]], dent)

    return list(map(doubt_of, nuclei))


def audited_calls(record: Record, nuclei: list[Row]) -> list[str]:
    """A condensed nucleus goes by its phenotype. None is drawn where micronuclei do not show."""
    if not record["shows_micronuclei"]:
        return [""] * len(nuclei)
    return [
        row.get("phenotype", "condensed") if row["class"] == "condensed" else row["class"]
        for row in nuclei
    ]
