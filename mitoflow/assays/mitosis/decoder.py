"""The likeliest stages that a lineage can really take (Viterbi, on a tree)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from mitoflow.assays.mitosis.settings import Graph
from mitoflow.assays.mitosis.stages import DEAD, has_three, parted_stages
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array

USUAL_INTERVAL = 5.0  # minutes, taken where a movie's is unknown
# The mean wait for each step, in minutes. That for mitosis is short, since `mend` drops false ones.
WAITS_OF_SIX = {
    "interphase": {"prophase": 250, DEAD: 20_000},
    "prophase": {"prometaphase": 12, "interphase": 400},
    "prometaphase": {"metaphase": 15, "anaphase": 150, "interphase": 1500, DEAD: 3000},
    "metaphase": {"anaphase": 20, "prometaphase": 200, "interphase": 1500, DEAD: 3000},
    "anaphase": {"telophase": 6},
    "telophase": {"interphase": 25, DEAD: 10_000},
}
WAITS_OF_THREE = {
    "interphase": {"mitosis": 250, DEAD: 20_000},
    "mitosis": {"post_mitosis": 40, "interphase": 500, DEAD: 3000},
    "post_mitosis": {"interphase": 50, DEAD: 10_000},
}
BRIEF = ("prophase", "anaphase", "telophase")  # a cell may stay in any other stage for nothing
RAREST_STEP = 1e-4
DOUBT = 0.02  # no single frame is surer than this allows
UNLIKELY_START = 0.1


@cache
def _timed_odds(names: tuple[str, ...], minutes: float) -> Array:
    """A Markov chain in continuous time, so that frames far apart may skip stages."""
    rates = np.zeros((len(names),) * 2)
    for before, waits in (WAITS_OF_THREE if has_three(names) else WAITS_OF_SIX).items():
        for after in waits.keys() & names:
            rates[names.index(before), names.index(after)] = 1 / waits[after]
    rates -= np.diag(rates.sum(1))
    moments = 4096
    odds = np.linalg.matrix_power(np.eye(len(names)) + rates * minutes / moments, moments)
    # A second round of the cycle, between two frames, is no explanation.
    odds[np.tril(rates == 0, -1) & (np.arange(len(names)) > 0)] = 0
    odds[odds < RAREST_STEP] = 0
    lasting = np.flatnonzero(~np.isin(names, BRIEF))
    odds[lasting, lasting] = 1
    return odds


def log_odds(
    names: Sequence[str], graph: Graph | None = None, minutes: float = USUAL_INTERVAL
) -> Array:
    """(from, to) for frames `minutes` apart, with minus infinity for a step that cannot be."""
    odds = _timed_odds(tuple(names), minutes)
    if graph:
        timed, odds = odds, np.eye(len(names))
        if DEAD in names and not any(DEAD in steps for steps in graph.values()):
            odds[:, -1] = timed[:, -1]
    for before, steps in (graph or {}).items():
        for after, value in steps.items():
            if unknown := {before, after} - set(names):
                raise MitoflowError(
                    f"scoring.transitions: the model has no stage {unknown.pop()!r}; "
                    f"it has {', '.join(names)}"
                )
            odds[names.index(before), names.index(after)] = value
    with np.errstate(divide="ignore"):
        return np.log(odds)


def decode(
    tracks: Sequence[Array],
    parents: Sequence[int],
    names: Sequence[str],
    graph: Graph | None = None,
    interval: float = USUAL_INTERVAL,
    frames: Sequence[Array] | None = None,
) -> list[Array]:
    """From each track's (T, stages) probabilities to its stages.

    A mother comes before her daughters; a track without one has the parent −1. `frames` has each
    track's frame numbers, where some are missing.
    """

    @cache
    def steps(apart: int) -> Array:
        return log_odds(names, graph, apart * interval)

    @cache
    def dividing(apart: int) -> Array:
        """Two nuclei from one are past metaphase, whatever the graph allows."""
        odds = np.maximum(steps(apart), -30)
        odds[:, ~parted_stages(names)] -= 1e3
        return odds

    steps(1)  # a graph is checked even if no track takes a step
    frames = frames or [np.arange(len(track)) for track in tracks]
    gaps = [np.diff(numbers).astype(int).tolist() for numbers in frames]
    births = [
        max(1, int(numbers[0] - frames[parent][-1]))
        for numbers, parent in zip(frames, parents, strict=True)
    ]
    # Frames that follow closely repeat each other's errors.
    weight = min(1.0, interval / USUAL_INTERVAL) ** 0.75
    ahead = [
        weight * np.log((1 - DOUBT) * track.astype(float) + DOUBT / len(names)) for track in tracks
    ]
    for index in reversed(range(len(tracks))):
        scores = ahead[index]
        for time in reversed(range(len(scores) - 1)):
            scores[time] += (steps(gaps[index][time]) + scores[time + 1]).max(1)
        if parents[index] >= 0:
            # The sisters share one step, so each pays for half of it.
            ahead[parents[index]][-1] += (dividing(births[index]) / 2 + scores[0]).max(1)

    start = np.log(np.where(np.arange(len(names)) == 0, 1, UNLIKELY_START))
    decoded: list[Array] = []
    for scores, parent, apart, birth in zip(ahead, parents, gaps, births, strict=True):
        entering = start if parent < 0 else dividing(birth)[decoded[parent][-1]] / 2
        stages = [int((entering + scores[0]).argmax())]
        for gap, later in zip(apart, scores[1:], strict=True):
            stages.append(int((steps(gap)[stages[-1]] + later).argmax()))
        decoded.append(np.array(stages))
    return decoded
