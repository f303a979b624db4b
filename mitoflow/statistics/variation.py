"""How much cultures differ beyond counting error, on the logit or log scale.

Three replicates say little about this variance, and an estimate of it is often far too small.
So it is kept as a posterior on a grid, which p-values and intervals are averaged over.
"""

from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.statistics.cultures import Cultures

# The log of the whole variance over that of counting. A flat prior on it gives Student's t.
LOG_DISPERSIONS = np.linspace(0, 1, 96) ** 2 * np.log(1e6)
FLAT_PRIOR = np.gradient(LOG_DISPERSIONS)
# The prior's mass on counting error alone, over the degrees of freedom: more gives power, and this
# much keeps false positives near 6% at worst, however much cultures really differ.
COUNTING_ALONE = 3.65
# Days differ at least as much as cultures do, so days that agree are evidence too. It gets this
# weight, since in full it doubles the false positives where days add nothing.
DAYS_WEIGHT = 0.15
WIDE_DEVIATION = 0.85  # one group's cultures seldom differ by more than this


@dataclass(frozen=True)
class Variation:
    """(G, K): for each group, variances that it may have, and their probabilities."""

    variances: Array
    probabilities: Array

    @classmethod
    def none(cls, groups: int) -> "Variation":
        probabilities = np.zeros((groups, len(LOG_DISPERSIONS)))
        probabilities[:, 0] = 1
        return cls(np.zeros_like(probabilities), probabilities)

    def p_values(self, effect: Array, counting: Array, leverage: Array) -> Array:
        """Two-sided, for effects (G,) on the link scale with these variances from counting."""
        from scipy.special import ndtr

        variances = counting[:, None] + leverage[:, None] * self.variances
        tails = ndtr(-np.abs(effect)[:, None] / np.sqrt(np.maximum(variances, 1e-300)))
        return np.minimum(1, 2 * np.sum(self.probabilities * tails, axis=1))


def within_groups(cultures: Cultures, rows: Array, groups: Array) -> Variation:
    """Each group by itself, days and all.

    The prior is flat in the deviation, and tapers: two cultures alone cannot bound it.
    """
    counts = np.bincount(groups)
    linked = cultures.linked[rows]
    counting = _variances(cultures, rows, (np.bincount(groups, linked) / counts)[groups])
    variances = np.outer(counts / np.bincount(groups, 1 / counting), np.expm1(LOG_DISPERSIONS))
    weights = 1 / (counting[:, None] + variances[groups])

    def summed(values: Array) -> Array:
        return np.add.reduceat(values, np.cumsum(counts) - counts)

    totals = summed(weights)
    residuals = linked[:, None] - (summed(weights * linked[:, None]) / totals)[groups]
    deviance = summed(weights * residuals**2 - np.log(weights)) + np.log(totals)
    prior = FLAT_PRIOR * np.exp(LOG_DISPERSIONS / 2) / (1 + variances / WIDE_DEVIATION**2) ** 2
    return Variation(variances * (counts > 1)[:, None], _posterior(deviance, prior))


def pooled(
    cultures: Cultures, rows: Array, groups: Array, replicates: Array | None
) -> tuple[Array, Array]:
    """Variances (K,) that the groups share, and their probabilities, by restricted likelihood.

    With `replicates`, what a replicate does to all its groups is taken out first.
    """
    blocked = replicates is not None
    if replicates is None:  # any column will do, as long as each culture has its own
        replicates = np.arange(len(rows)) - np.searchsorted(groups, groups)
    replicates = np.unique(replicates, return_inverse=True)[1]
    present, linked = np.zeros((2, groups.max() + 1, replicates.max() + 1))
    present[groups, replicates], linked[groups, replicates] = 1, cultures.linked[rows]

    # Weights from the counts themselves would favour the cultures that came out high.
    rough = np.ones_like(linked)
    rough[groups, replicates] = cultures.totals[rows]
    fitted = linked - _fit(linked, (present * rough)[None], blocked)[0][0]
    counting = np.ones_like(linked)
    counting[groups, replicates] = _variances(cultures, rows, fitted[groups, replicates])
    variances = np.expm1(LOG_DISPERSIONS) * len(rows) / np.sum(present / counting)
    whole = counting + variances[:, None, None]
    residuals, log_determinant = _fit(linked, present / whole, blocked)
    deviance = np.sum(present * (residuals**2 / whole + np.log(whole)), (1, 2)) + log_determinant

    degrees = len(rows) - len(linked)
    if blocked:
        from scipy.special import chdtr

        days = linked.shape[1] - 1
        with_days = _fit(linked, present / whole, blocked=False)[0]
        between = np.sum(present * (with_days**2 - residuals**2) / whole, (1, 2))
        between += 0.01 * np.exp(-LOG_DISPERSIONS)  # days may agree exactly
        deviance -= 2 * DAYS_WEIGHT * np.log(np.maximum(chdtr(days, between), 1e-300))
        degrees -= days
    prior = FLAT_PRIOR.copy()
    prior[0] += COUNTING_ALONE / max(degrees, 1.3)
    return variances, _posterior(deviance, prior)


def _fit(values: Array, weights: Array, blocked: bool) -> tuple[Array, Array]:
    """Least squares of (G, R) on rows, and columns if `blocked`, for each of (K, G, R) weights.

    Returns the residuals, and the log determinant of the normal equations. The rows are solved
    for first, so that time is linear in their number.
    """
    totals = weights.sum(2, keepdims=True)

    def centred(table: Array) -> Array:
        return table - np.sum(weights * table, 2, keepdims=True) / totals

    residuals, log_determinant = centred(values), np.log(totals).sum((1, 2))
    if not blocked:
        return residuals, log_determinant
    normal = weights.sum(1)[:, None] * np.eye(values.shape[1])
    normal = (normal - weights.mT @ (weights / totals))[:, 1:, 1:]
    effects = np.linalg.solve(normal, np.sum(weights * residuals, 1)[:, 1:, None])
    residuals -= centred(np.insert(effects, 0, 0, axis=1).mT)
    return residuals, log_determinant + np.linalg.slogdet(normal)[1]


def _variances(cultures: Cultures, rows: Array, fitted: Array) -> Array:
    counting = cultures.counting_variance(fitted, rows)
    return counting + cultures.extra[rows] * counting**2


def _posterior(deviance: Array, prior: Array) -> Array:
    weights = prior * np.exp((deviance.min(-1, keepdims=True) - deviance) / 2)
    return weights / weights.sum(-1, keepdims=True)
