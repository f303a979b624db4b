"""What the graph of stages does not know: the amount of chromatin, and how long a stage lasted."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mitoflow.assays.mitosis.mitoses import HALVED, UNDIVIDED, episodes, fate_of
from mitoflow.assays.mitosis.sightings import BORDER, DNA, FRAME
from mitoflow.assays.mitosis.stages import INTERPHASE, mitotic_stages, parted_stages
from mitoflow.assays.mitosis.tracking import YOUNG, Track
from mitoflow.imaging import Array

SOMEWHAT_MITOTIC, HALVING_ODDS = 0.15, 30
SPECK = 0.3  # of the usual nucleus's chromatin; a cell in mitosis has more than the usual
# In minutes.
LAPSE = 45  # no cell leaves mitosis undivided and is back so soon
SHORTEST_FAILURE = 25  # of a mitosis that ends in slippage or death; dying chromatin condenses too


def with_halvings(track: Track, nuclei: Array, names: Sequence[str]) -> Array:
    """Its probabilities, given that chromatin which halves for good has probably been shared out.

    This finds a division whose other daughter is out of sight, as she is in a stack of one cell.
    """
    probabilities, mitotic = np.array(track.probabilities), mitotic_stages(names)
    dna = np.where(nuclei[track.rows, BORDER], np.nan, nuclei[track.rows, DNA])
    for time in np.flatnonzero(dna[1:] < UNDIVIDED * dna[:-1]) + 1:
        kept = np.median(dna[time:][:3]) / np.median(dna[:time][-3:])
        halved = 1 - HALVED < kept < HALVED and dna[time] < HALVED * dna[:time][-3:].max()
        if halved and probabilities[time - 1] @ mitotic > SOMEWHAT_MITOTIC:
            for row, stages in ((time - 1, mitotic), (time, parted_stages(names))):
                probabilities[row, stages] *= HALVING_ODDS
                probabilities[row] /= probabilities[row].sum()
    return probabilities


def mend(
    decoded: Sequence[Array],
    tracks: Sequence[Track],
    nuclei: Array,
    names: Sequence[str],
    interval: float,
) -> None:
    """Change each track's stages in place."""
    parted, amounts = parted_stages(names), nuclei[np.isfinite(nuclei[:, DNA]), DNA]
    least = SPECK * np.median(amounts) if len(amounts) else 0
    for stages, track in zip(decoded, tracks, strict=True):
        if not stages.any():
            continue
        minutes, dna = interval * nuclei[track.rows, FRAME], nuclei[track.rows, DNA]
        probabilities = np.asarray(track.probabilities)

        found = episodes(stages, names)
        for (first, stop), (again, _) in pairwise(found):
            halved = np.median(dna[again:][:3]) < HALVED * np.median(dna[first:stop][-3:])
            if minutes[again] - minutes[stop] <= LAPSE and not halved:
                stages[stop:again] = stages[stop - 1]
        born = minutes[0] if track.parent >= 0 else -np.inf
        for first, stop in episodes(stages, names):
            lasted = minutes[min(stop, len(stages) - 1)] - minutes[first]
            brief = first > 0 and (lasted < SHORTEST_FAILURE or stop - first < 2)
            fate = fate_of(stages, probabilities, dna, first, stop, names)
            speck = not first and fate != "divided" and np.median(dna[:stop]) < least
            if (brief or speck) and fate == "died":
                stages[first:stop] = stages[stop]
            elif speck or (brief and fate == "slipped") or minutes[first] - born < YOUNG:
                stages[first:stop] = INTERPHASE
                while stop < len(stages) and parted[stages[stop]]:
                    stages[stop], stop = INTERPHASE, stop + 1
                while first and stages[first - 1] and not parted[stages[first - 1]]:
                    stages[first - 1], first = INTERPHASE, first - 1
            elif fate == "divided":
                born = minutes[stop]
