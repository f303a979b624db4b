"""Calls on whole nuclei, against their labels."""

from dataclasses import astuple, dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import on_border
from mitoflow.imaging.matching import overlaps


@dataclass(frozen=True)
class Confusion:
    tp: int = 0
    fn: int = 0
    fp: int = 0
    tn: int = 0

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def nuclei(self) -> int:
        return sum(astuple(self))

    @property
    def recall(self) -> float:
        return self.tp / max(1, self.tp + self.fn)

    @property
    def false_alarm_rate(self) -> float:
        return self.fp / max(1, self.fp + self.tn)

    @property
    def balanced_accuracy(self) -> float:
        return (self.recall + 1 - self.false_alarm_rate) / 2

    def scores(self) -> dict[str, float]:
        names = "balanced_accuracy", "recall", "false_alarm_rate", "nuclei"
        return {name: getattr(self, name) for name in names}


def counterparts(true: Array, found: Array) -> tuple[Array, Array]:
    """The labelled nuclei off the border, and for each the found one it overlaps most, or 0."""
    shared = overlaps(true, found)
    iou = np.column_stack([np.full(len(shared.true_ids), 1e-9), shared.iou])
    inner = ~np.isin(shared.true_ids, on_border(true))
    return shared.true_ids[inner], np.append(0, shared.found_ids)[iou.argmax(1)][inner]


def confusion_of(true: Array, abnormal: Array, found: Array, called: Array) -> Confusion:
    """`abnormal` and `called` are ids in `true` and `found`. A nucleus not found is not called."""
    true_ids, found_ids = counterparts(true, found)
    was_called = np.isin(found_ids, called) & (found_ids > 0)
    cases = 2 * ~np.isin(true_ids, abnormal) + ~was_called
    return Confusion(*np.bincount(cases, minlength=4).tolist())
