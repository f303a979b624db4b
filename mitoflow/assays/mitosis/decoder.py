"""The likeliest stages that a lineage can really take (Viterbi, on a tree)."""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.mitosis.settings import Graph
from mitoflow.assays.mitosis.stages import SIX, THREE, span_of_mitosis
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array

# Odds against staying, which is free: so an arrest of any length costs nothing.
GRAPHS: dict[int, Graph] = {
    len(SIX): {
        "interphase": {"prophase": 0.05},
        "prophase": {"prometaphase": 0.3, "interphase": 0.03},
        "prometaphase": {"metaphase": 0.2, "interphase": 0.003},
        "metaphase": {"anaphase": 0.2, "prometaphase": 0.01, "interphase": 0.003},
        "anaphase": {"telophase": 0.4},
        "telophase": {"interphase": 0.2},
    },
    len(THREE): {
        "interphase": {"mitosis": 0.01},
        "mitosis": {"post_mitosis": 0.1, "interphase": 0.01},
        "post_mitosis": {"interphase": 0.1},
    },
}
DOUBT = 0.02  # no single frame is surer than this allows
UNLIKELY_START = 0.1


def log_odds(names: Sequence[str], graph: Graph | None = None) -> Array:
    """(from, to), with minus infinity for a step that cannot be."""
    odds = np.eye(len(names))
    for before, steps in (graph or GRAPHS[len(names)]).items():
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
) -> list[Array]:
    """From each track's (T, stages) probabilities to its stages.

    A mother comes before her daughters; a track without one has the parent −1.
    """
    steps = log_odds(names, graph)
    separated = np.arange(len(names)) >= span_of_mitosis(names)[1]
    # Two nuclei from one are past metaphase; the graph may still forbid even that.
    dividing = steps + np.where(separated, 0, -1e3)
    ahead = [np.log((1 - DOUBT) * track + DOUBT / len(names)).astype(float) for track in tracks]
    for index in reversed(range(len(tracks))):
        track_scores = ahead[index]
        for time in reversed(range(len(track_scores) - 1)):
            track_scores[time] += (steps + track_scores[time + 1]).max(1)
        if parents[index] >= 0:
            ahead[parents[index]][-1] += (dividing + track_scores[0]).max(1)

    start = np.log(np.where(np.arange(len(names)) == 0, 1, UNLIKELY_START))
    decoded: list[Array] = []
    for track_scores, parent in zip(ahead, parents, strict=True):
        stages, entering = [], start if parent < 0 else dividing[decoded[parent][-1]]
        for scores in track_scores:
            stages.append(int((entering + scores).argmax()))
            entering = steps[stages[-1]]
        decoded.append(np.array(stages))
    return decoded
