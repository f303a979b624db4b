"""Nuclei linked into tracks and lineages by LapTrack, and its divisions put to the test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.stages import span_of_mitosis
from mitoflow.imaging import Array

FRAME, X, Y, DNA, BORDER = range(5)  # the columns of a table of nuclei, which is in frame order
DNA_WEIGHT = 0.35  # diameters for a doubling of the summed intensity
DAUGHTER_SHARE = 0.2, 0.8  # of her mother's
LEAST_EVIDENCE = 0.3
STRETCH = 50  # frames linked at once


@dataclass
class Track:
    rows: Array  # into the table of nuclei
    parent: int  # an index among the tracks, where mothers come first; −1 for none
    probabilities: Array | None = None  # (T, stages)


def link(nuclei: Array, diameter: float, settings: TrackSettings) -> list[Track]:
    from laptrack import LapTrack

    if not len(nuclei):
        return []
    # Each cell keeps its own amount of H2B, which tells close neighbours apart.
    brightness = DNA_WEIGHT * np.log2(nuclei[:, DNA].clip(1e-6))
    places = np.column_stack([nuclei[:, X : Y + 1] / diameter, brightness])
    starts = np.searchsorted(nuclei[:, FRAME], np.arange(nuclei[-1, FRAME] + 2))
    reach = settings.farthest_step**2
    tracker = LapTrack(
        cutoff=reach,
        gap_closing_cutoff=reach / 2 if settings.longest_gap else False,
        gap_closing_max_frame_count=settings.longest_gap + 1,
        splitting_cutoff=1.5 * reach,
        # By default these follow the costs seen, so that in a still culture no long step is taken.
        track_start_cost=reach / 2,
        track_end_cost=reach / 2,
        segment_start_cost=reach,
        segment_end_cost=reach,
        no_splitting_cost=reach,
        no_merging_cost=reach,
    )
    frames, following = np.split(places, starts[1:-1]), defaultdict(list)
    margin = settings.longest_gap + 3
    for first in range(0, len(frames), STRETCH):  # its graph of a whole movie would fill the memory
        begin = max(0, first - margin)
        stretch = frames[begin : first + STRETCH + margin]
        edges = (
            tracker.predict(stretch, split_merge_validation=False).edges
            if any(map(len, stretch))
            else []
        )
        for (frame, index), (later, successor) in edges:
            if first <= begin + later < first + STRETCH:
                following[starts[begin + frame] + index].append(starts[begin + later] + successor)
    return _tracks(len(nuclei), following)


def _tracks(count: int, following: dict[int, list[int]]) -> list[Track]:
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


def keep_true_divisions(tracks: list[Track], nuclei: Array, names: Sequence[str]) -> list[Track]:
    """Elsewhere two nuclei merely came apart: the likelier one carries on, and the other is new."""
    start, end = span_of_mitosis(names)
    children = defaultdict(list)
    for index, track in enumerate(tracks):
        children[track.parent].append(index)

    heirs, newcomers = set(), set()
    for parent, offspring in children.items():
        if parent < 0:
            continue
        mother, daughters = tracks[parent], [tracks[index] for index in offspring]
        before = np.median(nuclei[mother.rows[-3:], DNA])
        shares = np.array([nuclei[daughter.rows[0], DNA] for daughter in daughters]) / max(
            before, 1e-6
        )
        ready = _evidence(mother, slice(-2, None), slice(start, end + 1))
        parted = np.mean(
            [_evidence(daughter, slice(2), slice(end, None)) for daughter in daughters]
        )
        halved = ((shares > DAUGHTER_SHARE[0]) & (shares < DAUGHTER_SHARE[1])).all()
        if not (halved and min(ready, float(parted)) > LEAST_EVIDENCE):
            heirs.add(heir := offspring[int(np.abs(np.log(shares.clip(1e-6))).argmin())])
            newcomers |= set(offspring) - {heir}

    kept: list[Track] = []
    places = {-1: -1}
    for index, track in enumerate(tracks):
        if index in heirs:
            places[index] = places[track.parent]
            first = kept[places[index]]
            first.rows = np.append(first.rows, track.rows)
            first.probabilities = np.vstack([first.probabilities, track.probabilities])  # type: ignore[list-item]
        else:
            places[index] = len(kept)
            parent = -1 if index in newcomers else places[track.parent]
            kept.append(Track(track.rows, parent, track.probabilities))
    return kept


def _evidence(track: Track, frames: slice, stages: slice) -> float:
    assert track.probabilities is not None
    return float(track.probabilities[frames, stages].sum(1).max())
