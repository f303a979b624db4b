import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.proportion import proportion_confint

from mitoflow.statistics.inference import fit_contrasts, fraction, holm, rate
from mitoflow.statistics.survival import kaplan_meier


@given(st.integers(0, 500), st.integers(1, 5000))
def test_one_replicate_has_wilsons_interval(events, others):
    found = fraction(np.array([events]), np.array([events + others]))
    assert (found.low, found.high) == pytest.approx(
        proportion_confint(events, events + others, method="wilson"), abs=1e-12
    )


@given(st.integers(1, 5000))
def test_one_replicates_rate_has_the_exact_poisson_interval(events):
    found = rate(np.array([events]), np.array([2.0]))
    assert stats.poisson.sf(events - 1, 2 * found.low) == pytest.approx(0.025)
    assert stats.poisson.cdf(events, 2 * found.high) == pytest.approx(0.025)


def test_holms_correction_counts_only_the_tests_that_were_made():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03]))
    assert corrected == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_a_censored_duration_leaves_the_curve_level():
    times, lasting = kaplan_meier(np.array([1, 2, 3, 3]), np.array([True, False, True, False]))
    assert (times.tolist(), lasting.tolist()) == ([0, 1, 2, 3], [1, 0.75, 0.75, 0.375])


@given(st.integers(0, 1000))
def test_the_poisson_fit_is_the_glm(seed):
    random = np.random.default_rng(seed)
    replicates, groups = np.indices((3, 4)).reshape(2, -1)[:, :-1]
    totals = random.integers(50, 5000, 11)
    events = 1 + random.poisson(totals * 10 ** random.uniform(-3, -0.3, 11))
    design = np.hstack([np.eye(4)[groups, 1:], np.eye(3)[replicates]])
    ours = fit_contrasts(events, totals, replicates, groups)
    theirs = GLM(events, design, Poisson(), exposure=totals).fit(tol=1e-12)
    assert ours.effects == pytest.approx(theirs.params[:3], abs=1e-6)
    assert ours.covariance == pytest.approx(
        theirs.normalized_cov_params[:3, :3], rel=1e-4, abs=1e-9
    )
    assert ours.dispersion == pytest.approx(theirs.scale * theirs.pearson_chi2 / 5)
