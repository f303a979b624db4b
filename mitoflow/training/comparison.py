"""Two models' calls on the same labelled items, and how sure their difference is."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array

# For each group of items, how often each (label, call) occurred. Empty text stands for no object.
Outcomes = Mapping[str, Counter[tuple[str, str]]]
RESAMPLES = 2000
TOLERATED_LOSS, LARGE_LOSS = 0.01, 0.05  # of mean F1


def outcomes_of(rows: Iterable[tuple[str, str, str]]) -> Outcomes:
    """From the group, the label and the call of each object."""
    found: dict[str, Counter[tuple[str, str]]] = {}
    for group, label, call in rows:
        found.setdefault(group, Counter())[str(label), str(call)] += 1
    return found


def labelled_classes(outcomes: Outcomes) -> list[str]:
    return sorted({label for group in outcomes.values() for label, _ in +group} - {""})


def errors(outcomes: Outcomes) -> int:
    """Objects that were missed, invented or wrongly called."""
    return sum(
        n for group in outcomes.values() for (label, call), n in group.items() if label != call
    )


@dataclass(frozen=True)
class Difference:
    """The score is the mean F1 of the labelled classes."""

    classes: dict[str, tuple[float, float]]  # each one's F1, new and old
    new: float
    old: float
    interval: tuple[float, float] | None  # 95%, of new − old; None with a single group
    groups: int
    errors: tuple[int, int]  # new and old; F1 misses false calls of a class that has no label

    @property
    def clearly_worse(self) -> bool:
        """By more than the tolerance and beyond chance; or by much, however few the groups."""
        loss, beyond_chance = self.old - self.new, not self.interval or self.interval[1] < 0
        return loss > LARGE_LOSS or (loss > TOLERATED_LOSS and beyond_chance)

    @property
    def better(self) -> bool:
        """It makes fewer errors, or finds more of the rare classes for about as many."""
        new, old = self.errors
        return not self.clearly_worse and (new < old or (self.new > self.old and new <= 1.1 * old))

    @property
    def worse(self) -> bool:
        return not self.better and (self.new < self.old or self.errors[0] > self.errors[1])


def difference(new: Outcomes, old: Outcomes) -> Difference:
    """A paired bootstrap over whole groups, since the objects of one field are not independent."""
    classes, groups = labelled_classes(new), sorted({*new, *old})
    counts = np.zeros((len(groups), 2, len(classes), 2))  # last: twice the hits; labels and calls
    for side, outcomes in enumerate((new, old)):
        for row, group in enumerate(groups):
            for (label, call), times in outcomes.get(group, {}).items():
                for name in (name for name in (label, call) if name in classes):
                    counts[row, side, classes.index(name)] += times * (label == call), times

    def f1(weights: Array) -> Array:
        hits, all_told = np.moveaxis(np.tensordot(weights, counts, 1), -1, 0)
        return np.where(all_told > 0, hits, 1) / all_told.clip(1)

    random, size = np.random.default_rng(0), len(groups)
    resampled = [
        np.subtract(*f1(np.bincount(random.integers(size, size=size), minlength=size)).mean(1))
        for _ in range(RESAMPLES)
    ]
    whole, (low, high) = f1(np.ones(size)), np.quantile(resampled, [0.025, 0.975]).tolist()
    return Difference(
        {name: (a, b) for name, (a, b) in zip(classes, whole.T.tolist(), strict=True)},
        new=float(whole[0].mean()),
        old=float(whole[1].mean()),
        interval=(low, high) if size > 1 else None,
        groups=size,
        errors=(errors(new), errors(old)),
    )
