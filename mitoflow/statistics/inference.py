"""Intervals and tests for frequencies and rates, with the replicate as the unit.

SciPy is imported where it is first needed: it takes longer than a field does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mitoflow.imaging import Array
from mitoflow.statistics.cultures import Cultures, Means
from mitoflow.statistics.variation import Variation, within_groups

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
FARTHEST = 40.0  # on a log scale; a limit beyond it is as good as none
HALVINGS = 26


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
    """The mean of the replicates' frequencies, with its 95% interval."""
    return _of_one_group(events, totals, binomial=True)


def rate(events: Array, exposures: Array) -> Estimate:
    """The mean of the replicates' rates, with its 95% interval."""
    return _of_one_group(events, exposures, binomial=False)


def _of_one_group(events: Array, totals: Array, binomial: bool) -> Estimate:
    if not (count := len(totals)):
        return Estimate()
    cultures = Cultures(1.0 * events, 1.0 * totals, np.zeros(count), np.zeros((count, 0)), binomial)
    rows, groups = np.arange(count), np.zeros(count, int)
    means = cultures.means(rows, groups)
    low, high = level_limits(means, within_groups(cultures, rows, groups))
    return Estimate(means.value.item(), low.item(), high.item())


def level_limits(means: Means, variation: Variation) -> tuple[Array, Array]:
    """95% limits of each mean: those of counting, widened by the variation between cultures."""
    value, top = means.value, 1 if means.binomial else None

    def link(level: Array) -> Array:
        level = level.clip(1e-15, top and 1 - 1e-15)
        return np.log(level / (1 - level) if top else level)

    def limit(counted: Array, side: int) -> Array:
        end = (value + side * np.sqrt((counted - value) ** 2 + Z**2 * means.extra)).clip(0, top)
        varies = variation.variances.any(1) & (means.variance_of_one(value) > 0)
        if varies.any():
            counting = ((link(end) - link(value)) / Z) ** 2
            step = _reach(lambda far: variation.p_values(far, counting, means.leverage), len(value))
            odds = np.exp(link(value) + side * step)
            end = np.where(varies, odds / (1 + odds) if top else odds, end)
        shared = Z**2 * np.sum(means.shifts**2, axis=1)
        return (value + side * np.sqrt((end - value) ** 2 + shared)).clip(0, top).round(14)

    low, high = _wilson(value, means.size) if means.binomial else _byar(value, means.size)
    return np.minimum(limit(low, -1), value), np.maximum(limit(high, 1), value)


def _wilson(value: Array, size: Array) -> tuple[Array, Array]:
    # Every run needs it, and importing a library's would add half to a short one.
    centre = (value + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * np.sqrt(value * (1 - value) / size + (Z / (2 * size)) ** 2) / (1 + Z**2 / size)
    return centre - half, centre + half


def _byar(value: Array, size: Array) -> tuple[Array, Array]:
    """Close to the exact Poisson interval, which would need SciPy for every run."""

    def limit(events: Array, side: int) -> Array:
        events = np.maximum(events, 1e-9)
        return np.maximum(0, events * (1 - 1 / (9 * events) + side * Z / (3 * events**0.5)) ** 3)

    return limit(value * size, -1) / size, limit(value * size + 1, 1) / size


def fold_tests(treated: Means, control: Means, variation: Variation) -> tuple[Array, Array, Array]:
    """For the ratio of each pair of means: its 95% limits, and the p-value of a ratio of 1.

    This is Koopman's score test, with the variation between cultures added on the link scale.
    The limits are the ratios that it just rejects, so they agree with the p-value.
    """
    observed = treated.link(treated.value) - control.link(control.value)
    relative = [
        means.shifts / np.maximum(means.value, 0.5 / means.size)[:, None]
        for means in (treated, control)
    ]
    shared = np.sum((relative[0] - relative[1]) ** 2, axis=1)

    def p_values(fold: Array) -> Array:
        base = _likeliest_control(treated, control, fold)
        variance = treated.variance_of_one(fold * base) / treated.size + treated.extra
        variance += fold**2 * (control.variance_of_one(base) / control.size + control.extra)
        variance += shared * (fold * base) ** 2
        score = np.maximum((treated.value - fold * control.value) ** 2, 1e-300)
        score /= np.maximum(variance, 1e-150)
        effect = np.abs(observed - treated.link(fold * base) + control.link(base)) + 1e-9
        return variation.p_values(effect, effect**2 / score, treated.leverage + control.leverage)

    # With no event on one side, the search starts where that side's would be next to none.
    start = np.maximum(treated.value, 1e-3 / treated.size)
    start /= np.maximum(control.value, 1e-3 / control.size)
    down = _reach(lambda step: p_values(start * np.exp(-step)), len(start))
    up = _reach(lambda step: p_values(start * np.exp(step)), len(start))
    low = np.where((treated.value > 0) & (down < 0.99 * FARTHEST), start * np.exp(-down), 0)
    low[(treated.value == 0) & (control.value == 0)] = np.nan
    high = np.where((control.value > 0) & (up < 0.99 * FARTHEST), start * np.exp(up), np.nan)
    return low, high, p_values(np.ones(len(start)))


def _likeliest_control(treated: Means, control: Means, fold: Array) -> Array:
    """The control's level, if the treated group's is `fold` times as high."""
    events = treated.value * treated.size + control.value * control.size
    if not treated.binomial:
        return events / (fold * treated.size + control.size)
    linear = fold * (treated.size + control.value * control.size)
    linear += control.size + treated.value * treated.size
    root = np.sqrt(np.maximum(0, linear**2 - 4 * fold * (treated.size + control.size) * events))
    return np.minimum(2 * events / (linear + root), np.minimum(1, 1 / fold))


def _reach(p_values: Callable[[Array], Array], count: int) -> Array:
    """The step at which each p-value has fallen to 5%."""
    near, far = np.zeros(count), np.full(count, FARTHEST)
    for _ in range(HALVINGS):
        middle = (near + far) / 2
        rejected = p_values(middle) < ALPHA
        near, far = np.where(rejected, near, middle), np.where(rejected, middle, far)
    return far


def trend(means: Means, rows: list[int], variation: Variation) -> Estimate:
    """The fold change for each step up through `rows`, of which the first is the control.

    `variation` has one row.
    """
    value, size, leverage = means.value[rows], means.size[rows], means.leverage[rows]
    level = (value * size + 0.5) / (size + means.binomial)
    slope = means.variance_of_one(level)
    counting = 1 / (slope * size) + means.extra[rows] / slope**2
    middle = np.searchsorted(np.cumsum(variation.probabilities[0]), 0.5)
    weights = 1 / (counting + leverage * variation.variances[0, middle])
    steps = np.arange(len(rows)) - np.average(np.arange(len(rows)), weights=weights)
    contrast = weights * steps / np.sum(weights * steps**2)
    effect = contrast @ np.log(level / (1 - level) if means.binomial else level)
    parts = np.array([[effect], [contrast**2 @ counting], [contrast**2 @ leverage]])
    return Estimate(np.exp(contrast @ np.log(level)), p_value=variation.p_values(*parts).item())


def holm(p_values: Array) -> Array:
    """Corrected for the number of tests; missing values stay missing."""
    corrected = np.array(p_values, float)
    order = np.argsort(corrected)[: np.isfinite(corrected).sum()]
    scaled = corrected[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return corrected
