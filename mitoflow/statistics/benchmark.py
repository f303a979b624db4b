"""The benchmark concentration: where a fitted curve has risen by half over the control.

A few doses cannot tell the curve's shape, and an interval from one shape is too narrow. So many
shapes are fitted, and the interval holds every concentration that any of them allows: a profile
likelihood over the whole family.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from mitoflow.imaging import Array

RISE = 1.5  # the fold change that defines it
FEWEST_DOSES = 3
LARGEST_LOG_FOLD = 9.0
STEEPNESS = np.geomspace(0.5, 10, 19)
HALF_POINTS = 22
THRESHOLDS = 24
POOR_FIT = 0.01  # the p-value below which no shape is taken to fit
DOWNTURN = 0.1  # the same, where the highest dose is past the peak and can be spared


@dataclass(frozen=True)
class Shapes:
    """Curves of the dose over the highest: flat up to an `onset`, then Hill's function.

    That function is added to the control's frequency or, if `exponential`, to its logarithm.
    Each array is (shapes, 1), as is a `log_fold`, which is the curve's value at the highest dose.
    """

    half_point: Array
    steepness: Array
    onset: Array
    exponential: Array

    @classmethod
    def spanning(cls, lowest: float) -> "Shapes":
        half_points = [*np.geomspace(lowest / 2, 3, HALF_POINTS), 10, 1e4]
        onsets = np.geomspace(lowest / 2, 0.8, THRESHOLDS)
        rows = [
            *product(half_points, STEEPNESS, [0], [0, 1]),
            *product([0.3, 1, 1e4], [1], onsets, [0]),
        ]
        return cls(*np.array(rows, float).T[..., None])

    def only(self, rows: Array | list[int]) -> "Shapes":
        return Shapes(*(values[rows] for values in vars(self).values()))

    def heights(self, doses: Array) -> Array:
        """(shapes, doses), from 0 in the control to 1 at the highest dose."""
        power = (np.maximum(doses - self.onset, 0) / (1 - self.onset)) ** self.steepness
        half = self.half_point**self.steepness
        return power * (1 + half) / (power + half)

    def folds(self, heights: Array, log_fold: Array) -> Array:
        added = 1 + np.expm1(log_fold) * heights
        return np.where(self.exponential, np.exp(log_fold * heights), added)

    def crossing(self, log_fold: Array) -> Array:
        """The dose at which each has risen by `RISE`; infinite if not by the highest."""
        risen = np.maximum(log_fold, np.log(RISE))
        height = np.where(self.exponential, np.log(RISE) / risen, (RISE - 1) / np.expm1(risen))
        half = self.half_point**self.steepness
        dose = (height * half / (1 - height.clip(max=1) + half)) ** (1 / self.steepness)
        return np.where(log_fold < np.log(RISE), np.inf, self.onset + (1 - self.onset) * dose)


@dataclass(frozen=True)
class Benchmark:
    """In the doses' unit. What lies above the `highest` dose that was fitted is infinite."""

    value: float
    low: float
    high: float  # with `low`, the 95% confidence interval
    highest: float
    curve: Callable[[Array], Array]  # from doses to fold changes
    rises: bool  # beyond chance, by however little
    replicated: bool  # if not, the interval shows counting error alone


def benchmark(doses: Array, events: Array, totals: Array, blocks: Array) -> Benchmark | None:
    """From a row for each culture, with dose 0 for the control, which must have an event.

    Cultures of one block share a baseline. While no rising curve fits, as where the response
    turns down again, the highest dose is dropped. None if fewer than three are then left.
    """
    for highest in np.unique(doses[doses > 0])[FEWEST_DOSES - 1 :][::-1]:
        kept = doses <= highest
        if found := _fit(doses[kept], events[kept], totals[kept], blocks[kept]):
            return found
    return None


