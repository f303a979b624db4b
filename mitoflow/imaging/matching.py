"""One-to-one matching of found objects to true ones, and the scores that follow."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array


@dataclass(frozen=True)
class Tally:
    """Counts that add up over fields, so that scores are pooled and not averaged."""

    matched: int = 0
    found: int = 0
    true: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.matched + other.matched, self.found + other.found, self.true + other.true)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(1, self.found + self.true)

    def outcomes(self, name: str) -> Counter[tuple[str, str]]:
        """As (label, call), with empty text for no object."""
        missed, false = self.true - self.matched, self.found - self.matched
        return Counter({(name, name): self.matched, (name, ""): missed, ("", name): false})

    def scores(self) -> dict[str, float]:
        return {
            "precision": self.matched / max(1, self.found),
            "recall": self.matched / max(1, self.true),
            "f1": self.f1,
            "found": self.found,
            "true": self.true,
        }


@dataclass(frozen=True)
class Overlaps:
    """Intersection over union, (true, found), of the objects with the ids given."""

    true_ids: Array
    found_ids: Array
    iou: Array

    def pairs(self, least_iou: float) -> dict[int, int]:
        """The most pairs that reach `least_iou`, as true id to found id; overlap breaks ties."""
        from scipy.optimize import linear_sum_assignment

        allowed = self.iou >= least_iou
        worth = allowed * (1 + self.iou / (2 * max(1, min(self.iou.shape))))
        rows, columns = linear_sum_assignment(worth, maximize=True)
        return {
            int(self.true_ids[row]): int(self.found_ids[column])
            for row, column in zip(rows, columns, strict=True)
            if allowed[row, column]
        }

    def tally(self, least_iou: float) -> Tally:
        return Tally(len(self.pairs(least_iou)), len(self.found_ids), len(self.true_ids))


def overlaps(true: Array, found: Array) -> Overlaps:
    """Compare two (Y, X) label images, 0 being background. Ids need not be consecutive."""
    if true.shape != found.shape:
        raise ValueError(f"label images differ in shape: {true.shape} and {found.shape}")
    either = (true > 0) | (found > 0)
    # The leading zero keeps background at index 0 even where objects cover every pixel.
    true_ids, rows = np.unique(np.append(0, true[either]), return_inverse=True)
    found_ids, columns = np.unique(np.append(0, found[either]), return_inverse=True)
    size = (len(true_ids), len(found_ids))
    shared = np.bincount(rows * size[1] + columns, minlength=size[0] * size[1]).reshape(size)
    union = shared.sum(1, keepdims=True) + shared.sum(0, keepdims=True) - shared
    return Overlaps(true_ids[1:], found_ids[1:], (shared / union)[1:, 1:])


def pairs_within(first: Array, second: Array, reach: float) -> Array:
    """The pairs of indices, (N, 2), whose numbers differ by no more than `reach`."""
    order = np.argsort(second, kind="stable")
    starts = np.searchsorted(second[order], first - reach, "left")
    counts = np.searchsorted(second[order], first + reach, "right") - starts
    rows = np.repeat(np.arange(len(first)), counts)
    places = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(len(rows))
    return np.column_stack([rows, order[places]])


def near_pairs(first: Array, second: Array, reach: float) -> tuple[Array, Array]:
    """Of two (N, 2) sets of points, the pairs of indices within `reach`, and their distances."""
    pairs = pairs_within(first[:, 1], second[:, 1], reach)
    distances = np.hypot(*(first[pairs[:, 0]] - second[pairs[:, 1]]).T)
    return pairs[distances <= reach], distances[distances <= reach]
