"""The intensity above which an object is positive for a stain, from the controls' intensities.

Intensities are compared on the scale asinh(value / noise), as in cytometry: linear around the
background, which may leave a value below zero, and logarithmic above it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.levels import MAD_TO_SIGMA

Rule = Literal["valley", "tail", "background", "loss", "nuclei", "given"]
FEWEST_VALUES = 8
WINDOW, STEP = 0.25, 0.02  # half the width in which values are counted, and between windows
SMALLEST_POPULATION = 0.05  # of the values; fewer dim ones are strays
BEYOND_CHANCE = 2.5
FEWEST_POSITIVE = 3
INTO_THE_GAP = 0.35  # a wide gap is cut this far above the negatives, to see a modest rise too
FEWEST_TO_FIT, MOST_TO_FIT = 20, 2000
LEAST_APART, SEPARATION = 1.1, 3.0  # of two populations: threefold, and in their deviations
DEVIATIONS = 3.0
LEAST_RISE = 1.25  # times the median of one population, however narrow it is
FAR = 1.0  # a tail that ends so far beyond the unstained objects has stained ones in it
FAINTEST = 0.5  # of the noise
STAINED = 3.0  # times the noise; a population whose median is brighter is not the background
CHANGED = 0.2  # of a treated group


@dataclass(frozen=True)
class Gate:
    threshold: float
    rule: Rule


def find_gate(
    controls: Array, treated: Sequence[Array], noise: float, into_gap: float = INTO_THE_GAP
) -> Gate | None:
    """Between the controls' two populations, or else above their one.

    Where treatment only takes the stain away, that one population is positive, and the threshold
    goes below it. None if there are too few values. `noise` is the deviation of a pixel.
    """
    if len(controls) < FEWEST_VALUES:
        return None
    scaled = np.arcsinh(controls / noise)
    middle, valley = float(np.median(scaled)), _valley(scaled, into_gap) or _overlap(scaled)
    rule: Rule = "tail" if valley is None else "valley"
    cut = _tail(scaled) if valley is None else valley
    if valley is None and (edge := _edge_of_background(scaled)) < cut - FAR:
        cut, rule = edge, "background"
    groups = [np.arcsinh(group / noise) for group in treated if len(group) >= FEWEST_VALUES]
    if middle < cut and groups and all(np.mean(group > cut) < CHANGED for group in groups):
        below = _valley(np.concatenate([scaled, min(groups, key=np.mean)]), np.inf)
        if below is not None and below < np.quantile(scaled, SMALLEST_POPULATION):
            cut, rule = below, "loss"
    return Gate(float(f"{noise * np.sinh(cut):.3g}"), rule)


def gate_without_control(
    values: Array, noise: float, into_gap: float = INTO_THE_GAP
) -> Gate | None:
    """None also for one stained population, which may as well be all positive as all negative."""
    gate = find_gate(values, [], noise, into_gap)
    return None if gate and gate.rule == "tail" and np.median(values) > STAINED * noise else gate


def _tail(scaled: Array) -> float:
    middle = np.median(scaled)
    least = np.arcsinh(max(FAINTEST, LEAST_RISE * np.sinh(middle)))
    return float(max(middle + DEVIATIONS * _deviation(scaled), least))


def _edge_of_background(scaled: Array) -> float:
    """Only unstained objects fall below zero, and they stray as far above it."""
    below = np.sinh(scaled[scaled < 0])
    if len(below) < max(2, SMALLEST_POPULATION * len(scaled)):
        return np.inf
    return float(np.arcsinh(max(FAINTEST, DEVIATIONS * np.sqrt(np.mean(below**2)))))


def _valley(scaled: Array, into_gap: float) -> float | None:
    """The dip above the dimmest population, if another lies beyond it."""
    scaled = np.sort(scaled)
    if scaled[-1] - scaled[0] < 2 * WINDOW:
        return None
    places = np.arange(scaled[0], scaled[-1], STEP)
    counts = np.searchsorted(scaled, places + WINDOW) - np.searchsorted(scaled, places - WINDOW)
    below = np.searchsorted(scaled, places)
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    depths = (peaks - counts) / np.sqrt(peaks + counts)  # in deviations of counting
    population = max(2, SMALLEST_POPULATION * len(scaled))
    dips = (counts <= peaks / 2) & ((depths > BEYOND_CHANCE) | (counts == 0))
    dips &= (below >= population) & (len(scaled) - below >= FEWEST_POSITIVE)
    candidates = np.flatnonzero(dips & (places >= np.arcsinh(FAINTEST)))
    if not candidates.size:
        return None
    for dip in np.split(candidates, np.flatnonzero(np.diff(below[candidates]) >= population) + 1):
        floor = places[dip[depths[dip] >= 0.9 * depths[dip].max()]]
        cut = min(floor.mean(), floor[0] + into_gap)
        dim, bright = scaled[scaled <= cut], scaled[scaled > cut]
        apart = np.median(bright) - np.median(dim) > 2.5 * (_deviation(dim) + _deviation(bright))
        if apart or depths[dip].max() > BEYOND_CHANCE:
            return float(cut)
    return None


def _overlap(scaled: Array) -> float | None:
    """Where two normal populations cross, if they are distinct though no dip between them is."""
    low, high = np.quantile(scaled, [SMALLEST_POPULATION, 1 - SMALLEST_POPULATION])
    if len(scaled) < FEWEST_TO_FIT or high - low < LEAST_APART:
        return None
    from sklearn.mixture import GaussianMixture

    values = np.sort(scaled)[:: -(-len(scaled) // MOST_TO_FIT), None]
    single, double = (
        GaussianMixture(count, covariance_type="spherical", reg_covar=0.01, random_state=0).fit(
            values
        )
        for count in (1, 2)
    )
    dim, bright = np.argsort(double.means_[:, 0])
    start, end = double.means_[[dim, bright], 0]
    distinct = end - start > max(LEAST_APART, SEPARATION * np.sqrt(double.covariances_.mean()))
    likelier = double.aic(values) < single.aic(values)
    if not (distinct and likelier and double.weights_.min() >= SMALLEST_POPULATION):
        return None
    places = np.arange(start, end, STEP)
    cut = places[np.argmax(double.predict(places[:, None]) == bright)]
    return float(cut) if cut >= np.arcsinh(FAINTEST) else None


def _deviation(values: Array) -> float:
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))
