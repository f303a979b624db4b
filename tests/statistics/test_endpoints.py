"""Gates, control limits, benchmark concentrations and growth, on simulated numbers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.statistics.benchmark import benchmark
from mitoflow.statistics.control_limits import control_limits
from mitoflow.statistics.gating import find_gate, gate_without_control
from mitoflow.statistics.limits import Limits
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise

NOISE = 10.0
DOSES, DAYS = np.tile([0, 1, 2, 4, 8, 16.0], 3), np.repeat([0, 1, 2], 6)


def population(count, median, spread=0.3, seed=0):
    random = np.random.default_rng(seed)
    return median * np.exp(random.normal(0, spread, count)) + random.normal(0, 2, count)


@pytest.mark.parametrize("positive", [0.01, 0.05, 0.5, 0.9])
@pytest.mark.parametrize("negative_level", [0, 60])
def test_a_gate_parts_two_populations_whichever_is_the_larger(positive, negative_level):
    bright = population(round(600 * positive), 900)
    dim = population(600 - len(bright), negative_level)
    gate = find_gate(np.concatenate([dim, bright]), [], NOISE)
    assert gate.rule == "valley" and dim.max() < gate.threshold < bright.min()


@pytest.mark.parametrize(("dim", "bright", "positive"), [(0, 30, 0.8), (30, 200, 0.3)])
def test_populations_that_overlap_are_parted_among_few_objects(dim, bright, positive):
    errors = []
    for seed in range(20):
        values = population(round(60 * positive), bright, 0.6, seed)
        values = np.append(values, population(60 - len(values), dim, seed=seed + 50))
        errors.append(np.mean(values > find_gate(values, [], NOISE).threshold) - positive)
    assert np.mean(np.abs(errors) < 0.15) >= 0.9


@pytest.mark.parametrize(("controls", "least_right"), [(25, 0.55), (150, 0.9)])
def test_mostly_positive_controls_get_the_right_threshold_or_none(controls, least_right):
    def mixed(positive, seed):
        bright = population(round(controls * positive), 200, 0.6, seed)
        return np.append(bright, population(controls - len(bright), 30, seed=seed + 500))

    def outcomes(with_treated):
        for seed in range(40):
            values, treated = mixed(0.84, seed), [mixed(0.5, seed + 100)] * with_treated
            gate = find_gate(values, treated, NOISE)
            yield gate and abs(np.mean(values > gate.threshold) - 0.84) < 0.15

    alone, helped = list(outcomes(False)), list(outcomes(True))
    assert alone.count(False) <= 4 and alone.count(True) >= 40 * least_right
    assert helped.count(True) >= 36


def test_one_wide_population_is_seldom_taken_for_two():
    draws = [population(300, 200, 0.7, seed) for seed in range(40)]
    gates = [find_gate(values[:150], [values[150:]], NOISE) for values in draws]
    assert sum(gate.rule == "tail" for gate in gates) >= 38


def test_one_population_is_negative_unless_treatment_only_takes_the_stain_away():
    controls, brighter, dimmer = (population(500, level, seed=level) for level in (200, 900, 5))
    for treated in ([], [controls], [brighter], [brighter, dimmer]):
        gate = find_gate(controls, treated, NOISE)
        assert np.mean(controls > gate.threshold) < 0.01 < 0.9 < np.mean(brighter > gate.threshold)
    gate = find_gate(controls, [controls, np.concatenate([controls[:300], dimmer[:200]])], NOISE)
    assert gate.rule == "loss" and dimmer.max() < gate.threshold < controls.min()


def test_without_a_control_one_stained_population_has_no_gate():
    assert gate_without_control(population(500, 200), NOISE) is None
    blank = population(500, 0)
    assert np.mean(blank > gate_without_control(blank, NOISE).threshold) < 0.01
    assert find_gate(blank[:5], [], NOISE) is None


@given(st.floats(-4, 4), st.integers(0, 100))
def test_a_gate_does_not_depend_on_the_unit(power, seed):
    values = np.concatenate([population(200, 30, seed=seed), population(40, 700, seed=seed)])
    scaled = find_gate(values * 10**power, [], NOISE * 10**power).threshold / 10**power
    assert scaled == pytest.approx(find_gate(values, [], NOISE).threshold, rel=0.03)


@pytest.mark.parametrize(("cultures", "day_to_day"), [(4, 0.3), (20, 0.0), (20, 0.4)])
def test_control_limits_hold_about_95_of_100_new_cultures(cultures, day_to_day):
    random, inside = np.random.default_rng(0), []
    for _ in range(600):
        events = random.binomial(2000, 0.01 * np.exp(random.normal(0, day_to_day, cultures + 1)))
        limits = control_limits(events[1:], np.full(cultures, 2000), 2000)
        inside.append(limits.low <= events[0] / 2000 <= limits.high)
    assert 0.93 <= np.mean(inside) <= 0.98


def test_control_limits_are_no_narrower_than_counting_allows():
    limits = control_limits(np.full(20, 100), np.full(20, 10_000), 2000)
    assert limits.low < 0.0065 and limits.high > 0.0145
    assert control_limits(np.full(2, 20), np.full(2, 2000), 2000) is None


CURVES = {
    "linear": (lambda dose: 1 + 0.3 * dose, 0.5 / 0.3),
    "exponential": (lambda dose: np.exp(0.14 * dose), np.log(1.5) / 0.14),
    "sigmoid": (lambda dose: 1 + 8 * dose**4 / (dose**4 + 6**4), 6 / 15**0.25),
    "threshold": (lambda dose: 1 + 0.7 * np.maximum(dose - 3, 0), 3 + 0.5 / 0.7),
}


@pytest.mark.parametrize("curve", CURVES)
def test_the_benchmark_s_interval_covers_the_truth_and_closes_on_it(curve):
    fold, truth = CURVES[curve]
    random, covered = np.random.default_rng(0), []
    for _ in range(60):
        events = random.binomial(2000, 0.01 * fold(DOSES) * np.exp(random.normal(0, 0.4, 3))[DAYS])
        found = benchmark(DOSES, events, np.full(18, 2000), DAYS)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.9
    exact = benchmark(DOSES, np.round(2000 * fold(DOSES)), np.full(18, 200_000), DAYS)
    assert exact.value == pytest.approx(truth, rel=0.1) and exact.high < 1.5 * exact.low
    assert exact.curve(np.array([0, exact.value])) == pytest.approx([1, 1.5])


def test_a_flat_or_falling_response_has_no_benchmark_and_a_downturn_is_dropped():
    totals = np.full(18, 2000)
    for events in ([20] * 6, [60, 50, 40, 30, 20, 10]):
        assert benchmark(DOSES, np.tile(events, 3), totals, DAYS).value == np.inf
    turned = benchmark(DOSES, np.tile([20, 30, 40, 60, 100, 25], 3), totals, DAYS)
    assert turned.highest == 8 and turned.value == pytest.approx(1, rel=0.2)


def grown(*rows):
    """From (condition, role, arm, replicate, nuclei), the table of conditions."""
    fields = pd.DataFrame(rows, columns=["condition", "role", "arm", "replicate", "nuclei"])
    fields = fields.assign(events=5, pixels=10**6, pixel_size=None, left_out="")
    summary = summarise(fields, [Measure("events", "events", "nuclei")], None, Limits())
    return summary.conditions.set_index(["arm", "condition"])


def test_with_a_start_the_flag_follows_ricc_and_rpd():
    cultures = [("DMSO", "vehicle", "", "1", 4000), ("drug", "", "", "1", 2000)]
    assert "cytotoxic" not in grown(*cultures).loc[("", "drug"), "flags"]
    drug = grown(*cultures, ("DMSO", "start", "", "", 1000)).loc["", "drug"]
    assert list(drug[["cytotoxicity", "ricc", "rpd"]]) == pytest.approx([1 / 2, 1 / 3, 1 / 2])
    assert "cytotoxic" in drug["flags"]


def test_each_day_and_arm_has_its_own_start_and_no_growth_gives_no_ricc():
    rows = [
        (condition, role, arm, day, seeded * nuclei)
        for day, seeded in (("1", 1), ("2", 3))
        for arm, start in (("A", 1000), ("B", 4000))
        for condition, role, nuclei in (
            ("DMSO", "start", start),
            ("DMSO", "vehicle", 4000),
            ("drug", "", 1000),
        )
    ]
    table = grown(*rows)
    assert list(table.loc[("A", "DMSO"), ["ricc", "doublings"]]) == pytest.approx([1, 2])
    assert table.loc[("A", "drug"), "ricc"] == 0
    assert np.isnan(table.loc[("B", "drug"), "ricc"]) and "cytotoxic" in table["flags"]["B", "drug"]
