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
    """The record's table of stages. A rejected mitosis leaves none, and a death ends its track."""
    table = record["stages"]
    overruled = [row for row in mitoses if row["fate"] != row["original_class"]]
    if not overruled:
        return table
    stages = np.array(table["stage"], object)
    for mitosis in overruled:
        for row, stage in _implied(record, mitosis, names).items():
            stages[row] = stage or (SIX[0] if mitosis["fate"] == REJECTED else stages[row])
    changed = stages != np.array(table["stage"], object)
    probabilities = np.where(changed, None, table["probability"])  # type: ignore[call-overload]
    return table | {"stage": stages.tolist(), "probability": probabilities.tolist()}


def decided_stages(record: Record, mitoses: list[Row], names: Sequence[str]) -> dict[int, str]:
    """By row of the table of stages: its label, or `UNKNOWN` where one is only ruled out."""
    labels: dict[int, str] = {}
    for mitosis in mitoses:
        if mitosis["decided"]:
            labels |= _implied(record, mitosis, names)
    return labels


def _implied(record: Record, mitosis: Row, names: Sequence[str]) -> dict[int, str]:
    table, fate, called = record["stages"], mitosis["fate"], mitosis["original_class"]
    frames, stages = np.array(table["frame"]), np.array(table["stage"])
    track = np.array(table["track"]) == mitosis["track"]
    family = track | (np.array(table["parent"]) == mitosis["track"])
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
