import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from mitoflow.statistics.cultures import Cultures
from mitoflow.statistics.inference import fold_tests, fraction, holm, rate
from mitoflow.statistics.survival import kaplan_meier
from mitoflow.statistics.variation import Variation


@given(st.integers(0, 500), st.integers(1, 5000))
def test_one_replicate_has_wilsons_interval(events, others):
    found = fraction(np.array([events]), np.array([events + others]))
    assert (found.low, found.high) == pytest.approx(
        proportion_confint(events, events + others, method="wilson"), abs=1e-12
    )


@given(st.integers(1, 5000))
def test_one_replicates_rate_has_nearly_the_exact_poisson_interval(events):
    found = rate(np.array([events]), np.array([2.0]))
    assert 0.012 < stats.poisson.sf(events - 1, 2 * found.low) < 0.0255
    assert stats.poisson.cdf(events, 2 * found.high) == pytest.approx(0.025, abs=0.0005)


def test_holms_correction_counts_only_the_tests_that_were_made():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert corrected == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_a_censored_duration_leaves_the_curve_level():
    times, lasting = kaplan_meier(np.array([1, 2, 3, 3]), np.array([True, False, True, False]))
    assert (times.tolist(), lasting.tolist()) == ([0, 1, 2, 3], [1, 0.75, 0.75, 0.375])


def one_count(events, total):
    cultures = Cultures(
        np.array([1.0 * events]), np.array([total]), np.zeros(1), np.zeros((1, 0)), True
    )
    return cultures.means(np.zeros(1, int), np.zeros(1, int))


@given(st.integers(5, 280), st.integers(5, 480))
def test_with_counting_error_alone_the_tests_are_pearsons_and_koopmans(treated, control):
    low, high, p_value = fold_tests(
        one_count(treated, 300), one_count(control, 500), Variation.none(1)
    )
    table = [[treated, 300 - treated], [control, 500 - control]]
    assert p_value.item() == pytest.approx(stats.chi2_contingency(table, False).pvalue, rel=1e-6)
    theirs = confint_proportions_2indep(
        treated, 300, control, 500, "score", "ratio", correction=False
    )
    assert (low.item(), high.item()) == pytest.approx(theirs, rel=1e-4)


@pytest.mark.parametrize("events", [[20, 30], [600, 840], [0, 9]])
def test_two_cultures_have_an_interval_of_use(events):
    found = fraction(np.array(events), np.array([2000, 2000]))
    assert found.low <= np.mean(events) / 2000 < found.high < min(0.65, 20 * found.value)
