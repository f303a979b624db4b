from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mitoflow.statistics import inference
from mitoflow.statistics.limits import Limits
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise
from pipelines.micronuclei.simulation import DESIGNS, Screen, simulate

BLANK = dict.fromkeys(["time", "dose", "replicate", "plate", "well", "left_out"], "")


def field(condition, events, total=2000, **more):
    counts = {"events": events, "total": total, "nuclei": total, "pixels": 100, "pixel_size": None}
    return BLANK | counts | {"condition": condition} | more


def replicated(condition, events, **more):
    return [field(condition, count, replicate=str(n), **more) for n, count in enumerate(events)]


def summary_of(fields, control="DMSO"):
    return summarise(pd.DataFrame(fields), [Measure("m", "events", "total")], control, Limits())


def conditions(fields, control="DMSO"):
    return summary_of(fields, control).conditions.set_index("condition")


@pytest.mark.parametrize("design", DESIGNS)
def test_error_rates_in_simulated_screens(design):
    """The bounds allow for the chance in 1,000 screens; the study has many more."""
    found = simulate(replace(DESIGNS[design], unshared=0.4), 1000)
    assert found["rejected"] <= 0.07
    assert min(found["fold_change_covered"], found["fraction_covered"]) >= 0.92


def test_power_in_simulated_screens():
    assert simulate(Screen(treated=0.02), 500)["rejected"] >= 0.65
    assert simulate(Screen(0.7, 0.8, cells=300, day_to_day=0), 500)["rejected"] >= 0.8


def test_two_classes_have_one_test_with_the_binomials_variance():
    fields = pd.DataFrame(
        replicated("DMSO", [205, 210, 216], total=300) + replicated("a", [238, 243, 240], total=300)
    )
    measures = [Measure("m", "events", "total"), Measure("rest", "others", "total")]
    summary = summarise(fields.assign(others=300 - fields["events"]), measures, "DMSO")
    first, second = summary.conditions["p_value"].dropna()
    assert summary.one_test and first == pytest.approx(second) and first < 0.014


def test_independent_cultures_are_compared():
    fields = replicated("DMSO", [24, 26, 28])
    fields += [field("MMC", events, replicate=f"flask {events}") for events in (700, 720, 740)]
    drug = conditions(fields).loc["MMC"]
    assert drug["fold_change"] == pytest.approx(720 / 26) and drug["p_value"] < 0.001
    assert (drug["comparison"], drug["cytotoxicity"]) == ("unpaired", 0)


def test_a_missing_replicate_does_not_turn_a_rise_into_a_lower_bar():
    table = conditions(replicated("DMSO", [10, 20, 200]) + replicated("drug", [15, 30]))
    control, drug = table.loc["DMSO"], table.loc["drug"]
    assert drug["observed"] < control["fraction"] < drug["fraction"]
    assert drug["fold_change"] == pytest.approx(1.5, abs=0.03) and "adjusted" in drug["flags"]


@pytest.mark.parametrize(("second", "fold", "notes"), [(90, 1, 1), (22, 22 / 21, 0)])
def test_a_plate_with_a_high_baseline_makes_no_hits(second, fold, notes):
    fields = [
        row
        for plate, events in (("1", 20), ("2", second))
        for name in ("DMSO", f"on plate {plate}")
        for row in replicated(name, [events] * 3, plate=plate)
    ]
    summary = summary_of(fields)
    control, _, inert = summary.conditions.to_dict("records")
    assert inert["fold_change"] == pytest.approx(fold) and inert["p_value"] > 0.5
    assert inert["fraction"] == pytest.approx(fold * control["fraction"])
    assert len(summary.notes) == notes


def test_a_culture_of_a_few_cells_counts_for_little():
    fields = [*replicated("DMSO", [20, 20]), field("DMSO", 1, total=4, replicate="2")]
    assert conditions(fields).loc["DMSO", "fraction"] == pytest.approx(0.01, abs=0.001)


CULTURES = st.dictionaries(
    st.sampled_from("1234"), st.tuples(st.integers(0, 60), st.integers(0, 3000)), min_size=1
)


@settings(max_examples=40)
@given(CULTURES, CULTURES, st.sampled_from(["", "hour"]))
def test_figures_that_stand_side_by_side_agree(untreated, treated, per):
    fields = [
        field(name, events, events + others, replicate=replicate)
        for name, cultures in (("DMSO", untreated), ("drug", treated))
        for replicate, (events, others) in cultures.items()
    ]
    measure = Measure("m", "events", "total", per=per)
    table = summarise(pd.DataFrame(fields), [measure], "DMSO").conditions
    (base, level), drug = table[measure.quantity], table.iloc[1]
    if base > 0 and level >= 0:
        assert drug["fold_change"] == pytest.approx(level / base)
        assert drug["ci_low"] <= level <= drug["ci_high"]
    if drug["p_value"] >= 0:
        excluded = drug["fold_change_low"] > 1 or drug["fold_change_high"] < 1
        assert excluded == (drug["p_value"] < 0.05)
    else:
        assert "no test" in drug["flags"] or "withheld" in drug["flags"]


