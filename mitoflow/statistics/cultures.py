"""The counts of one measure in each culture, and their means by group."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mitoflow.imaging import Array

FULL_WEIGHT = 1 / 3  # of the largest culture's size; a smaller one counts for less


@dataclass(frozen=True)
class Means:
    """For each group, a mean of its cultures and what makes it uncertain. Arrays are (G,)."""

    value: Array
    size: Array  # the mean is as precise as one count of this total
    extra: Array  # its variance beyond that of counting
    shifts: Array  # (G, S): how far each shared error moves it
    leverage: Array  # times the variance between cultures, this is what it adds on the link scale
    binomial: bool

    def variance_of_one(self, value: Array) -> Array:
        return value * (1 - value) if self.binomial else value

    def link(self, value: Array) -> Array:
        """The logit or the log. Half an event keeps it finite."""
        least = 0.5 / (self.size + self.binomial)
        others = np.maximum(1 - value, least) if self.binomial else 1
        return np.log(np.maximum(value, least) / others)

    def moved_to(self, value: Array) -> "Means":
        """As precise as before on the link scale."""
        stretch = ratio(self.variance_of_one(value), self.variance_of_one(self.value))
        shifts = self.shifts * stretch[:, None]
        return replace(
            self,
            value=value,
            size=self.size / stretch,
            extra=self.extra * stretch**2,
            shifts=shifts,
        )


@dataclass(frozen=True)
class Cultures:
    """A row for each replicate of each group. Every total is above 0."""

    events: Array
    totals: Array
    extra: Array  # the variance of the events beyond that of counting
    shifts: Array  # (N, S), in events
    binomial: bool

    def means(self, rows: Array, groups: Array, sizes: Array | None = None) -> Means:
        """Of `rows`, by `groups`, which count from 0. `sizes` set the weights, if given."""
        totals = self.totals[rows]
        sizes = totals if sizes is None else sizes
        largest = np.zeros(groups.max(initial=-1) + 1)
        np.maximum.at(largest, groups, sizes)
        weights = np.minimum(1, sizes / (FULL_WEIGHT * largest[groups]))
        weights /= np.bincount(groups, weights)[groups]

        def summed(values: Array) -> Array:
            return np.bincount(groups, values).astype(float)

        slopes = weights / (self.counting_variance(self.linked[rows], rows) * totals)
        shifts = [summed(weights * shift / totals) for shift in self.shifts[rows].T]
        value = summed(weights * self.events[rows] / totals).round(15)
        return Means(
            value.clip(0, 1 if self.binomial else None),
            1 / summed(weights**2 / totals),
            summed(weights**2 * self.extra[rows] / totals**2),
            np.reshape(shifts, (len(shifts), len(largest))).T,
            summed(slopes**2) / summed(slopes) ** 2,
            self.binomial,
        )

    @cached_property
    def linked(self) -> Array:
        """Each culture's empirical logit, or log rate."""
        events = self.events.clip(0, self.totals if self.binomial else None)
        return np.log(
            (events + 0.5) / (self.totals - events + 0.5 if self.binomial else self.totals)
        )

    def counting_variance(self, linked: Array, rows: Array) -> Array:
        """Of `linked` in these rows, if that is what they are expected to have."""
        totals = self.totals[rows]
        if self.binomial:
            return (2 + 2 * np.cosh(linked)) / (totals + 1)
        return np.exp(-linked) / totals


def ratio(above: Array, below: Array) -> Array:
    """1 where `below` is 0."""
    return np.divide(above, below, out=np.ones(np.shape(above)), where=below > 0)