def _fit(doses: Array, events: Array, totals: Array, blocks: Array) -> Benchmark | None:
    from scipy.special import chdtri, fdtri

    levels, level = np.unique(doses, return_inverse=True)
    block = np.unique(blocks, return_inverse=True)[1]
    highest, exposure = levels[-1], np.zeros((len(levels), block.max() + 1))
    np.add.at(exposure, (level, block), totals)
    by_level, by_block = np.bincount(level, events), np.bincount(block, events)

    def log_likelihood(folds: Array) -> Array:
        """Poisson's, with each block's baseline at its best."""
        return np.log(folds) @ by_level - np.log(folds @ exposure) @ by_block

    free, dispersion, degrees = _free_fit(events, totals, level, block)
    family = Shapes.spanning(levels[1] / highest)

    def profile(shapes: Shapes) -> Callable[[Array], Array]:
        heights = shapes.heights(levels / highest)
        return lambda log_fold: log_likelihood(shapes.folds(heights, log_fold))[:, None]

    def chance(degrees_tested: int, p_value: float) -> float:
        """The deviance that is exceeded this often: by counting, or as the cultures differ."""
        observed = degrees_tested * dispersion * fdtri(degrees_tested, max(degrees, 1), 1 - p_value)
        return float(max(chdtri(degrees_tested, p_value), observed))

    best = _peak(profile(family), len(family.onset))
    scores = profile(family)(best)
    misfit = 2 * (log_likelihood(free) - scores.max())
    doubt = DOWNTURN if free[-1] < free.max() and len(levels) > FEWEST_DOSES + 1 else POOR_FIT
    # A fall below the control is no misfit: it says that nothing rose.
    if free.max() > RISE * free[0] and misfit > chance(max(1, len(levels) - 3), doubt):
        return None

    least = scores.max() - chance(1, 0.05) / 2
    allowed = np.flatnonzero(scores >= least)
    shapes, score = family.only(allowed), profile(family.only(allowed))
    steepest, flattest = (
        _edge(score, least, best[allowed], end) for end in (LARGEST_LOG_FOLD, 0.0)
    )
    # Many shapes fit about equally, and the very best jumps with the noise; the plainer is taken.
    bends = np.abs(np.log(family.steepness)) + (family.onset > 0)
    chosen = allowed[np.argmax((scores - max(1, dispersion) * bends)[allowed])]
    shape = family.only([chosen])
    return Benchmark(
        float(highest * shape.crossing(best[chosen]).item()),
        float(highest * shapes.crossing(steepest).min()),
        float(highest * shapes.crossing(flattest).max()),
        float(highest),
        lambda doses: shape.folds(shape.heights(doses / highest), best[chosen])[0],
        bool(log_likelihood(np.ones(len(levels))) < least),
        degrees > 0,
    )


def _free_fit(events: Array, totals: Array, level: Array, block: Array) -> tuple[Array, float, int]:
    """With a frequency of its own for each dose: those, Pearson's dispersion and its degrees."""
    folds = np.ones(level.max() + 1)
    for _ in range(30):
        baselines = np.bincount(block, events) / np.bincount(block, totals * folds[level]).clip(
            1e-9
        )
        folds = np.bincount(level, events) / np.bincount(level, totals * baselines[block]).clip(
            1e-9
        )
    expected = (totals * baselines[block] * folds[level]).clip(1e-9)
    degrees = len(events) - len(folds) - len(baselines) + 1
    pearson = float(np.sum((events - expected) ** 2 / expected))
    return folds.clip(1e-12), pearson / degrees if degrees > 0 else 0.0, degrees


def _peak(score: Callable[[Array], Array], count: int) -> Array:
    """The best log fold change of every shape at once, by bisection on the slope."""
    place, step = np.full((count, 1), LARGEST_LOG_FOLD / 2), LARGEST_LOG_FOLD / 4
    while step > 5e-4:
        place += np.where(score(place + 1e-5) > score(place), step, -step)
        step /= 2
    return place


def _edge(score: Callable[[Array], Array], least: float, inside: Array, end: float) -> Array:
    """How far towards `end` each log fold change can go before its score is under `least`."""
    outside = np.full_like(inside, end)
    for _ in range(14):
        middle = (inside + outside) / 2
        fits = score(middle) >= least
        inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
    return outside
