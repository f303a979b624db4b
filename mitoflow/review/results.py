"""A results folder, opened for review. The server and the napari plugin both work through it."""

import heapq
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import declared
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.masks import read_mask
from mitoflow.results.analysis import Entry, Tabulator
from mitoflow.results.decided import labelling_decisions
from mitoflow.results.decision_checks import store_decisions
from mitoflow.results.decisions import Decision, Fields, as_decision, is_on_object
from mitoflow.results.engine import revise
from mitoflow.results.folder import read_run, require_records
from mitoflow.results.outputs import Outcome
from mitoflow.results.records import Record, RecordFiles, Row, mask_name
from mitoflow.results.review import Review, called_objects
from mitoflow.results.review_log import ReviewLog
from mitoflow.review.originals import Originals
from mitoflow.storage import write_bytes

REPEAT_DISCOUNT = 0.9  # for each object before it of the same field and call


class Results:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self.run = read_run(Path(folder))
        require_records(Path(folder), self.run)
        self.analyser = declared(self.run["assay"]).prediction.Predictor
        self.tabulator: Tabulator = self.analyser.tabulator(self.run)
        self.noun, self.calls = self.tabulator.noun, list(self.tabulator.calls())
        self.mask_kinds = self.analyser.mask_kinds
        self.fields, self.log = Fields(self.run["fields"]), ReviewLog(self.folder, self.run)
        self.entries = self.fields.entries
        self.originals = Originals(self.run, self.analyser.selection)

    def entry(self, field: str) -> Entry:
        if field not in self.entries:
            raise MitoflowError(f"the results have no field {field!r}")
        return self.entries[field]

    def record(self, field: str) -> Record:
        return RecordFiles(self.folder, self.entry(field)["stem"]).load()

    def in_force(self) -> list[Decision]:
        return self.fields.in_force(self.log.history())

    def objects(self, field: str) -> list[Row]:
        """As reviewed, with the model's call in `original_class`."""
        review = Review(self.in_force(), self.tabulator, self.folder)
        return review.objects(self.entry(field), self.record(field))

    def decide(self, decisions: Iterable[Mapping[str, Any]], by: str | None = None) -> None:
        """Each has the columns of a review file. All are on disk on return, or none is."""
        checked = [
            as_decision(decision, self.noun, f"decision {number}")
            for number, decision in enumerate(decisions, 1)
        ]
        store_decisions(self.folder, self.tabulator, checked, by)

    def image(self, field: str, frame: int = 0) -> Array:
        """(C, Y, X), from the original files."""
        return self.originals.image(self.entry(field)["name"], frame)

    def mask(self, field: str, kind: str) -> Array:
        """(Y, X) int32, as it was last saved."""
        path, record = self._mask_path(field, kind), self.record(field)
        files = RecordFiles(self.folder, self.entry(field)["stem"])
        edited = files.read_edits(record)
        return edited[kind] if edited else read_mask(path, files.shape(record))

    def save_mask(self, field: str, kind: str, labels: Array) -> None:
        path, record = self._mask_path(field, kind), self.record(field)
        files = RecordFiles(self.folder, self.entry(field)["stem"])
        shape = files.shape(record)
        if labels.shape != shape or labels.dtype.kind not in "biu" or labels.min() != 0:
            raise MitoflowError(
                f"a mask of {field} must be whole numbers on a background of 0, of shape {shape}"
            )
        if (edited := files.edited(record).get(kind, path)) != path:
            raise MitoflowError(f"{edited} replaces this mask; move it away first")
        if (labels != self.mask(field, kind)).any():  # else it would count as edited
            write_bytes(path, Runs.of(labels).tiff(record.get("pixel_size")))

    def _mask_path(self, field: str, kind: str) -> Path:
        if kind not in self.mask_kinds:
            raise MitoflowError(f"{self.run['assay']} keeps no mask of {kind}")
        return self.folder / mask_name(self.entry(field)["stem"], kind)

    def rebuild(self) -> Outcome:
        """Work the decisions, the audit and any edited masks into the tables and the report."""
        return revise(self.folder, self.analyser)

    def most_instructive(self, limit: int) -> list[Row]:
        """The undecided objects whose calls are most in doubt, spread over fields and calls."""
        return [row for _, row in heapq.nlargest(limit, self._undecided(), lambda pair: pair[0])]

    def _undecided(self) -> Iterator[tuple[float, Row]]:
        decisions = labelling_decisions(self.folder, self.run)
        rejected = Review(decisions, self.tabulator).rejected
        decided = {(row["field"], row["number"]) for row in decisions if is_on_object(row)}
        for name in (name for name in self.entries if name not in rejected):
            record, worth = self.record(name), dict[str, float]()
            objects = called_objects(self.tabulator, name, record)
            doubted = zip(self.tabulator.doubts(record, objects), objects, strict=True)
            for doubt, row in sorted(doubted, key=lambda pair: -pair[0]):
                call = row["original_class"]
                is_called = call in self.tabulator.classes and doubt > 0
                if is_called and (name, str(row[self.noun])) not in decided:
                    worth[call] = worth.get(call, 1) * REPEAT_DISCOUNT
                    yield doubt * worth[call], row
