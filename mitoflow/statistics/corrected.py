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
from mitoflow.statistics.inference import Estimate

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
    odds = ratio(fn, tp)
    negatives = total - value * total or np.nan
    return Corrected(
        Estimate(value, max(0, value - below), min(1, value + above)),
        Estimate(*(1 / (1 + missed) for missed in (odds.value, odds.high, odds.low))),
        Estimate(*(min(wrong, called) / negatives for wrong in (fp.value, fp.low, fp.high))),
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


def frequency_over_replicates(found: Corrected, automatic: Estimate) -> Estimate:
    """With the error of counting and the variation between replicates, which `automatic` holds."""
    audit, gain = found.frequency, _gain(found)
    below = math.hypot(audit.value - audit.low, gain * (automatic.value - automatic.low))
    above = math.hypot(audit.high - audit.value, gain * (automatic.high - automatic.value))
    return Estimate(audit.value, max(0, audit.value - below), min(1, audit.value + above))


def fold_over_replicates(
    treated: Corrected, control: Corrected, called: tuple[float, float], automatic: Estimate
) -> Estimate:
    """`called` has the model's two frequencies, and `automatic` their ratio with its interval."""
    audit = ratio(treated.frequency, control.frequency)
    if not 0 < audit.value < math.inf or not automatic.low > 0:
        return Estimate(audit.value if audit.value < math.inf else np.nan)
    # False positives damp the model's relative changes, and so its relative variation.
    gains = [
        max(1, _gain(side) * frequency / side.frequency.value)
        for side, frequency in zip((treated, control), called, strict=True)
    ]
    gain = math.hypot(*gains) / math.sqrt(2)
    with np.errstate(divide="ignore", over="ignore"):
        own = np.log(np.array([audit.low, audit.high]) / audit.value)
        others = gain * np.log(np.array([automatic.low, automatic.high]) / automatic.value)
        low, high = audit.value * np.exp(np.array([-1, 1]) * np.hypot(own, others))
    return Estimate(audit.value, float(low), float(high))
