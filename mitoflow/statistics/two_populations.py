"""Two normal populations fitted to values that show no dip between them."""

from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array

FEWEST_VALUES, MOST_VALUES, ITERATIONS = 20, 2000, 12
# A fit from one start tends to halve the larger population, and to overlook the smaller.
STARTS = (0.06, 0.12, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92)
# Each deviation is drawn towards this one, so that a few close values make no population.
USUAL_DEVIATION, PRIOR_VALUES = 0.3, 2.0
SMALLEST = 0.05  # of the values
LEAST_APART = 1.0  # on the values' scale
# In their deviations. One population often has a long bright tail, and seldom a dim one.
SEPARATION, SEPARATION_OF_TAIL = 2.4, 3.0


@dataclass(frozen=True)
class Split:
    cut: float
    evidence: float  # the log of how much likelier the values are than under one population


def best_split(values: Array) -> Split | None:
    """Of (N,) values on a logarithmic scale. None if no two distinct populations fit them."""
    if len(values) < FEWEST_VALUES or np.ptp(values) < LEAST_APART:
        return None
    values = np.sort(values)[:: -(-len(values) // MOST_VALUES)]
    below = np.arange(len(values)) < np.ceil(np.array(STARTS) * len(values))[:, None]
    members = np.stack([below, ~below], 1).astype(float)  # (starts, 2, N)
    for _ in range(ITERATIONS):
        counts = members.sum(2, keepdims=True) + 1e-9
        means = (members * values).sum(2, keepdims=True) / counts
        squares = (members * (values - means) ** 2).sum(2, keepdims=True)
        variances = (squares + PRIOR_VALUES * USUAL_DEVIATION**2) / (counts + PRIOR_VALUES)
        densities = counts / len(values) * _normal(values, means, variances) + 1e-300
        members = densities / densities.sum(1, keepdims=True)
    separation = np.where(counts[:, 1, 0] > counts[:, 0, 0], SEPARATION, SEPARATION_OF_TAIL)
    least = np.maximum(LEAST_APART, separation * np.sqrt(variances.mean((1, 2))))
    distinct = means[:, 1, 0] - means[:, 0, 0] > least
    distinct &= counts.min((1, 2)) >= SMALLEST * len(values)
    if not distinct.any():
        return None
    single = np.log(_normal(values, values.mean(), values.var()) + 1e-300).sum()
    evidence = np.where(distinct, np.log(densities.sum(1)).sum(1) - single, -np.inf)
    best = evidence.argmax()
    places = np.linspace(means[best, 0, 0], means[best, 1, 0], 100)
    dim, bright = counts[best] * _normal(places, means[best], variances[best])
    return Split(float(places[np.argmax(bright > dim)]), float(evidence[best]))


def _normal(values: Array, mean: Array | float, variance: Array | float) -> Array:
    return np.exp(-((values - mean) ** 2) / (2 * variance)) / np.sqrt(variance)
