"""A row for each mitosis: when it started, how it ended, and the time in each stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis.stages import (
    dead_stages,
    living_stages,
    mitotic_stages,
    parted_stages,
    span_of_mitosis,
)
from mitoflow.imaging import Array

FATES = ("divided", "slipped", "died", "lost", "unfinished")
ENDED = FATES[:3]
HALVED, UNDIVIDED = 0.68, 0.8  # of the mother's summed intensity, in one nucleus afterwards
CLEAR_ANAPHASE = 0.9
BLEACHING_FRAMES = 25
LONGEST_UNSEEN = 3  # frames; what began or ended in a longer gap has no known time


def episodes(stages: Array, names: Sequence[str]) -> list[tuple[int, int]]:
    """Where each stretch from prometaphase to before anaphase starts, and stops (exclusive)."""
    edges = np.flatnonzero(np.diff(mitotic_stages(names)[stages], prepend=False, append=False))
    return [(int(a), int(b)) for a, b in edges.reshape(-1, 2)]


def amount_before(dna: Array, first: int, stop: int) -> float:
    """The mother's summed intensity. An outline misses some of it in mitosis, and bleaching takes
    some during a long one."""
    amount = np.median(dna[first:stop][-3:])
    if first and stop - first < BLEACHING_FRAMES:
        amount = np.fmax(amount, np.median(dna[:first][-3:]))
    return float(amount)


def fate_of(
    stages: Array, probabilities: Array, dna: Array, first: int, stop: int, names: Sequence[str]
) -> str:
    """Of an episode within one track; empty if the track ends first. `dna` may be NaN."""
    if stop == len(stages):
        return ""
    if dead_stages(names)[stages[stop]]:
        return "died"
    parted = parted_stages(names)[stages]
    # In early anaphase, one outline may still hold both sets.
    last = stop + int(np.argmin(np.append(parted[stop:], False)))
    if last == len(stages):
        return "divided"
    kept = np.median(dna[last : last + 3]) / amount_before(dna, first, stop)
    if last == stop:
        return "divided" if kept < HALVED else "slipped"
    # Chromatin that decondenses looks like telophase, whether or not it was shared out.
    anaphase = probabilities[stop:last, span_of_mitosis(names)[1]].max()
    shared = anaphase > CLEAR_ANAPHASE and "anaphase" in names
    return "slipped" if kept > UNDIVIDED and not shared else "divided"


@dataclass(frozen=True)
class Lineage:
    """A track, and then one of its daughters if it has any. Each array has a row for a frame."""

    frames: Array
    stages: Array
    probabilities: Array
    dna: Array
    mothers: int  # rows that are the track's own
    cut: Array | bool = False  # by the edge of the field


@dataclass(frozen=True)
class Mitosis:
    first: int  # places along the lineage
    stop: int
    start: int  # frames
    end: int
    fate: str
    start_seen: bool
    score: float
    frames_in: dict[str, float]

    @property
    def censored(self) -> bool:
        """Its duration is only a lower bound."""
        return self.fate not in ENDED or not self.start_seen


def mitoses(lineage: Lineage, names: Sequence[str], last_frame: int) -> list[Mitosis]:
    frames, stages, mothers = lineage.frames, lineage.stages, lineage.mothers
    parted, found = parted_stages(names)[stages], episodes(stages[:mothers], names)
    split = int(np.flatnonzero(~parted[:mothers]).max(initial=-1)) + 1
    if mothers < len(stages) and not (found and found[-1][1] == split):
        found.append((split, split))  # the whole mitosis fell between two frames, or before them
    rows, cut = [], np.broadcast_to(lineage.cut, frames.shape)
    for first, stop in found:
        if mothers < len(stages) and stop == split:
            fate = "divided"
        else:
            fate = fate_of(stages, lineage.probabilities, lineage.dna, first, stop, names)
        fate = fate or ("unfinished" if frames[-1] >= last_frame else "lost")
        before, last = first, stop + int(np.argmin(np.append(parted[stop:], False)))
        while before and 0 < stages[before - 1] < span_of_mitosis(names)[0]:
            before -= 1
        spent = np.diff(frames, append=frames[-1])[before:last]
        frames_in = np.bincount(stages[before:last], spent, len(names)).tolist()
        times = dict(zip(living_stages(len(names))[1:], frames_in[1:], strict=False))
        start, end = int(frames[first]), int(frames[min(stop, len(stages) - 1)])
        unseen = np.diff(frames, prepend=frames[0]) - 1  # frames, before each one
        start_seen = first > 0 and unseen[first] <= (LONGEST_UNSEEN if stop > first else 0)
        start_seen &= not cut[first]
        hidden = first < stop < len(stages) and unseen[stop] > LONGEST_UNSEEN
        if hidden or (
            fate == "slipped" and cut[first : stop + 1].any()
        ):  # her sister may be outside
            fate, end = "lost", int(frames[stop - 1])
        score = _score(lineage, first, stop, fate, names)
        rows.append(Mitosis(first, stop, start, end, fate, bool(start_seen), score, times))
    return rows


def _score(lineage: Lineage, first: int, stop: int, fate: str, names: Sequence[str]) -> float:
    """How plainly the network saw both the mitosis and its end."""
    mitotic, dead = mitotic_stages(names), dead_stages(names)
    during = (lineage.probabilities[first:stop] @ mitotic).mean() if stop > first else 0.25
    ending = {"divided": parted_stages(names), "died": dead, "slipped": ~mitotic & ~dead}
    if fate not in ending:
        return round(float(during), 3)
    after = lineage.probabilities[stop : stop + 3] @ ending[fate]
    return round(float(np.sqrt(during * (after.max() if fate == "divided" else after.mean()))), 3)
