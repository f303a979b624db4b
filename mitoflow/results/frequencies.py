"""Frequencies of cells by class, corrected for the errors of the model that called them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mitoflow.imaging import Array
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.classes import CellTabulator
from mitoflow.results.records import Record, Row
from mitoflow.statistics.mixture import Calibration, unmix
from mitoflow.statistics.summary import REPLICATE, Summary, Withheld, summarise

UNCORRECTED = (
    "This model is from an earlier release and has no calibration. Frequencies are raw counts of "
    "its calls, so misclassification biases them towards equal proportions. Train it again to "
    "get corrected frequencies."
)


class CorrectingTabulator(CellTabulator):
    """The run's metadata may have the model's `calibration`. Each culture is corrected apart."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        stored = self.metadata.get("calibration")
        self.calibration = Calibration.of(stored) if stored else None
        self.scored: dict[str, Array] = {}  # a row of probabilities, then a person's class or -1
        self.before_review: dict[str, Array] = {}  # the same, of the fields that a person changed

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        places = {name: place for place, name in enumerate(self.classes)}

        def table(call: str, with_decisions: bool) -> Array:
            rows = [
                [cell[f"p_{name}"] or 0 for name in places]
                + [places[cell[call]] if with_decisions and cell.get("decided") else -1]
                for cell in objects
                if cell[call] in places
            ]
            return np.array(rows, np.float32).reshape(-1, len(places) + 1)

        self.scored[entry["name"]] = table("class", True)
        if any(cell.get("decided") or cell["class"] != cell["original_class"] for cell in objects):
            self.before_review[entry["name"]] = table("original_class", False)
        return super().add(entry, record, objects)

    def withheld(self, fields: pd.DataFrame) -> Withheld:
        return {}

    def summarise(self, fields: pd.DataFrame) -> Summary:
        """Gives `fields` the columns `estimated_<class>`, which its fractions then follow."""
        return self._summary(fields, self.scored)

    def unreviewed(self, fields: pd.DataFrame) -> Summary:
        """The corrected frequencies as they were before any decision on a cell."""
        scored = self.scored | self.before_review
        return self._summary(fields.assign(cells=[len(scored[f]) for f in fields["field"]]), scored)

    def _summary(self, fields: pd.DataFrame, scored: Mapping[str, Array]) -> Summary:
        control, withheld = self.run["control"], self.withheld(fields)
        if not self.calibration:
            summary = summarise(fields, self.measures, control, withheld=withheld)
            notes = [UNCORRECTED] if len(self.classes) > 1 else []
            return replace(summary, notes=[*summary.notes, *notes])
        estimates, measures = self._unmixed(fields, scored, self.calibration), []
        errors: dict[str, Array] = {}
        for measure, (counts, variance, *shifts) in zip(self.measures, estimates.T, strict=True):
            events = f"estimated_{measure.name}"
            fields[events] = counts.round(3)
            fields[measure.column] = fields[events] / fields[measure.total].replace(0, np.nan)
            shared = {f"shift{number}_{events}": shift for number, shift in enumerate(shifts)}
            errors |= shared | {f"variance_{events}": variance}
            measures.append(
                replace(
                    measure,
                    events=events,
                    extra_variance=f"variance_{events}",
                    shared_errors=tuple(shared),
                )
            )
        called = [measure.events for measure in self.measures]
        table = pd.concat([fields, pd.DataFrame(errors, fields.index)], axis=1)
        return summarise(table, measures, control, also_sum=called, withheld=withheld)

    def _unmixed(
        self, fields: pd.DataFrame, scored: Mapping[str, Array], calibration: Calibration
    ) -> Array:
        """(fields, 2 + errors, classes): counts, their excess variance, and their shifts."""
        estimates = np.zeros((len(fields), 2 + len(calibration.errors), len(self.classes)))
        apart = fields["field"].where(fields["left_out"] != "", "")
        for rows in fields.groupby([*REPLICATE, "role", apart]).indices.values():
            parts = [scored[name] for name in fields["field"].iloc[rows]]
            calls, owners = np.concatenate(parts), np.repeat(rows, list(map(len, parts)))
            if len(calls):
                found = unmix(calls[:, :-1].astype(float), calls[:, -1].astype(int), calibration)
                variance = np.broadcast_to(found.excess_variance / len(calls), calls[:, :-1].shape)
                by_cell = np.stack([found.memberships, variance, *found.shifts], 1)
                np.add.at(estimates, owners, by_cell)
        return estimates
