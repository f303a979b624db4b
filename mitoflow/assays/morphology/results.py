"""The tables of cells by phenotype, and the features that explain each call on the page."""

import pandas as pd

from mitoflow.reports.evidence import Evidence
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.frequencies import CorrectingTabulator
from mitoflow.results.records import Record, Row


class PhenotypeTabulator(CorrectingTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.imputed, self.ranges = 0, self.metadata.get("ranges") or {}

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        called = (cell for cell in objects if cell["original_class"] in self.classes)
        self.imputed += sum(cell["missing"] > 0 for cell in called)
        return super().add(entry, record, objects)

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        values = {name: [cell[name] for cell in objects] for name in self.metadata["features"]}
        return Evidence(features=values) if self.ranges else Evidence(details=values)

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        imputed = f"{self.imputed:,} cell(s) lack a value, for which the training median stood in."
        return [*super().remarks(fields), *([imputed] if self.imputed else [])]
