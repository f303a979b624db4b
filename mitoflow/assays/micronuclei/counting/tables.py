"""From the records of fields to the rows of the tables."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.counting.classes import ABNORMAL, CLASSES, SCORED
from mitoflow.assays.micronuclei.counting.records import Record
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.statistics.design import DESIGN_COLUMNS, Design
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.review import REJECTED
from mitoflow.statistics.summary import Summary, summarise, with_fractions

Row = dict[str, Any]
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


def _rows(name: str, record: Record, table: str, number: str) -> Iterator[Row]:
    columns, microns = record[table], record["pixel_size"]
    for index, values in enumerate(zip(*columns.values(), strict=True), 1):
        row = dict(zip(columns, values, strict=True)) | {"field": name, number: index}
        row["area_um2"] = row["area"] * microns**2 if microns else None
        yield row


def object_rows(name: str, record: Record, calls: Mapping[int, str]) -> tuple[list[Row], list[Row]]:
    """The nuclei and micronuclei of a field, with a person's `calls` in place of the program's."""
    nuclei = list(_rows(name, record, "nuclei", "nucleus"))
    for row in nuclei:
        row["original_class"] = row["class"]
        row["class"] = calls.get(row["nucleus"], row["class"])
        if row["class"] != row["original_class"]:
            row["micronuclei"] = int(row["class"] == "micronucleated")
        if not record["shows_micronuclei"]:
            row["micronuclei"] = None
    micronuclei = list(_rows(name, record, "micronuclei", "micronucleus"))
    for row in micronuclei:
        if row["scored"] and calls.get(row["nucleus"], "micronucleated") != "micronucleated":
            row["scored"], row["not_scored"] = False, "review"
        row["nucleus"] = row["nucleus"] or None
    return nuclei, micronuclei


def field_row(name: str, design: Design, record: Record, nuclei: Sequence[Row]) -> Row:
    classes = Counter(row["class"] for row in nuclei)
    counts: Row = {one: classes[one] for one in COUNTS} | {
        "nuclei": len(nuclei) - classes[REJECTED],
        "scored": sum(classes[one] for one in SCORED),
        "abnormal": sum(classes[one] for one in ABNORMAL),
    }
    if not record["shows_micronuclei"]:
        counts["micronucleated"] = counts["abnormal"] = float("nan")
    facts = ("diameter", "pixels", "pixel_size", "sharpness", "saturated", "note")
    row = {"field": name} | {column: design.get(column, "") for column in DESIGN_COLUMNS}
    row |= counts | {fact: record[fact] for fact in facts}
    # A user's column never replaces a result of the same name.
    taken = {*row, "left_out", *(measure.column for measure in MEASURES)}
    own = {key: value for key, value in design.items() if key not in DESIGN_COLUMNS}
    return row | {f"sheet_{key}" if key in taken else key: value for key, value in own.items()}


def conclude(
    rows: list[Row], rejected: Mapping[str, str], control: str | None, settings: CountSettings
) -> tuple[pd.DataFrame, Summary]:
    """The table of fields, with those that are left out marked, and what the rest add up to."""
    fields = with_fractions(pd.DataFrame(rows), MEASURES)
    sharpness = fields["sharpness"].astype(float)
    alike = sharpness.groupby([fields["diameter"], fields["pixels"]])
    usual = alike.transform("median").where(alike.transform("count") >= FEWEST_FIELDS_TO_COMPARE)
    blurred = (sharpness < settings.least_sharpness) | (
        sharpness < settings.least_relative_sharpness * usual
    )
    left_out = pd.Series("", fields.index).mask(blurred, "blurred")
    left_out = left_out.mask(fields["saturated"] > settings.most_saturated, "saturated")
    fields["left_out"] = [
        rejected.get(name, why) for name, why in zip(fields["field"], left_out, strict=True)
    ]
    # Nuclei too small to show micronuclei must not dilute the share of those that do.
    pooled = fields.assign(judged=fields["scored"].where(fields["micronucleated"].notna()))
    measures = [Measure(measure.name, measure.events, "judged") for measure in MEASURES]
    return fields, summarise(pooled, measures, control, settings, (*COUNTS, "scored"))
