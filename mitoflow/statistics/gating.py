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
from mitoflow.statistics.two_populations import Split, best_split

Rule = Literal["valley", "tail", "background", "loss", "nuclei", "given"]
FEWEST_VALUES = 8
WINDOW, STEP = 0.25, 0.02  # half the width in which values are counted, and between windows
SMALLEST_POPULATION = 0.05  # of the values; fewer dim ones are strays
BEYOND_CHANCE = 2.5
FEWEST_POSITIVE = 3
INTO_THE_GAP = 0.35  # a wide gap is cut this far above the negatives, to see a modest rise too
PLAUSIBLE, CERTAIN = 1.5, 4.5  # the evidence for two populations that overlap
ENOUGH_TO_TELL = 100  # values; two populations would be certain among so many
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
    goes below it. None if there are too few values to tell one population from two. `noise` is
    the deviation of a pixel.
    """
    if len(controls) < FEWEST_VALUES:
        return None
    scaled = np.arcsinh(controls / noise)
    groups = [np.arcsinh(group / noise) for group in treated if len(group) >= FEWEST_VALUES]
    if not (found := _cut(scaled, groups, into_gap)):
        return None
    middle, (cut, rule) = np.median(scaled), found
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


def _cut(controls: Array, treated: Sequence[Array], into_gap: float) -> tuple[float, Rule] | None:
    if (valley := _valley(controls, into_gap)) is not None:
        return valley, "valley"
    split, tail = _overlap(controls), _tail(controls)
    if split and split.evidence > CERTAIN:
        return split.cut, "valley"
    if (edge := _edge_of_background(controls)) < tail - FAR:
        return edge, "background"
    # Mostly positive controls have few negatives to show, and the treated cells add theirs.
    pooled = _overlap(np.concatenate([controls, *treated])) if treated else split
    if pooled and 0.5 < np.mean(controls > pooled.cut) < 1 - SMALLEST_POPULATION:
        if pooled.evidence > CERTAIN:
            return pooled.cut, "valley"
        if split and len(controls) + sum(map(len, treated)) < ENOUGH_TO_TELL:
            return None
    return tail, "tail"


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


def _overlap(scaled: Array) -> Split | None:
    """Where two normal populations cross, if they are plausible though no dip lies between them."""
    split = best_split(scaled)
    return (
        split
        if split and split.evidence > PLAUSIBLE and split.cut >= np.arcsinh(FAINTEST)
        else None
    )


def _deviation(values: Array) -> float:
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))
