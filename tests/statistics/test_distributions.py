"""Against the libraries that the plain install does without."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.multitest import multipletests

from mitoflow.statistics.distributions import gamma_quantile, t_975, t_tail
from mitoflow.statistics.inference import fit_contrasts, holm


@given(st.integers(1, 20_000), st.floats(0, 1e7) | st.floats(0, 10))
def test_students_t(degrees, t):
    assert t_tail(degrees, t) == pytest.approx(stats.t.sf(t, degrees), rel=1e-5, abs=1e-300)
    assert t_975(degrees) == pytest.approx(stats.t.ppf(0.975, degrees))


@given(st.floats(-1.5, 7), st.sampled_from([0.025, 0.975]))
def test_the_gamma_quantile(power, share):
    assert gamma_quantile(10**power, share) == pytest.approx(
        stats.gamma.ppf(share, 10**power), 1e-5
    )


@settings(max_examples=8)  # statsmodels collects garbage at every call
@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holms_correction(p_values):
    assert holm(np.array(p_values)) == pytest.approx(multipletests(p_values, method="holm")[1])


@given(st.integers(0, 1000))
def test_the_poisson_fit(seed):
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
