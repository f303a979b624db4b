"""Which nuclei and micronuclei are positive for each marker, and how many."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints import exposure
from mitoflow.assays.micronuclei.endpoints.thresholds import KINDS, Batch, Stain, thresholds
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inputs.measured import measured_channels
from mitoflow.reports import links
from mitoflow.results.records import Record, Row
from mitoflow.statistics.gating import FAINTEST
from mitoflow.statistics.groups import GROUP, Key, controls_of
from mitoflow.statistics.measures import Measure

WHOLE = (*SCORED, "condensed")  # PH3 and others mark the very cells that are not scored
COLUMNS = ("mean", "total", "background", "saturated", "positive")
SATURATED = 0.05  # of an object's pixels; with more, its mean is only a lower limit
MOST_UNKNOWN = 0.05  # of a group's objects, which are saturated and yet under the threshold
THRESHOLD_COLUMNS = ("marker", "objects", "batch", "threshold", "rule", "controls", "positive")


def positive_measure(marker: str, kind: str) -> Measure:
    name = f"{marker}_positive" + ("_micronuclei" if kind == "micronuclei" else "")
    return Measure(name, name, f"{marker}_{kind}", kind, title=f"{marker}-positive {kind}")


class Markers:
    """The fields are seen twice: `learn` sets the thresholds from the first time."""

    def __init__(self, typed: Sequence[str | int], settings: CountSettings) -> None:
        self.names, self.settings = list(measured_channels(typed)), settings
        self.measures = [positive_measure(name, kind) for name in self.names for kind in KINDS]
        self.stains: dict[str, dict[str, Stain]] = {name: {} for name in self.names}
        self.batches: dict[tuple[str, str], list[Batch]] = {}  # by marker and kind
        self._thresholds: dict[tuple[str, str, str], float] = {}  # and by field
        self._unknown: dict[str, dict[str, int]] = defaultdict(dict)  # by measure and field
        given = {*settings.marker_threshold, *settings.micronucleus_marker_threshold} - {"all"}
        if self.names and (unknown := sorted(given - set(self.names))):
            raise MitoflowError(
                f"a threshold is set for {unknown[0]}, but the markers are {', '.join(self.names)}"
            )

    def columns(self, kind: str) -> list[str]:
        endings = (*COLUMNS, "spill", "ratio") if kind == "micronuclei" else COLUMNS
        return [f"{name}_{ending}" for name in self.names for ending in endings]

    def add(self, field: str, record: Record, nuclei: list[Row], micronuclei: list[Row]) -> Row:
        """Complete the rows, which are as reviewed, and return the field's figures."""
        figures: Row = {}
        for name in self.names:
            counted = {
                "nuclei": [row for row in nuclei if row["class"] in WHOLE],
                "micronuclei": [row for row in micronuclei if row["scored"]],
            }
            means, numbers = {}, {}
            for kind, rows in zip(KINDS, (nuclei, micronuclei), strict=True):
                threshold = self._thresholds.get((name, kind, field))
                for row in rows:
                    row[f"{name}_positive"] = _is_positive(row, name, threshold)
                # An object that a person added has no outline, and so no intensity.
                measured = [row for row in counted[kind] if row.get(f"{name}_mean") is not None]
                means[kind] = np.array([_own_light(row, name) for row in measured], float)
                numbers[kind] = np.array([row["nucleus"] or 0 for row in measured], np.int32)
                measure = positive_measure(name, kind)
                positive = np.nan if threshold is None else int(np.sum(means[kind] > threshold))
                figures |= {measure.total: len(measured), measure.events: positive}
                self._unknown[measure.name][field] = sum(
                    _saturated(row, name) and not row[f"{name}_positive"] for row in measured
                )
            stain = self.stains[name][field] = Stain(means, numbers, **record["markers"][name])
            figures[f"{name}_median"] = np.median(means["nuclei"]) if len(means["nuclei"]) else None
            _add_ratios(name, nuclei, micronuclei, FAINTEST * (stain.noise or 0))
        return figures

    def learn(self, first: "Markers", fields: pd.DataFrame) -> None:
        for name in self.names:
            given = {kind: self.settings.given_threshold(name, kind) for kind in KINDS}
            for kind, batches in thresholds(fields, first.stains[name], given).items():
                self.batches[name, kind] = batches
                self._thresholds |= {
                    (name, kind, field): batch.gate.threshold
                    for batch in batches
                    if batch.gate
                    for field in batch.fields
                }

    def withheld(self, fields: pd.DataFrame) -> Iterator[tuple[Key, str, str]]:
        """Each group and measure that the marker's own images keep from a comparison, and why."""
        if not self.names:
            return
        controls = controls_of(fields)
        groups = dict(iter(_counting(fields).groupby(GROUP)))
        for (name, kind), (key, group) in product(self.batches, groups.items()):
            measure, control = positive_measure(name, kind), groups.get(controls.get(key), group)
            unknown = self._unknown[measure.name]
            sides = {"": group, "in the control, ": control}
            types = {
                self.stains[name][field].pixel_type
                for side in sides.values()
                for field in side["field"]
            }
            saturated = [
                where
                for where, side in sides.items()
                if side["field"].map(unknown).sum() > MOST_UNKNOWN * side[measure.total].sum()
            ]
            if group[measure.events].isna().all():
                yield key, measure.name, f"no threshold could be set for {name}"
            elif len(types) > 1:
                yield key, measure.name, f"{name} is stored as {' and as '.join(sorted(types))}"
            elif saturated:
                yield key, measure.name, f"{saturated[0]}{name} is saturated below its threshold"
            elif cause := self._other_exposure(name, kind, group, control):
                yield key, measure.name, cause

    def _other_exposure(
        self, name: str, kind: str, group: pd.DataFrame, control: pd.DataFrame
    ) -> str:
        stains = self.stains[name]
        if group is control or (gain := exposure.gain(group, control, stains)) == 1:
            return ""
        relative = [
            stains[field].means[kind] / threshold
            for field in group["field"]
            if (threshold := self._thresholds.get((name, kind, field)))
        ]
        if not exposure.decides(gain, np.concatenate([[], *relative])):
            return ""
        return (
            f"the background of {name} is {gain:.2g} times the control's, as after another exposure"
        )

    def examples(self, name: str, kind: str, batch: Batch, edges: Array) -> dict[int, str]:
        """For each bin of a histogram that has an object, the page's address of one."""
        found: dict[int, str] = {}
        for field in batch.counting:
            stain = self.stains[name][field]
            bins, firsts = np.unique(np.digitize(stain.means[kind], edges) - 1, return_index=True)
            for place, number in zip(bins.tolist(), stain.nuclei[kind][firsts], strict=True):
                if place not in found:
                    found[place] = links.object(field, number)
        return found

    def table(self) -> pd.DataFrame:
        rows = [
            (name, kind, batch.name, *_described(batch))
            for (name, kind), batches in self.batches.items()
            for batch in batches
        ]
        return pd.DataFrame(rows, columns=THRESHOLD_COLUMNS)

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        lines = []
        for (name, kind), batches in self.batches.items():
            measure = positive_measure(name, kind)
            positive, total = _counting(fields)[[measure.events, measure.total]].dropna().sum()
            if total:
                cuts = sorted({batch.gate.threshold for batch in batches if batch.gate})
                above = " to ".join(f"{cut:g}" for cut in dict.fromkeys([cuts[0], cuts[-1]]))
                lines.append(f"{name}: {positive:,.0f} of {total:,.0f} {kind} are above {above}")
        return lines

    def notes(self) -> Iterator[str]:
        for (name, kind), batches in self.batches.items():
            unset = [batch for batch in batches if not batch.gate and batch.everything.size]
            option = "marker_threshold" if kind == "nuclei" else "micronucleus_marker_threshold"
            if unset:
                yield (
                    f"No threshold could be set for {name} in {kind}: there are too few controls "
                    f"to tell negative from positive. Give one with --set {option}.{name}=VALUE."
                )
            elif all(batch.may_be_all_positive for batch in batches):
                yield (
                    f"All the control's {kind} are stained for {name}, so positive means brighter "
                    "than they are. If the controls are themselves positive, use --set "
                    f"{option}.{name}=VALUE."
                )


