"""One measure in every group: its level, and its fold change over its control."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.imaging import Array
from mitoflow.statistics import inference, variation
from mitoflow.statistics.cultures import Cultures, Means, ratio
from mitoflow.statistics.doses import dose_amount
from mitoflow.statistics.groups import Key, keys_of, paired
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.plate_controls import PlateControls
from mitoflow.statistics.variation import Variation

Figures = dict[str, Any]


@dataclass(frozen=True)
class Pair:
    """A group and its control, with the rows of the cultures that they are compared by."""

    key: Key
    control_key: Key
    treated: list[int]
    control: list[int]
    paired: bool

    @property
    def testable(self) -> bool:
        return min(len(self.treated), len(self.control)) > 1


class Comparisons:
    """`replicates` has the cultures in which the measure was scored, a group's next to each other.

    `controls` has the groups that may be compared.
    """

    def __init__(
        self,
        replicates: pd.DataFrame,
        measure: Measure,
        controls: Mapping[Key, Key],
        by_plate: PlateControls | None = None,
    ) -> None:
        by_plate = by_plate or PlateControls()
        table = replicates[["replicate", *measure.sums]]
        if by_plate.cultures:
            table = pd.concat([table, pd.DataFrame(by_plate.cultures)])
        self.measure, self.cultures = measure, _cultures(table, measure)
        self.replicate_of = table["replicate"].to_numpy(str)
        self.on_own_plates = {
            key: {name: len(replicates) + number for name, number in facing.items()}
            for key, facing in by_plate.facing.items()
        }
        self.rows: dict[Key, dict[str, int]] = defaultdict(dict)
        for row, key in enumerate(keys_of(replicates)):
            self.rows[key][self.replicate_of[row]] = row
        self.number = {key: number for number, key in enumerate(self.rows)}
        every = _stacked([list(rows.values()) for rows in self.rows.values()])
        self.levels = self.cultures.means(*every)
        self.pairs = [
            self._pair(key, control)
            for key, control in controls.items()
            if key != control and key in self.rows and control in self.rows
        ]
        self.figures: dict[Key, Figures] = {key: {} for key in self.rows}
        if self.pairs:
            self._compare()
        if self.rows:
            self._describe(*every)

    def _pair(self, key: Key, control_key: Key) -> Pair:
        sides = self.rows[key], self.rows[control_key]
        shared = sorted(paired(*sides))
        facing = sides[1] | self.on_own_plates.get(key, {})
        treated, control = ([side[name] for name in shared] for side in (sides[0], facing))
        # A control with no event in just these replicates gives no ratio, though it has a level.
        level = self.levels.value[self.number[control_key]]
        if shared and 0 < level != 1:
            seen = np.mean(self.cultures.events[control] / self.cultures.totals[control])
            if seen <= 0 or (self.cultures.binomial and seen >= 1):
                shared = []
        if not shared:
            treated, control = (list(side.values()) for side in sides)
        return Pair(key, control_key, treated, control, bool(shared))

    def _compare(self) -> None:
        pairs, totals = self.pairs, self.cultures.totals

        def side(rows: list[list[int]]) -> Means:
            sizes = [
                1 / (1 / totals[pair.treated] + 1 / totals[pair.control])
                if pair.paired
                else totals[own]
                for pair, own in zip(pairs, rows, strict=True)
            ]
            return self.cultures.means(*_stacked(rows), np.concatenate(sizes))

        treated, control = side([p.treated for p in pairs]), side([p.control for p in pairs])
        base = self.levels.value[[self.number[pair.control_key] for pair in pairs]]
        # What the group would show in all the control's replicates, at the same odds ratio.
        value = treated.value * ratio(base, control.value)
        if self.cultures.binomial:
            value /= value + (1 - treated.value) * ratio(1 - base, 1 - control.value)
        treated, control = treated.moved_to(value), control.moved_to(base)
        self.levels = _with_rows(self.levels, [self.number[pair.key] for pair in pairs], treated)

        folds = value / np.where(base > 0, base, np.nan)
        self.variation = self._variation()
        tested = np.full((len(pairs), 3), np.nan)
        if any(pair.testable for pair in pairs):
            tested = np.column_stack(inference.fold_tests(treated, control, self.variation))
        for pair, level, fold, test in zip(pairs, base, folds, tested.tolist(), strict=True):
            self.figures[pair.key] |= {"control_level": level, "fold_change": fold}
            self.figures[pair.key]["comparison"] = "paired" if pair.paired else "unpaired"
            if pair.testable:
                names = "fold_change_low", "fold_change_high", "p_unadjusted"
                self.figures[pair.key] |= dict(zip(names, test, strict=True))

    def _variation(self) -> Variation:
        """The groups of one control share it; paired and independent cultures have one each."""
        families: dict[tuple[tuple[int, ...], bool], list[int]] = defaultdict(list)
        for place, pair in enumerate(self.pairs):
            if pair.testable:
                facing = self.on_own_plates.get(pair.key, {}) if pair.paired else {}
                control = tuple((self.rows[pair.control_key] | facing).values())
                families[control, pair.paired].append(place)
        found = Variation.none(len(self.pairs))
        for (control, is_paired), places in families.items():
            members = [self.pairs[place].treated for place in places]
            rows, groups = _stacked([list(control), *members])
            replicates = self.replicate_of[rows] if is_paired else None
            found.variances[places], found.probabilities[places] = variation.pooled(
                self.cultures, rows, groups, replicates
            )
        return found

    def _describe(self, rows: Array, groups: Array) -> None:
        cultures = self.cultures
        spread = variation.within_groups(cultures, rows, groups)
        low, high = inference.level_limits(self.levels, spread)
        counted = cultures.events if self.measure.per else cultures.totals
        columns = {
            "replicates": np.bincount(groups, self.replicate_of[rows] != "").astype(int),
            self.measure.counted: np.bincount(groups, counted[rows]).round().astype(int),
            self.measure.quantity: self.levels.value,
            "ci_low": low,
            "ci_high": high,
            "observed": np.bincount(groups, (cultures.events / cultures.totals)[rows])
            / np.bincount(groups),
            "total": np.bincount(groups, cultures.totals[rows]),
        }
        for name, values in columns.items():
            for figures, value in zip(self.figures.values(), values.tolist(), strict=True):
                figures[name] = value

    def trends(self, in_no_series: set[Key]) -> list[Figures]:
        """For each drug with two or more doses, from its control up."""
        series: dict[tuple[Key, Key], list[int]] = defaultdict(list)
        for place, pair in enumerate(self.pairs):
            if pair.testable and dose_amount(pair.key[3]) > 0 and pair.key not in in_no_series:
                series[pair.key[:3], pair.control_key].append(place)
        found = []
        for ((arm, time, condition), control), places in series.items():
            keys = sorted((self.pairs[p].key for p in places), key=lambda key: dose_amount(key[3]))
            rows = [self.number[key] for key in (control, *keys)]
            if len(keys) > 1 and self.levels.value[rows].any():
                # Independent cultures vary more, so theirs is the variation of a mixed series.
                at = [min(places, key=lambda place: self.pairs[place].paired)]
                spread = Variation(self.variation.variances[at], self.variation.probabilities[at])
                trend = inference.trend(self.levels, rows, spread)
                found.append(
                    {"arm": arm, "time": time, "condition": condition, "doses": len(keys)}
                    | {"fold_change_per_step": trend.value, "p_unadjusted": trend.p_value}
                )
        return found


def _cultures(replicates: pd.DataFrame, measure: Measure) -> Cultures:
    events, totals = replicates[[measure.events, measure.total]].to_numpy(float).T
    extra = replicates[measure.extra_variance] if measure.extra_variance else 0 * totals
    shifts = replicates[list(measure.shared_errors)].to_numpy(float)
    extra = np.nan_to_num(np.asarray(extra, float)).clip(0)
    return Cultures(events, totals, extra, np.nan_to_num(shifts), binomial=not measure.per)


def _stacked(groups: list[list[int]]) -> tuple[Array, Array]:
    """All the rows, and the group of each."""
    rows = np.array([row for group in groups for row in group], int)
    return rows, np.repeat(np.arange(len(groups)), np.array([len(g) for g in groups], int))


def _with_rows(means: Means, rows: list[int], new: Means) -> Means:
    columns: dict[str, Any] = {
        field.name: np.copy(getattr(means, field.name))
        for field in fields(means)
        if field.name != "binomial"
    }
    for name, column in columns.items():
        column[rows] = getattr(new, name)
    return replace(means, **columns)
