"""What a person's decision on a mitosis says about the stages of its frames."""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.mitosis.records import AROUND
from mitoflow.assays.mitosis.stages import DEAD, SIX, span_of_mitosis
from mitoflow.imaging import Array
from mitoflow.results.analysis import REJECTED
from mitoflow.results.records import Record, Row

UNKNOWN = ""


def stages_as_reviewed(record: Record, mitoses: list[Row], names: Sequence[str]) -> Record:
    """The record's table of stages. Those of a rejected mitosis become interphase."""
    table = record["stages"]
    overruled = [row for row in mitoses if row["fate"] != row["original_class"]]
    if not overruled:
        return table
    stages, columns = np.array(table["stage"], object), _as_arrays(table)
    for mitosis in overruled:
        for row, stage in _implied(columns, mitosis, names).items():
            stages[row] = stage or (SIX[0] if mitosis["fate"] == REJECTED else stages[row])
    probabilities = np.array(table["probability"], object)
    probabilities[stages != np.array(table["stage"], object)] = None
    return table | {"stage": stages.tolist(), "probability": probabilities.tolist()}


def decided_stages(record: Record, mitoses: list[Row], names: Sequence[str]) -> dict[int, str]:
    """By row of the table of stages: its label, or `UNKNOWN` where one is only ruled out."""
    labels: dict[int, str] = {}
    columns = _as_arrays(record["stages"])
    for mitosis in mitoses:
        if mitosis["decided"]:
            labels |= _implied(columns, mitosis, names)
    return labels


def _as_arrays(table: Record) -> dict[str, Array]:
    numbers = {name: np.array(table[name], float) for name in ("frame", "track", "parent")}
    return numbers | {"stage": np.array(table["stage"])}


def _implied(table: dict[str, Array], mitosis: Row, names: Sequence[str]) -> dict[int, str]:
    fate, called = mitosis["fate"], mitosis["original_class"]
    frames, stages, track = table["frame"], table["stage"], table["track"] == mitosis["track"]
    family = track | (table["parent"] == mitosis["track"])
    shown = family & (frames >= mitosis["start"] - AROUND) & (frames <= mitosis["end"] + AROUND)
    during = track & (frames >= mitosis["start"]) & (frames < mitosis["end"])
    during |= track & (frames == mitosis["end"]) & (called in ("lost", "unfinished"))
    after = family & (frames >= mitosis["end"]) & ~during

    def labelled(rows: Array, stage: str | None = None) -> dict[int, str]:
        return {int(r): str(stages[r]) if stage is None else stage for r in np.flatnonzero(rows)}

    if fate == called:
        return labelled(shown)
    unsettled = (shown | (after & (stages == DEAD))) & (stages != SIX[0])
    if fate == REJECTED:
        # Between two stretches of interphase it was a resting cell. Otherwise it may be anything.
        resting = mitosis["start_seen"] and called == "slipped"
        return labelled(unsettled, SIX[0] if resting else UNKNOWN)
    labels = labelled(shown & ~after) | labelled(after & (shown | unsettled), UNKNOWN)
    if called == "died" and fate in ("lost", "unfinished"):
        return labels | labelled(after & track, names[span_of_mitosis(names)[0]])
    if called in ("lost", "unfinished"):  # it ended at some time before its last frame
        labels |= labelled(during & (frames > mitosis["start"] + 1), UNKNOWN)
        after = during & (frames == mitosis["end"])
    if fate == "died" and DEAD in names:
        labels |= labelled(after & shown, DEAD)
    return labels
