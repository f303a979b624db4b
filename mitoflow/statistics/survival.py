"""How long something lasts, when some of it is still going on at the end."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.statistics.inference import Estimate, Z, t_975

HALF = 0.5
TIE = 1e-9


def kaplan_meier(durations: Array, ended: Array) -> tuple[Array, Array]:
    """From (N,) durations: times from 0 to the longest, and the fraction that lasts beyond each."""
    times, at_risk, ends = _life_table(durations, ended)
    return times, np.cumprod(1 - ends / at_risk.clip(1))


def _life_table(durations: Array, ended: Array) -> tuple[Array, Array, Array]:
    times = np.unique(np.append(0, durations))
    places = np.searchsorted(times, durations)
    at_risk = np.bincount(places, minlength=len(times))[::-1].cumsum()[::-1]
    return times, at_risk, np.bincount(places, ended.astype(float), len(times))


def median_duration(durations: Array, ended: Array) -> float:
    """NaN where more than half outlast the observation. A curve flat at a half gives its middle."""
    times, lasting = kaplan_meier(durations, ended)
    reached, passed = times[lasting <= HALF + TIE], times[lasting < HALF - TIE]
    return float(np.mean([reached[0], *passed[:1]])) if len(reached) else float("nan")


def median_limits(durations: Array, ended: Array) -> tuple[float, float]:
    """Brookmeyer and Crowley's 95% limits, on the log-log scale. An upper one may be NaN."""
    times, at_risk, ends = _life_table(durations, ended)
    lasting = kaplan_meier(durations, ended)[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        greenwood = np.cumsum(ends / (at_risk * (at_risk - ends)))
        power = np.exp(Z * np.sqrt(greenwood) / -np.log(lasting))
        lower, upper = lasting**power, lasting ** (1 / power)
    # Where none or all have ended the formula says nothing, and the exact binomial limits serve.
    exact = 0.025 ** (1 / at_risk.clip(1))
    lower = np.where(lasting == 1, exact, np.nan_to_num(lower))
    upper = np.where(lasting == 0, 1 - 0.025 ** (1 / max(1, ended.sum())), upper)
    low, high = times[lower <= HALF], times[upper < HALF]
    return float(low[0] if len(low) else times[-1]), float(high[0]) if len(high) else float("nan")


@dataclass(frozen=True)
class Durations:
    """Each array is (N,). A duration that has not `ended` is a lower bound."""

    times: Array
    ended: Array
    replicates: Array
    resolution: float  # the step in which the times were read

    def median(self) -> Estimate:
        """With a 95% interval that also holds any spread between replicates."""
        pooled = self._pooled()
        return _widened(pooled, [np.array(list(self._log_medians().values()))])

    def ratio_to(self, control: "Durations", paired: Collection[str] = ()) -> Estimate:
        """Of the medians. Where this one's is not reached, only the lower limit is known."""
        treated, usual = self._pooled(), control._pooled()
        if not usual.value > 0:
            return Estimate()
        if not treated.value > 0:
            return Estimate(low=treated.low / usual.high)
        ratio = treated.value / usual.value
        with np.errstate(divide="ignore"):
            below, above = (
                np.hypot(np.log(mine / treated.value), np.log(theirs / usual.value))
                for mine, theirs in np.array([(treated.low, usual.high), (treated.high, usual.low)])
            )
        mine, theirs = self._log_medians(), control._log_medians()
        samples = [np.array(list(medians.values())) for medians in (mine, theirs)]
        if len(shared := mine.keys() & theirs.keys() & set(paired)) > 1:
            samples = [np.array([mine[name] - theirs[name] for name in sorted(shared)])]
        high = ratio * np.exp(above) if np.isfinite(above) else np.nan
        return _widened(Estimate(ratio, ratio * np.exp(-below), high), samples)

    def _pooled(self) -> Estimate:
        if not len(self.times):
            return Estimate()
        median = median_duration(self.times, self.ended)
        low, high = median_limits(self.times, self.ended)
        half_step = self.resolution / 2
        low, high = np.fmin(low, max(median - half_step, 0)), np.maximum(high, median + half_step)
        return Estimate(median, float(low), float(high))

    def _log_medians(self) -> dict[str, float]:
        medians = {
            name: median_duration(self.times[rows], self.ended[rows])
            for name in np.unique(self.replicates).tolist()
            for rows in [self.replicates == name]
        }
        return {name: float(np.log(median)) for name, median in medians.items() if median > 0}


def _widened(pooled: Estimate, samples: list[Array]) -> Estimate:
    """By the variance of the replicates' logarithms that their few cells do not explain."""
    samples = [sample for sample in samples if len(sample) > 1]
    if not (samples and pooled.low > 0 and pooled.value > 0):
        return pooled
    below, above = np.log([pooled.value / pooled.low, pooled.high / pooled.value])
    # The shorter arm, since the steps of the curve stretch the other.
    explained = (np.nanmin([below, above]) / Z) ** 2
    excess = max(0, sum(sample.var(ddof=1) / len(sample) for sample in samples) - explained)
    more = t_975(sum(len(sample) - 1 for sample in samples)) * np.sqrt(excess)
    low, high = pooled.value * np.exp([-np.hypot(below, more), np.hypot(above, more)])
    return Estimate(pooled.value, float(low), float(high))
