"""Nuclei as tracks and lineages, with each division put to the test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis.sightings import BORDER, DNA, FRAME, X, Y
from mitoflow.assays.mitosis.stages import dead_stages, mitotic_stages, parted_stages
from mitoflow.imaging import Array

DAUGHTER_SHARE = 0.2, 0.85  # of her mother's
LEAST_EVIDENCE = 0.3
APART = 0.8  # diameters between sisters
YOUNG = 180  # minutes after her birth, within which no cell enters mitosis
LONGEST_BREAK, SAME_PLACE = 30, 0.8  # minutes and diameters, across which a mitosis is rejoined


@dataclass
class Track:
    rows: Array  # into the table of nuclei
    parent: int  # an index among the tracks, where mothers come first; −1 for none
    probabilities: Array | None = None  # (T, stages)

    def extend(self, rows: Array, probabilities: Array) -> None:
        self.rows = np.append(self.rows, rows)
        self.probabilities = np.vstack([np.asarray(self.probabilities), probabilities])


def as_tracks(count: int, following: dict[int, list[int]]) -> list[Track]:
    tracks: list[Track] = []
    parents: dict[int, int] = {}
    inner: set[int] = set()
    for row in range(count):
        if row in inner:
            continue
        rows = [row]
        while len(after := following.get(rows[-1], [])) == 1:
            rows.append(after[0])
        inner |= set(rows)
        parents |= dict.fromkeys(after, len(tracks))
        tracks.append(Track(np.array(rows), parents.get(row, -1)))
    return tracks


def keep_true_divisions(
    tracks: list[Track], nuclei: Array, names: Sequence[str], diameter: float, interval: float
) -> list[Track]:
    """Elsewhere two nuclei merely came apart: the likelier one carries on, and the other is new."""
    children = defaultdict(list)
    for index, track in enumerate(tracks):
        children[track.parent].append(index)

    heirs, newcomers, born = set(), set(), dict[int, float]()  # the frame, where it was seen
    for parent, offspring in sorted(children.items()):
        if parent < 0:
            continue
        mother, daughters = tracks[parent], [tracks[index] for index in offspring]
        firsts = nuclei[[daughter.rows[0] for daughter in daughters]]
        shares = firsts[:, DNA] / np.median(nuclei[mother.rows[-3:], DNA])
        halved = ((firsts[:, BORDER] > 0) | (shares > DAUGHTER_SHARE[0])) & (
            shares < DAUGHTER_SHARE[1]
        )
        birth = born.get(parent, -np.inf)
        grown = interval * (firsts[0, FRAME] - birth) >= YOUNG
        apart = np.linalg.norm(firsts[0, X : Y + 1] - firsts[1, X : Y + 1]) > APART * diameter
        if halved.all() and grown and _looks_divided(mother, daughters, bool(apart), names):
            born |= dict.fromkeys(offspring, firsts[0, FRAME])
        else:
            heirs.add(heir := offspring[int(np.abs(np.log(shares)).argmin())])
            newcomers |= set(offspring) - {heir}
            born[heir] = birth

    kept: list[Track] = []
    places = {-1: -1}
    for index, track in enumerate(tracks):
        if index in heirs:
            places[index] = places[track.parent]
            kept[places[index]].extend(track.rows, np.asarray(track.probabilities))
        else:
            places[index] = len(kept)
            parent = -1 if index in newcomers else places[track.parent]
            kept.append(Track(track.rows, parent, track.probabilities))
    return kept


def _looks_divided(
    mother: Track, daughters: list[Track], apart: bool, names: Sequence[str]
) -> bool:
    mitotic, parted = mitotic_stages(names), parted_stages(names)
    ready = _evidence(mother, slice(-2, None), mitotic | parted)
    young = sum(_evidence(daughter, slice(2), parted) for daughter in daughters) / 2
    if min(ready, young) > LEAST_EVIDENCE:
        return True
    # Two that go on to interphase need only one of the two. The lobes of a slipped cell stay close.
    living = ~mitotic & ~dead_stages(names)
    lasting = all(_evidence(daughter, slice(2, None), living) > 0.5 for daughter in daughters)
    return lasting and max(young, ready * apart) > 2 * LEAST_EVIDENCE


def _evidence(track: Track, frames: slice, stages: Array) -> float:
    assert track.probabilities is not None
    return float((track.probabilities[frames] @ stages).max(initial=0))


def rejoin(
    tracks: list[Track], nuclei: Array, names: Sequence[str], diameter: float, interval: float
) -> list[Track]:
    """Carry a mitosis on where its track broke, as when its chromosomes were outlined in two."""
    mitotic = mitotic_stages(names)
    condensed = mitotic | parted_stages(names) | dead_stages(names)
    mothers = {track.parent for track in tracks}
    ends = [
        index
        for index, track in enumerate(tracks)
        if index not in mothers and _evidence(track, slice(-3, None), mitotic) > 0.5
    ]
    longest, heads = max(3, LONGEST_BREAK / interval), {}
    for index, track in enumerate(tracks):
        if track.parent >= 0 or not ends or _evidence(track, slice(3), condensed) < 0.5:
            continue
        first, frames = nuclei[track.rows[0]], nuclei[track.rows, FRAME]
        last = nuclei[[tracks[end].rows[-1] for end in ends]]
        began = nuclei[[tracks[end].rows[0] for end in ends], FRAME]
        apart = np.linalg.norm(last[:, X : Y + 1] - first[X : Y + 1], axis=1) / diameter
        apart[(np.abs(first[FRAME] - last[:, FRAME]) > longest) | (began >= first[FRAME])] = np.inf
        apart[last[:, FRAME] >= frames[-1]] = np.inf
        if apart.min() < SAME_PLACE:
            end = ends[apart.argmin()]
            head, later = tracks[end], frames > last[apart.argmin(), FRAME]
            head.extend(track.rows[later], np.asarray(track.probabilities)[later])
            heads[index] = end
            ends = [other for other in ends if other != index]
            if index in mothers or _evidence(head, slice(-3, None), mitotic) <= 0.5:
                ends.remove(end)
    kept = [index for index in range(len(tracks)) if index not in heads]
    places = {-1: -1} | {index: place for place, index in enumerate(kept)}
    for track in tracks:
        track.parent = places[heads.get(track.parent, track.parent)]
    return [tracks[index] for index in kept]