def test_further_errors_widen_the_intervals():
    fields = pd.DataFrame(replicated("DMSO", [200] * 3) + replicated("drug", [400] * 3))

    def widths(**errors):
        measure = Measure("m", "events", "total", **errors)
        drug = summarise(fields.assign(more=2000, shift=50), [measure], "DMSO").conditions.iloc[1]
        return np.array([drug.ci_high - drug.ci_low, drug.fold_change_high - drug.fold_change_low])

    assert all(widths(extra_variance="more") > 1.3 * widths())
    assert all(widths(shared_errors=("shift",)) > 1.3 * widths())


def test_conditions_are_compared_within_replicates():
    drug = conditions(replicated("DMSO", [20, 80, 320]) + replicated("drug", [41, 158, 641])).loc[
        "drug"
    ]
    assert drug["fold_change"] == pytest.approx(2, abs=0.01)
    assert drug["fold_change_low"] < 2 < drug["fold_change_high"] and drug["p_value"] < 0.02


def test_more_wells_are_not_more_replicates():
    fields = [
        field(c, n, well=f"{c}{w}") for c, n in (("DMSO", 20), ("drug", 60)) for w in range(9)
    ]
    drug = conditions(fields).loc["drug"]
    assert drug["fold_change"] == pytest.approx(3) and np.isnan(drug["p_value"])


def test_replicates_that_agree_by_luck_are_no_proof():
    drug = conditions(replicated("DMSO", [20] * 3) + replicated("drug", [21] * 3)).loc["drug"]
    assert drug["p_value"] > 0.5


def test_p_values_are_corrected_for_the_number_of_conditions():
    base = replicated("DMSO", [20] * 3) + replicated("a", [30] * 3)
    drug = conditions(base + replicated("b", [20] * 3)).loc["a"]
    assert drug["p_value"] == pytest.approx(2 * drug["p_unadjusted"])


def test_no_events_give_no_invented_ratio():
    none, some = [0, 0, 0], [9, 11, 10]
    rise = conditions(replicated("DMSO", none) + replicated("drug", some)).loc["drug"]
    assert np.isnan(rise["fold_change"]) and rise["p_value"] < 0.05
    assert (
        conditions(replicated("DMSO", some) + replicated("drug", none)).loc["drug", "fold_change"]
        == 0
    )


def test_a_trend_follows_the_doses_by_amount():
    fields = replicated("DMSO", [20, 22, 18])
    for dose, events in (("10 µM", 160), ("100 nM", 40), ("1 µM", 80)):
        fields += replicated("drug", [events, events + 3, events - 3], dose=dose)
        fields += replicated("inert", [21, 19, 20], dose=dose)
    summary = summary_of(fields)
    trends = summary.trends.set_index("condition")
    assert trends.loc["drug", "fold_change_per_step"] == pytest.approx(2, abs=0.02)
    assert trends.loc["drug", "p_value"] < 0.001 < 0.5 < trends.loc["inert", "p_value"]
    assert summary.conditions["dose"].tolist()[:4] == ["", "100 nM", "1 µM", "10 µM"]


def test_cytotoxicity_uses_the_same_plate_and_counts_empty_fields():
    fields = [field("DMSO", 1, 1000, plate="1"), field("DMSO", 1, 100, plate="2")]
    fields += [field("drug", 1, 70, plate="2"), field("drug", 0, 0, plate="2")]
    drug = conditions(fields).loc["drug"]
    assert drug["cytotoxicity"] == pytest.approx(0.65) and drug["flags"] == "cytotoxic; few nuclei"


def test_time_points_and_fields_left_out_are_not_pooled():
    fields = [field("DMSO", 20, time="0"), field("DMSO", 200, time="1")]
    fields += [
        field("DMSO", 999, time="1", left_out="blurred"),
        field("gone", 5, time="1", left_out="blurred"),
    ]
    table = summary_of(fields).conditions
    assert table["fraction"].tolist()[:2] == [0.01, 0.1] and table["nuclei"].tolist()[2] == 0


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 3000)), min_size=1, max_size=6))
def test_an_interval_holds_its_estimate(counts):
    events, others = np.array(counts, float).T
    estimate = inference.fraction(events, events + others)
    assert 0 <= estimate.low <= estimate.value < estimate.high <= 1
