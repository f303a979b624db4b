"""The result in words."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.reports.findings import comparisons, findings
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise

MEASURE = Measure("micronucleated", "events", "total")


def worded(events, control="DMSO", withheld=None, measures=(MEASURE,)):
    """`events` has, for each condition, those of each replicate among 2,000."""
    rows = [
        {"condition": name, "replicate": str(replicate), "events": count, "total": 2000}
        | dict.fromkeys(("time", "dose", "plate", "well", "left_out"), "")
        for name, counts in events.items()
        for replicate, count in enumerate(counts)
    ]
    causes = {("", "", name, ""): {MEASURE.name: [why]} for name, why in (withheld or {}).items()}
    summary = summarise(pd.DataFrame(rows), measures, control, withheld=causes)
    return findings(summary, comparisons(summary))


def text_of(finding):
    return " ".join(f"{sentence.lead} {sentence.rest}" for sentence in finding.sentences)


@pytest.mark.parametrize(
    ("control", "treated", "headline", "words"),
    [
        (
            [40] * 3,
            [160] * 3,
            "drug differs",
            "More micronucleated nuclei: 8.00% vs 2.00%, 4.00 times",
        ),
        (
            [160] * 3,
            [40] * 3,
            "drug differs",
            "Fewer micronucleated nuclei: 2.00% vs 8.00%, 0.25 times",
        ),
        ([40] * 3, [41] * 3, "drug does not differ significantly", "No significant change in"),
        ([0] * 3, [90] * 3, "drug differs", "4.50% vs 0.00% (at least"),
        ([40], [160], "No difference from DMSO could be tested", "8.00% (95% CI"),
    ],
)
def test_direction_size_and_certainty(control, treated, headline, words):
    result = worded({"DMSO": control, "drug": treated})
    assert result.headline.startswith(headline) and words in text_of(result.worded[0])


def test_a_withheld_comparison_gives_its_cause_and_no_size():
    result = worded({"DMSO": [40] * 3, "drug": [160] * 3}, withheld={"drug": "focus differs"})
    assert result.headline == "Nothing can be compared with DMSO."
    assert text_of(result.worded[0]) == "Withheld: focus differs."


def test_the_headline_does_not_hide_a_withheld_measure():
    measures = MEASURE, Measure("mitotic", "events", "total")
    result = worded({"DMSO": [40] * 3, "drug": [41] * 3}, "DMSO", {"drug": "debris"}, measures)
    assert result.headline.endswith(
        "differ significantly from DMSO. Withheld: micronucleated nuclei."
    )


def test_a_large_screen_words_its_hits_and_counts_the_rest():
    inert = {f"inert {number}": [40] * 3 for number in range(20)}
    hits = {"weak": [130] * 3, "strong": [400] * 3}
    result = worded({"DMSO": [40] * 3} | inert | hits, withheld={"inert 0": "debris"})
    assert result.headline == "2 of 21 conditions differ from DMSO. 1 more could not be tested."
    assert [finding.name for finding in result.worded] == ["strong", "weak"]
    assert result.tallies == [
        "Micronucleated nuclei: higher in 2, no significant change in 19, withheld in 1."
    ]
    assert result.others == ["Withheld for 1 condition: debris."]


COUNTS = st.lists(st.sampled_from([0, 1, 40, 2000]), min_size=1, max_size=3)


@given(COUNTS, COUNTS, st.sampled_from(["DMSO", None]))
def test_every_condition_is_worded_without_a_gap(control, treated, named):
    result = worded({"DMSO": control, "drug": treated}, named)
    text = text_of(result.worded[-1])
    assert "%" in text and not any(gap in text for gap in ("nan", "inf", "  ", "()", " ,", " )"))
