"""From scored candidates to one event for each division, and events against labels.

Points are (N, 3): frame, x, y. Distances are for the working diameter, and scale with it.
"""

from dataclasses import dataclass

import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally, pairs_within

SAME_PLACE, SAME_TIME = 20, 3
UNSURE = -1  # the class of a point that is known to be neither a division nor none
ON_THE_CELL = 10  # px
ONE_DIVISION = 4  # frames
BLIND_BORDER, BLIND_FRAMES = 25, 3


@dataclass(frozen=True)
class Extent:
    """A stretch of a movie, and the part of it where a division can be judged."""

    frames: range
    shape: tuple[int, ...]
    diameter: float = WORKING_DIAMETER
    step: int = 1

    @property
    def scale(self) -> float:
        return self.diameter / WORKING_DIAMETER

    @property
    def judged_frames(self) -> range:
        blind = BLIND_FRAMES * self.step
        return range(self.frames.start + blind, self.frames.stop - blind)

    @property
    def border(self) -> float:
        return BLIND_BORDER * self.scale

    def holds(self, points: Array) -> Array:
        low = self.judged_frames.start, self.border, self.border
        high = self.judged_frames.stop, self.shape[1] - self.border, self.shape[0] - self.border
        return np.asarray(((points[:, :3] >= low) & (points[:, :3] < high)).all(1))

    def near(self, first: Array, second: Array, frames: float, reach: float = SAME_PLACE) -> Array:
        """The pairs of indices, (N, 2), that lie within so many steps and pixels."""
        pairs = pairs_within(first[:, 0], second[:, 0], frames * self.step)
        apart = np.hypot(*(first[pairs[:, 0], 1:3] - second[pairs[:, 1], 1:3]).T)
        return pairs[apart <= reach * self.scale]


def strongest(points: Array, scores: Array, threshold: float, extent: Extent) -> Array:
    """The indices, in order, of the candidates that no better one nearby stands for."""
    above = np.flatnonzero(scores >= threshold)
    pairs = extent.near(points[above], points[above], ONE_DIVISION)
    starts = np.searchsorted(pairs[:, 0], np.arange(len(above) + 1))
    taken, kept = np.zeros(len(above), bool), []
    for index in np.argsort(-scores[above], kind="stable"):
        if not taken[index]:
            kept.append(index)
            taken[pairs[starts[index] : starts[index + 1], 1]] = True
    return above[sorted(kept)]


def tally(labels: Array, events: Array, extent: Extent) -> Tally:
    hits, misses, false = map(len, matched(labels, events, extent))
    return Tally(hits, hits + false, hits + misses)


def matched(labels: Array, events: Array, extent: Extent) -> tuple[Array, Array, Array]:
    """The labels found, the labels missed, and the false events.

    They match one to one. Blind labels, their matches, and unmatched blind events are left out.
    So are labels whose fourth column is `UNSURE`.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    # Labels that count come first, so that a blind one never takes their event.
    counted = extent.holds(labels) & (labels[:, 3:4] != UNSURE).all(1)
    order = np.argsort(~counted, kind="stable")
    labels, counted = labels[order], counted[order]
    pairs = extent.near(labels, events, SAME_TIME)
    graph = csr_array((np.ones(len(pairs)), pairs.T), (len(labels), len(events)))
    partner = maximum_bipartite_matching(graph, "column")
    false = extent.holds(events) & ~np.isin(np.arange(len(events)), partner)
    return labels[counted & (partner >= 0)], labels[counted & (partner < 0)], events[false]
