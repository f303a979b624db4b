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

Rule = Literal["valley", "tail", "loss", "nuclei", "given"]
FEWEST_VALUES = 8
WINDOW, STEP = 0.25, 0.02  # half the width in which values are counted, and between windows
SMALLEST_POPULATION = 0.05  # of the values; fewer dim ones are strays
BEYOND_CHANCE = 2.5
FEWEST_POSITIVE = 3
INTO_THE_GAP = 0.35  # a wide gap is cut this far above the negatives, to see a modest rise too
DEVIATIONS = 3.0
LEAST_RISE = 1.25  # times the median of one population, however narrow it is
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
    middle, valley = float(np.median(scaled)), _valley(scaled, into_gap)
    rule: Rule = "tail" if valley is None else "valley"
    cut = _tail(scaled) if valley is None else valley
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


def _deviation(values: Array) -> float:
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))