def _counting(fields: pd.DataFrame) -> pd.DataFrame:
    return fields[(fields["left_out"] == "") & (fields["role"] != "start")]


def _described(batch: Batch) -> tuple[Any, ...]:
    if not batch.gate:
        return np.nan, "", len(batch.controls), np.nan
    above = batch.controls > batch.gate.threshold
    return batch.gate.threshold, batch.gate.rule, above.size, above.mean() if above.size else np.nan


def _is_positive(row: Mapping[str, Any], name: str, threshold: float | None) -> bool | None:
    if threshold is None or row.get(f"{name}_mean") is None:
        return None
    return _own_light(row, name) > threshold


def _own_light(row: Mapping[str, Any], name: str) -> float:
    """A micronucleus must not be positive by the light of the nucleus that it touches."""
    return row[f"{name}_mean"] - (row.get(f"{name}_spill") or 0)


def _saturated(row: Mapping[str, Any], name: str) -> bool:
    return row[f"{name}_saturated"] > SATURATED


def _add_ratios(name: str, nuclei: list[Row], micronuclei: list[Row], faintest: float) -> None:
    """None where either is saturated, or the parent cannot be told from the background."""
    usable = {
        row["nucleus"]: mean
        for row in nuclei
        if (mean := row.get(f"{name}_mean") or 0) > faintest and not _saturated(row, name)
    }
    for row in micronuclei:
        mean, parent = row.get(f"{name}_mean"), usable.get(row["nucleus"])
        if mean is not None and parent and not _saturated(row, name):
            row[f"{name}_ratio"] = mean / parent
