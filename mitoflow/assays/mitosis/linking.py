"""Which nucleus continues which, and which two came from one.

Links and divisions are chosen together, frame by frame, as the set of least cost. A cost is
about minus the logarithm of a likelihood, with long tails, since cells do odd things.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import highspy
import numpy as np

from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.sightings import BORDER, DNA, FRAME, X, Y
from mitoflow.assays.mitosis.stages import dead_stages, mitotic_stages, parted_stages
from mitoflow.imaging import Array
from mitoflow.imaging.matching import near_pairs

LOOSE_END = 6.0  # the cost of a track that starts or stops
MISSED_FRAME, DIVISION = 1.5, 1.5
USUAL_STEP = 0.28  # diameters in ten minutes
DNA_NOISE = 0.2  # of the logarithm of a nucleus's summed intensity, from frame to frame
FARTHEST_SHIFT = 4.0  # diameters that the stage may slip between frames
NEUTRAL = 0.5  # the evidence for each stage, while none is known
# How readily a nucleus that is resting, mitotic, parted or dead (rows) is next each of those.
FOLLOWS = np.array([[1, 0.4, 0.1, 0.2], [0.15, 1, 1, 0.5], [1, 0.3, 1, 0.3], [0.1, 0.4, 0.3, 1]])
Nuclei = tuple[Array, Array, Array]  # places in diameters, rows of the table, and that evidence


@dataclass(frozen=True)
class Linker:
    diameter: float
    interval: float  # minutes
    settings: TrackSettings

    def successors(
        self, nuclei: Array, probabilities: Array | None, names: Sequence[str]
    ) -> dict[int, list[int]]:
        """For each row of `nuclei`, the one or two that follow it. Empty frames are passed over.

        The column `DNA` is corrected in place, for bleaching and for a lamp that flickers.
        """
        if probabilities is None:
            evidence = np.full((len(nuclei), 4), NEUTRAL)
        else:
            kinds = [mitotic_stages(names), parted_stages(names), dead_stages(names)]
            evidence = probabilities @ np.column_stack([~np.any(kinds, 0), *kinds])
        places = nuclei[:, X : Y + 1] / self.diameter
        _, starts, shown = np.unique(nuclei[:, FRAME], return_index=True, return_inverse=True)
        following: dict[int, list[int]] = {}
        ends, drift, fading = np.zeros(0, int), np.zeros(2), 1.0
        for number, rows in enumerate(np.split(np.arange(len(nuclei)), starts[1:])):
            ends = ends[shown[ends] >= number - 1 - self.settings.longest_gap]
            linked = []
            places[rows] -= drift
            nuclei[rows, DNA] /= fading
            if len(ends):
                last = ends[shown[ends] == number - 1]
                shift, gain = _change_of_frame(
                    places[last], places[rows], nuclei[last], nuclei[rows]
                )
                places[rows] -= shift
                nuclei[rows, DNA] /= gain
                drift, fading = drift + shift, fading * gain
                missed = number - 1 - shown[ends]
                loose, new = ((places[some], nuclei[some], evidence[some]) for some in (ends, rows))
                for source, *targets in self._chosen(loose, new, missed):
                    following[ends[source]] = rows[targets].tolist()
                    linked.append(ends[source])
            ends = np.append(ends[~np.isin(ends, linked)], rows)
        return following

    def _chosen(self, loose: Nuclei, new: Nuclei, missed: Array) -> list[list[int]]:
        """Each loose end that goes on, with the one or two new nuclei that it becomes."""
        (before, earlier, was), (after, later, now) = loose, new
        minutes = self.interval * (later[0, FRAME] - earlier[:, FRAME])
        slack = np.sqrt(minutes / 10)
        step = USUAL_STEP * slack.clip(0.7, 2)
        reach = self.settings.farthest_step * slack.clip(1, 1.7)
        near, distance = near_pairs(before, after, 1.4 * reach.max())
        order = np.argsort(near[:, 0], kind="stable")
        (source, target), distance = near[order].T, distance[order]

        def amount(ratio: Array, whole: Array) -> Array:
            return np.where(whole, _tailed(np.log(ratio) / DNA_NOISE, 2), 1)

        whole = (earlier[source, BORDER] == 0) & (later[target, BORDER] == 0)
        share = later[target, DNA] / earlier[source, DNA]
        resting, mitotic, parted = range(3)
        parting = was[source, mitotic] * now[target, parted]
        # Her sister may be outside the field, or unseen.
        amounts = np.minimum(amount(share, whole), amount(2 * share, whole) + 5 - 3.5 * parting)
        alike = np.einsum("ij,jk,ik->i", was[source], FOLLOWS, now[target])
        links = _tailed(distance / step[source] / 2**0.5, 3) + amounts - np.log(alike + 0.03)
        links += MISSED_FRAME * missed[source] - 2 * LOOSE_END
        links[distance > reach[source]] = np.inf

        # Frames far apart may show a mother before her mitosis, and her daughters after it.
        unseen = np.clip((minutes - 10) / 100, 0.005, 0.2)
        ready = was[:, mitotic] + was[:, parted] + unseen * was[:, resting]
        young = now[target] @ [0, 0.15, 1, 0.1] + unseen[source] * now[target, resting]
        halves = np.flatnonzero((ready[source] * young > 1e-3) & (~whole | (share < 0.9)))
        first, second = (halves[side] for side in _pairs_within(source[halves]))
        mother, sisters = source[first], (target[first], target[second])
        middle = np.linalg.norm(
            (after[sisters[0]] + after[sisters[1]]) / 2 - before[mother], axis=1
        )
        apart = np.linalg.norm(after[sisters[0]] - after[sisters[1]], axis=1)
        both = whole[first] & whole[second]
        divisions = (
            _tailed(middle / step[mother] / 2**0.5, 3)
            + _tailed(np.maximum(apart - 1.3, 0) / step[mother], 2)
            + amount(share[first] + share[second], both)
            + amount((share[first] / share[second]) ** 0.7, both)
            - np.log(ready[mother] * np.sqrt(young[first] * young[second]))
            + (MISSED_FRAME * missed[mother] + DIVISION - 3 * LOOSE_END)
        )
        options = np.vstack(
            [np.column_stack([source, target, target]), np.column_stack([mother, *sisters])]
        )
        chosen = options[_cheapest(options, np.append(links, divisions), len(before))]
        return [[source, *sorted({*targets})] for source, *targets in chosen.tolist()]


def _tailed(deviations: Array, weight: float) -> Array:
    return weight * np.log1p(deviations**2)


def _pairs_within(groups: Array) -> tuple[Array, Array]:
    """The indices of every two members of each group, which are sorted."""
    later = np.searchsorted(groups, groups, "right") - np.arange(len(groups)) - 1
    first = np.repeat(np.arange(len(groups)), later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)


def _cheapest(options: Array, costs: Array, sources: int) -> Array:
    """The indices of the (source, target, target) to take, so that no nucleus is used twice."""
    if not len(useful := np.flatnonzero(costs < 0)):
        return useful
    members = options[useful] + [0, sources, sources]
    distinct = np.diff(members, prepend=-1) != 0
    starts = np.cumsum(distinct.sum(1)) - distinct.sum(1)
    nuclei, count, uses = members.max() + 1, len(useful), members[distinct]
    solver = highspy.Highs()
    solver.silent()
    solver.addRows(nuclei, np.zeros(nuclei), np.ones(nuclei), 0, [], [], [])
    bounds = np.zeros(count), np.ones(count)
    solver.addCols(count, costs[useful], *bounds, len(uses), starts, uses, np.ones(len(uses)))
    solver.run()
    # The linear programme is far quicker, and its answer is nearly always whole.
    if not np.allclose(taken := solver.getSolution().col_value, np.round(taken)):
        solver.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
        solver.run()
    return useful[np.array(solver.getSolution().col_value) > 0.5]


def _change_of_frame(
    before: Array, after: Array, earlier: Array, later: Array
) -> tuple[Array, float]:
    """The shift and the gain in brightness that most nuclei share. Places are in diameters."""
    sample = np.arange(0, len(before), 1 + len(before) // 60)
    near, distance = near_pairs(before[sample], after, FARTHEST_SHIFT)
    source, target = sample[near[:, 0]], near[:, 1]
    moves, shift = after[target] - before[source], np.zeros(2)
    agreeing = distance < 0.45
    if len(moves) and agreeing.sum() < 0.7 * len(sample):
        votes = np.bincount(near_pairs(moves, moves, 0.3)[0][:, 0])
        if votes.max() >= max(3, 0.4 * len(sample), 1.3 * agreeing.sum() + 1):
            agreeing = np.linalg.norm(moves - moves[votes.argmax()], axis=1) < 0.45
    if agreeing.sum() < 3:
        return shift, 1.0
    ratios = later[target[agreeing], DNA] / earlier[source[agreeing], DNA]
    return np.median(moves[agreeing], 0), float(np.median(ratios))
