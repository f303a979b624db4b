"""Frequencies from a model's calls, corrected by a person's answers on a probability sample.

The estimate is the model's count, plus each error that was found, divided by the probability of
drawing it. It is unbiased whatever the model does. Errors are few and unequally weighted, so their
sums get gamma limits (Fay and Feuer, Stat. Med. 16:791, 1997), which are then combined by
recovering a variance from each limit (Zou and Donner, Stat. Med. 27:1693, 2008).
"""

import math
from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.statistics.inference import Estimate, Z

# An upper limit allows for half an error more than was found, as Jeffreys' interval does.
UNSEEN_ERRORS = 0.5
# Before any answer, errors that leave no trace are taken to be at most about as many as the
# objects of the class (97.5%). Without this, a rare class could never be bounded usefully.
PRIOR_SCALE = 0.4
RAREST = 0.005  # the frequency that stands in for a lower one in that bound
LEAST_SENSITIVITY = 0.2


@dataclass(frozen=True)
class Population:
    """What the model called in each of (S,) strata, such as replicates."""

    events: Array
    totals: Array
    # The lowest probability of being drawn, among those not called events and among those called.
    least_negative: Array
    least_positive: Array


@dataclass(frozen=True)
class Answers:
    """(N,) each. The last four say whether the object is an event, and in the denominator."""

    stratum: Array
    probability: Array
    called_event: Array
    called_total: Array
    event: Array
    total: Array


@dataclass(frozen=True)
class Corrected:
    """Its intervals hold the audit's sampling error alone."""

    frequency: Estimate
    sensitivity: Estimate
    false_positive_rate: Estimate
    size: float  # the count of objects that a frequency is as precise as


def corrected(population: Population, answers: Answers, pooled: bool = False) -> Corrected:
    """Strata count equally, as replicates do, unless they are `pooled`."""
    totals = population.totals
    shares = np.ones(len(totals)) if pooled else (totals > 0) / np.maximum(totals, 1)
    shares = shares / (shares @ totals)
    share, probability = shares[answers.stratum], answers.probability
    called = float(shares @ population.events)
    gained, scored = (
        share * (answer.astype(float) - call)
        for answer, call in (
            (answers.event, answers.called_event),
            (answers.total, answers.called_total),
        )
    )
    total = max(1 + float(np.sum(scored / probability)), 1e-9)
    value = float(np.clip((called + np.sum(gained / probability)) / total, 0, 1))

    def unseen(least: Array, prior: float) -> float:
        weight = float(np.max(shares * (1 / least - 1)))
        return weight * prior / (weight + prior) if weight else 0

    prior = PRIOR_SCALE * max(called, value, RAREST)
    miss, false = unseen(population.least_negative, prior), unseen(population.least_positive, prior)
    errors = gained - value * scored
    up, down = _sum(errors.clip(0), probability, miss), _sum((-errors).clip(0), probability, false)
    below = math.hypot(up.value - up.low, down.high - down.value) / total
    above = math.hypot(up.high - up.value, down.value - down.low) / total

    fn, fp = _sum(gained.clip(0), probability, miss), _sum((-gained).clip(0), probability, false)
    tp = Estimate(*(max(0, called - wrong) for wrong in (fp.value, fp.high, fp.low)))
    odds = ratio(fn, tp) if answers.event.any() else Estimate()
    seen = min(value, float(share @ answers.event) / total)
    negatives = total - value * total or np.nan
    return Corrected(
        Estimate(value, max(seen, value - below), min(1, value + above)),
        Estimate(*(1 / (1 + missed) for missed in (odds.value, odds.high, odds.low))),
        Estimate(*(min(wrong, called) / negatives for wrong in (fp.value, fp.low, fp.high))),
        1 / float(shares**2 @ totals),
    )


def _sum(values: Array, probability: Array, unseen: float) -> Estimate:
    """Of values from 0, over the population. `unseen` is what one more would add."""
    from scipy.special import gammaincinv

    def quantile(mean: float, variance: float, level: float) -> float:
        return float(gammaincinv(mean**2 / variance, level) * variance / mean) if mean > 0 else 0

    seen, beyond = float(values.sum()), values * (1 / probability - 1)
    mean, variance = float(beyond.sum()), float(beyond @ (values / probability))
    low = quantile(mean, variance, 0.025)
    high = quantile(mean + UNSEEN_ERRORS * unseen, variance + UNSEEN_ERRORS * unseen**2, 0.975)
    return Estimate(seen + mean, seen + low, seen + max(high, mean))


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """Of two independent estimates from 0 (Donner and Zou, Stat. Methods Med. Res. 21:347)."""

    def lowest(over: Estimate, under: Estimate) -> float:
        product, spread = over.value * under.value, over.low * (2 * over.value - over.low)
        root = math.sqrt(max(0, product**2 - spread * under.high * (2 * under.value - under.high)))
        return spread / (product + root) if product + root else math.inf if spread else 0

    inverse = lowest(bottom, top)
    value = top.value / bottom.value if bottom.value else math.inf if top.value else math.nan
    return Estimate(value, lowest(top, bottom), 1 / inverse if inverse else math.inf)


def _gain(found: Corrected) -> float:
    """By how much the truth moves when the model's frequency does."""
    sensitivity = found.sensitivity.value
    return 1 / max(sensitivity, LEAST_SENSITIVITY) if sensitivity == sensitivity else 1


def counting_error(frequency: float, size: float) -> Array:
    """How far Wilson's limits lie below and above a frequency, (2,)."""
    shift = Z**2 / size * (0.5 - frequency)
    half = Z * math.sqrt(frequency * (1 - frequency) / size + (Z / (2 * size)) ** 2)
    return np.array([half - shift, half + shift]) / (1 + Z**2 / size)


def _distances(estimate: Estimate) -> Array:
    return np.array([estimate.value - estimate.low, estimate.high - estimate.value])


def frequency_over_replicates(found: Corrected, automatic: Estimate) -> Estimate:
    """With counting error, and the variation between replicates that `automatic` has beyond it."""
    value = found.frequency.value
    between = (_distances(automatic) ** 2 - counting_error(automatic.value, found.size) ** 2).clip(
        0
    )
    squares = _distances(found.frequency) ** 2 + counting_error(value, found.size) ** 2
    below, above = np.sqrt(squares + _gain(found) ** 2 * between).tolist()
    return Estimate(value, max(0, value - below), min(1, value + above))


def fold_over_replicates(
    treated: Corrected, control: Corrected, called: tuple[float, float], automatic: Estimate
) -> Estimate:
    """`called` has the model's two frequencies, and `automatic` their ratio with its interval."""
    sides = (treated, control)
    counted = ratio(*(frequency_over_replicates(side, Estimate(0, 0, 0)) for side in sides))
    if not 0 < counted.value < math.inf or not automatic.low > 0:
        return Estimate(counted.value if counted.value < math.inf else np.nan)
    # False positives damp the model's relative changes, and so its relative variation.
    gains = [
        max(1, _gain(side) * frequency / side.frequency.value)
        for side, frequency in zip(sides, called, strict=True)
    ]
    counting = sum((1 / rate - 1) / side.size for side, rate in zip(sides, called, strict=True))
    with np.errstate(divide="ignore", over="ignore"):
        within, whole = (
            np.log(np.array([fold.low, fold.high]) / fold.value) ** 2
            for fold in (counted, automatic)
        )
        between = np.mean(np.square(gains)) * (whole - Z**2 * counting).clip(0)
        low, high = counted.value * np.exp(np.array([-1, 1]) * np.sqrt(within + between))
    return Estimate(counted.value, float(low), float(high))
