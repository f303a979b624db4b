"""The tables of cells by phenotype, and the features that explain each call on the page."""

from collections.abc import Mapping

import pandas as pd

from mitoflow.assays.morphology.edits import DRAWN, take_mask
from mitoflow.imaging import Array
from mitoflow.reports.evidence import Evidence
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.frequencies import CorrectingTabulator
from mitoflow.results.records import Record, Row


class PhenotypeTabulator(CorrectingTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.imputed, self.ranges = 0, self.metadata.get("ranges") or {}
        self.uncalled = 0

    def take_masks(self, record: Record, masks: Mapping[str, Array]) -> None:
        take_mask(record, masks["cells"])

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        called = (cell for cell in objects if cell["original_class"] in self.classes)
        self.imputed += sum(cell["missing"] > 0 for cell in called)
        self.uncalled += sum(cell["class"] == DRAWN for cell in objects)
        return super().add(entry, record, objects)

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        values = {name: [cell[name] for cell in objects] for name in self.metadata["features"]}
        return Evidence(features=values) if self.ranges else Evidence(details=values)

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        imputed = f"{self.imputed:,} cell(s) lack a value, for which the training median stood in."
        uncalled = (
            f"{self.uncalled:,} cell(s) were drawn or much reshaped, and are not counted until you "
            "give each a class in a review, or run again with the masks as --masks."
        )
        more = [(self.imputed, imputed), (self.uncalled, uncalled)]
        return [*super().remarks(fields), *(remark for count, remark in more if count)]
