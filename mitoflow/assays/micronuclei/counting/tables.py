"""From the records of fields to the rows of the tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.counting.classes import ABNORMAL, CLASSES, COLOURS, SCORED
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.reports.embedding import Album
from mitoflow.results.analysis import Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, rows_of
from mitoflow.results.review import REJECTED
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import GROUP, Summary, summarise

MEASURES = (
    Measure("micronucleated", "micronucleated", "scored"),
    Measure("abnormal", "abnormal", "scored"),
)
COUNTS = (*reversed(CLASSES), REJECTED)
NUCLEUS_COLUMNS = (
    *("field", "nucleus", "x", "y", "area", "class", "micronuclei", "area_um2"),
    *("intensity", "solidity", "notch", "original_class"),
)
MICRONUCLEUS_COLUMNS = (
    *("field", "micronucleus", "nucleus", "x", "y", "area", "scored", "not_scored", "area_um2"),
    *("relative_diameter", "relative_intensity", "touching", "gap", "confidence"),
)
FEWEST_FIELDS_TO_COMPARE = 3


def _with_microns(rows: Iterable[Row], microns: float | None) -> list[Row]:
    return [row | {"area_um2": row["area"] * microns**2 if microns else None} for row in rows]


def object_rows(name: str, record: Record, reviewed: list[Row]) -> tuple[list[Row], list[Row]]:
    """The nuclei and micronuclei of a field, after a person's calls on the nuclei."""
    nuclei, calls = _with_microns(reviewed, record["pixel_size"]), {}
    for row in nuclei:
        if row["class"] != row["original_class"]:
            row["micronuclei"] = int(row["class"] == "micronucleated")
            calls[row["nucleus"]] = row["class"]
        if not record["shows_micronuclei"]:
            row["micronuclei"] = None
    micronuclei = _with_microns(rows_of(record["micronuclei"], name), record["pixel_size"])
    for number, row in enumerate(micronuclei, 1):
        if row["scored"] and calls.get(row["nucleus"], "micronucleated") != "micronucleated":
            row["scored"], row["not_scored"] = False, "review"
        row["micronucleus"], row["nucleus"] = number, row["nucleus"] or None
    return nuclei, micronuclei


def field_figures(record: Record, nuclei: Sequence[Row]) -> Row:
    classes = Counter(row["class"] for row in nuclei)
    counts: Row = {name: classes[name] for name in COUNTS} | {
        "nuclei": len(nuclei) - classes[REJECTED],
        "scored": sum(classes[name] for name in SCORED),
        "abnormal": sum(classes[name] for name in ABNORMAL),
    }
    if not record["shows_micronuclei"]:
        counts["micronucleated"] = counts["abnormal"] = float("nan")
    described = ("diameter", "pixels", "pixel_size", "sharpness", "saturated", "note")
    return counts | {name: record[name] for name in described}


class CountTabulator(Tabulator):
    objects, noun, classes, measures = "nuclei", "nucleus", COLOURS, MEASURES
    columns = {"nuclei": NUCLEUS_COLUMNS, "micronuclei": MICRONUCLEUS_COLUMNS}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.settings, self.cytoskeleton = CountSettings(**self.parameters["scoring"]), False

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        nuclei, micronuclei = object_rows(entry["name"], record, objects)
        self.cytoskeleton |= record["cytoskeleton_used"]
        return field_figures(record, nuclei), {"nuclei": nuclei, "micronuclei": micronuclei}

    def left_out(self, fields: pd.DataFrame) -> pd.Series:
        sharpness, settings = fields["sharpness"].astype(float), self.settings
        alike = sharpness.groupby([fields["diameter"], fields["pixels"]])
        usual = alike.transform("median").where(
            alike.transform("count") >= FEWEST_FIELDS_TO_COMPARE
        )
        blurred = (sharpness < settings.least_sharpness) | (
            sharpness < settings.least_relative_sharpness * usual
        )
        left_out = pd.Series("", fields.index).mask(blurred, "blurred")
        return left_out.mask(fields["saturated"] > settings.most_saturated, "saturated")

    def summarise(self, fields: pd.DataFrame) -> Summary:
        # Nuclei too small to show micronuclei must not dilute the frequency among those that do.
        pooled = fields.assign(judged=fields["scored"].where(fields["micronucleated"].notna()))
        measures = [Measure(measure.name, measure.events, "judged") for measure in MEASURES]
        return summarise(pooled, measures, self.run["control"], self.settings, (*COUNTS, "scored"))

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        return [f"{len(fields)} field(s), {fields['nuclei'].sum():,} nuclei"] + [
            f"{count} field(s) {prefix}: {text}"
            for column, prefix in (("left_out", "left out"), ("note", "with a note"))
            for text, count in fields[column][fields[column] != ""].value_counts().head(5).items()
        ]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        totals = summary.replicates.groupby(GROUP, sort=False)[["abnormal", *CLASSES]]
        return {
            "settings": self.settings,
            "cytoskeleton": self.cytoskeleton,
            "totals": totals.sum(min_count=1).reset_index(),
        }
