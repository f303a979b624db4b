"""Intervals and tests for counts, with the replicate as the unit.

Three replicates can agree by luck more closely than counting allows. So every interval is the
wider, and every p-value the larger, of the one from the replicates and the one from counting alone.

SciPy and statsmodels are imported where they are first needed: they take longer than a field does.
"""

import warnings
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mitoflow.imaging import Array
from mitoflow.startup import importing

Z = NormalDist().inv_cdf(0.975)
MOST_ITERATIONS = 100
SWEEPS = 50  # of matching the margins


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def t_975(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def fraction(events: Array, totals: Array) -> Estimate:
    """The mean of the replicates' fractions, with its 95% interval."""
    if not len(totals):
        return Estimate()
    mean = float(np.mean(events / totals))
    size = len(totals) ** 2 / float(np.sum(1 / totals))  # a mean is as precise as this count
    # Wilson's interval. Every run needs it, and importing statsmodels' adds half to a short one.
    centre = (mean + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * np.sqrt(mean * (1 - mean) / size + (Z / (2 * size)) ** 2) / (1 + Z**2 / size)
    low, high = float(np.clip(centre - half, 0, mean)), float(np.clip(centre + half, mean, 1))
    if len(totals) > 1 and 0 < mean < 1:
        # On the logit scale, one replicate with no events would stretch the interval tenfold.
        angles = np.arcsin(np.sqrt(events / totals))
        half = t_975(len(totals) - 1) * angles.std(ddof=1) / np.sqrt(len(totals))
        ends = (
            np.sin(np.clip(np.arcsin(np.sqrt(mean)) + np.array([-half, half]), 0, np.pi / 2)) ** 2
        )
        low, high = min(low, ends[0]), max(high, ends[1])
    return Estimate(mean, low, high)


def rate(events: Array, exposures: Array) -> Estimate:
    """The mean of the replicates' rates, with its 95% interval."""
    from scipy.special import gammaincinv

    if not len(exposures):
        return Estimate()
    mean = float(np.mean(events / exposures))
    size = len(exposures) ** 2 / float(np.sum(1 / exposures))
    low = gammaincinv(mean * size, 0.025) / size if mean else 0.0  # Garwood's interval
    high = gammaincinv(mean * size + 1, 0.975) / size
    if len(exposures) > 1:
        roots = np.sqrt(events / exposures)
        half = t_975(len(roots) - 1) * roots.std(ddof=1) / np.sqrt(len(roots))
        low, high = min(low, max(0, mean**0.5 - half) ** 2), max(high, (mean**0.5 + half) ** 2)
    return Estimate(mean, float(low), float(high))


@dataclass(frozen=True)
class Contrasts:
    """A quasi-Poisson fit of log rate = replicate + group. Group 0 is the control."""

    effects: Array  # log fold change of groups 1, 2, …
    covariance: Array  # from counting alone
    dispersion: float
    degrees: int

    def fold_change(self, group: int) -> Estimate:
        return self._test(self.effects[group - 1], self.covariance[group - 1, group - 1])

    def trend(self, groups: list[int]) -> Estimate:
        """The fold change for each step up through the control and `groups`, in that order."""
        rows = np.array(groups) - 1
        steps = np.arange(1, len(groups) + 1)
        weighted = np.linalg.solve(self.covariance[np.ix_(rows, rows)], steps)
        precision = float(weighted @ steps)
        return self._test(float(weighted @ self.effects[rows] / precision), 1 / precision)

    def _test(self, effect: float, variance: float) -> Estimate:
        from scipy.special import ndtr, stdtr

        if self.degrees < 1:
            return Estimate(np.exp(effect))
        counting = np.sqrt(variance)
        observed = counting * np.sqrt(max(self.dispersion, 1e-12))
        half = max(Z * counting, t_975(self.degrees) * observed)
        tail = max(ndtr(-abs(effect) / counting), stdtr(self.degrees, -abs(effect) / observed))
        return Estimate(np.exp(effect), np.exp(effect - half), np.exp(effect + half), 2 * tail)


def fit_contrasts(events: Array, totals: Array, replicates: Array, groups: Array) -> Contrasts:
    """One row for each group in each replicate. Every replicate must hold the control."""
    with importing():
        from statsmodels.discrete.discrete_model import Poisson

    block = np.unique(replicates, return_inverse=True)[1]
    blocks = block[:, None] == np.arange(block.max() + 1)
    members = groups[:, None] == np.arange(groups.max() + 1)
    # With no event at all a log rate is infinite; half an event, shared out, keeps it finite.
    counts = events.astype(float)
    for rows in np.hstack([members, blocks]).T:
        if not events[rows].any():
            counts[rows] += 0.5 * totals[rows] / totals[rows].sum()
    design = np.hstack([members[:, 1:], blocks]).astype(float)
    degrees = len(counts) - design.shape[1]

    # Newton's method needs a close start. `GLM` does not, but takes an SVD at every step.
    levels = np.ones(members.shape[1])
    for _ in range(SWEEPS):
        scales = np.bincount(block, counts) / np.bincount(block, totals * levels[groups])
        levels = np.bincount(groups, counts) / np.bincount(groups, totals * scales[block])
    start = np.log(np.append(levels[1:] / levels[0], scales * levels[0]))
    model = Poisson(counts, design, exposure=totals, hasconst=True, check_rank=False)
    with warnings.catch_warnings(action="ignore"):  # of a perfect fit, or a ratio without bound
        fit = model.fit(start, "newton", MOST_ITERATIONS, disp=False)
    expected, compared = fit.predict(), slice(members.shape[1] - 1)
    dispersion = np.sum((counts - expected) ** 2 / expected) / max(1, degrees)
    return Contrasts(
        fit.params[compared], fit.normalized_cov_params[compared, compared], dispersion, degrees
    )


def holm(p_values: Array) -> Array:
    """Corrected for the number of tests; missing values stay missing."""
    corrected = np.array(p_values, float)
    if (tested := np.isfinite(corrected)).sum() > 1:
        from statsmodels.stats.multitest import multipletests

        corrected[tested] = multipletests(corrected[tested], method="holm")[1]
    return corrected
