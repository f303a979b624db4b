import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.statistics import inference
from mitoflow.statistics.limits import Limits
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise
from pipelines.micronuclei.simulation import simulate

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


def test_error_rates_in_simulated_screens():
    null, doubled = simulate(1, 1500), simulate(2, 400)
    assert null["rejected"] <= 0.06 and doubled["rejected"] >= 0.5
    for outcome in (null, doubled):
        assert min(outcome["fold_change_covered"], outcome["fraction_covered"]) >= 0.93


def test_conditions_are_compared_within_replicates():
    drug = conditions(replicated("DMSO", [20, 80, 320]) + replicated("drug", [41, 158, 641])).loc[
        "drug"
    ]
    assert drug["fold_change"] == pytest.approx(2, abs=0.01)
    assert drug["fold_change_low"] < 2 < drug["fold_change_high"] and drug["p_value"] < 0.01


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
    alone, among = (
        conditions(f).loc["a", "p_value"] for f in (base, base + replicated("b", [20] * 3))
    )
    assert among == pytest.approx(2 * alone)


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
