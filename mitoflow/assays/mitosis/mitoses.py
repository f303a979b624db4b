"""A row for each mitosis: when it started, how it ended, and the time in each stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis.stages import span_of_mitosis
from mitoflow.imaging import Array

UNDIVIDED = 0.8  # of the mother's summed intensity, still in one nucleus afterwards


def episodes(stages: Array, names: Sequence[str]) -> list[tuple[int, int]]:
    """Where each stretch from prometaphase to before anaphase starts, and stops (exclusive)."""
    start, end = span_of_mitosis(names)
    edges = np.flatnonzero(np.diff((stages >= start) & (stages < end), prepend=False, append=False))
    return [(int(a), int(b)) for a, b in edges.reshape(-1, 2)]


@dataclass(frozen=True)
class Mitosis:
    first: int  # places along the path
    stop: int
    start: int  # frames
    end: int
    fate: str
    start_seen: bool
    frames_in: dict[str, float]

    @property
    def censored(self) -> bool:
        """Its duration is only a lower bound."""
        return self.fate in ("lost", "unfinished") or not self.start_seen


def mitoses(
    frames: Array, stages: Array, dna: Array, track_length: int, names: Sequence[str], length: int
) -> list[Mitosis]:
    """Along a path whose first `own` places are one track's, and the rest a daughter's."""
    parted, found = span_of_mitosis(names)[1], []
    for first, stop in episodes(stages[:track_length], names):
        if stop == len(stages):
            fate = "unfinished" if frames[-1] == length - 1 else "lost"
        else:
            fate = "divided" if stages[stop] >= parted else "slipped"
        last = stop
        while last < len(stages) and stages[last] >= parted:
            last += 1
        # Chromatin that decondenses looks like telophase, whether or not it was shared out.
        if (
            fate == "divided"
            and last < track_length
            and dna[last] > UNDIVIDED * np.median(dna[first:stop])
        ):
            fate = "slipped"
        before = first
        while before and 0 < stages[before - 1] < stages[first]:
            before -= 1
        spent = np.diff(frames, append=frames[-1])[before:last]
        frames_in = np.bincount(stages[before:last], spent, len(names))
        end = frames[min(stop, len(stages) - 1)]
        times = dict(zip(names[1:], frames_in[1:].tolist(), strict=True))
        found.append(Mitosis(first, stop, int(frames[first]), int(end), fate, first > 0, times))
    return found
