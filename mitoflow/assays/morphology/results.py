"""The tables of cells by phenotype, and the features that explain each call on the page."""

from collections.abc import Mapping

import pandas as pd

from mitoflow.assays.morphology.edits import DRAWN, take_mask
from mitoflow.imaging import Array
from mitoflow.reports.evidence import Evidence
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.frequencies import CorrectingTabulator
from mitoflow.results.records import Record, Row
from mitoflow.statistics.groups import GROUP, controls_of
from mitoflow.statistics.summary import Withheld

MOST_UNCALLED = 0.05  # of a condition's cells


class PhenotypeTabulator(CorrectingTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.imputed, self.ranges = 0, self.metadata.get("ranges") or {}
        self.uncalled: dict[str, int] = {}  # by field

    def take_masks(self, record: Record, masks: Mapping[str, Array]) -> None:
        take_mask(record, masks["cells"], list(self.classes))

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        called = (cell for cell in objects if cell["original_class"] in self.classes)
        self.imputed += sum(cell["missing"] > 0 for cell in called)
        self.uncalled[entry["name"]] = sum(cell["class"] == DRAWN for cell in objects)
        return super().add(entry, record, objects)

    def withheld(self, fields: pd.DataFrame) -> Withheld:
        """The cells that the outliner got wrong are seldom of each class alike."""
        kept = fields[fields["left_out"] == ""]
        kept = kept.assign(uncalled=kept["field"].map(self.uncalled))
        counts = kept.groupby(GROUP)[["uncalled", "cells"]].sum()
        waiting = counts["uncalled"][counts["uncalled"] > MOST_UNCALLED * counts.sum(axis=1)]
        causes = {}
        for group, control in controls_of(fields).items():
            for side, where in ((control, "in the control, "), (group, "")):
                if group != control and side in waiting:
                    cause = f"{where}{waiting[side]:,} drawn cell(s) have no class yet"
                    causes[group] = {name: [cause] for name in self.classes}
        return causes

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        values = {name: [cell[name] for cell in objects] for name in self.metadata["features"]}
        return Evidence(features=values) if self.ranges else Evidence(details=values)

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        imputed = (
            f"{self.imputed:,} cell(s) have missing values, which were replaced by the training "
            "median."
        )
        waiting = sum(self.uncalled.values())
        uncalled = (
            f"{waiting:,} cell(s) were drawn or substantially reshaped, and are not counted yet. "
            "Give each a class in a review, or run again with the edited masks as --masks."
        )
        more = [(self.imputed, imputed), (waiting, uncalled)]
        return [*super().remarks(fields), *(remark for count, remark in more if count)]
