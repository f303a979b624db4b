"""From the records of fields to the rows of the tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mitoflow.assays.micronuclei.counting import calls, comparability, edits
from mitoflow.assays.micronuclei.counting.classes import ABNORMAL, CLASSES, COLOURS, SCORED
from mitoflow.assays.micronuclei.counting.evidence import evidence
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints import distribution
from mitoflow.assays.micronuclei.endpoints.conclusions import conclude
from mitoflow.assays.micronuclei.endpoints.history import read_history
from mitoflow.assays.micronuclei.endpoints.markers import Markers
from mitoflow.assays.micronuclei.endpoints.page import endpoints_page
from mitoflow.imaging import Array
from mitoflow.nuclei.phenotypes import CONDENSED
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence
from mitoflow.reports.wording import group_name
from mitoflow.results.analysis import REJECTED, Audited, Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, rows_of
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import GROUP, Summary, summarise

MEASURES = (
    Measure("micronucleated", "micronucleated", "scored"),
    Measure("abnormal", "abnormal", "scored"),
    Measure("mitotic", "mitotic", "phenotyped"),
    Measure("apoptotic", "apoptotic", "phenotyped"),
)
COUNTS = (*reversed(CLASSES), REJECTED)
NUCLEUS_COLUMNS = (
    *("field", "nucleus", "x", "y", "area", "class", "micronuclei", "area_um2"),
    *("intensity", "solidity", "notch", "original_class", "phenotype"),
)
MICRONUCLEUS_COLUMNS = (
    *("field", "micronucleus", "nucleus", "x", "y", "area", "scored", "not_scored", "area_um2"),
    *("relative_diameter", "relative_intensity", "touching", "gap", "confidence"),
)
FEWEST_FIELDS_TO_COMPARE = 3
DESCRIBED = ("diameter", "pixels", "pixel_size", "sharpness", "saturated", "note")
QUALITY = ("blur", "noise", "contact", "stray_specks", "open_ground", "near_ground")


def _with_microns(rows: Iterable[Row], microns: float | None) -> list[Row]:
    return [
        row | {"area_um2": row["area"] and microns and row["area"] * microns**2} for row in rows
    ]


def object_rows(name: str, record: Record, reviewed: list[Row]) -> tuple[list[Row], list[Row]]:
    """The nuclei and micronuclei of a field, after a person's calls on the nuclei."""
    nuclei = _with_microns(reviewed, record["pixel_size"])
    micronuclei = _with_microns(rows_of(record["micronuclei"], name), record["pixel_size"])
    decided = {row["nucleus"]: row["class"] for row in nuclei if row.get("decided")}
    for number, row in enumerate(micronuclei, 1):
        if row["scored"] and decided.get(row["nucleus"], "micronucleated") != "micronucleated":
            row["scored"], row["not_scored"] = False, "review"
        row["micronucleus"], row["nucleus"] = number, row["nucleus"] or None
    held = Counter(row["nucleus"] for row in micronuclei if row["scored"])
    for row in nuclei:
        if not record["shows_micronuclei"]:
            row["micronuclei"] = None
        elif row.get("decided"):
            row["micronuclei"] = max(held[row["nucleus"]], int(row["class"] == "micronucleated"))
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
    if "phenotype" not in record["nuclei"]:  # counted before there were phenotypes
        return counts | {name: record[name] for name in DESCRIBED}
    phenotypes = Counter(row["phenotype"] for row in nuclei if row["class"] == "condensed")
    counts |= {name: phenotypes[name] for name in CONDENSED}
    counts["phenotyped"] = counts["scored"] + counts["condensed"]
    return counts | {name: record[name] for name in (*DESCRIBED, *QUALITY)}


class CountTabulator(Tabulator):
    objects, noun, classes = "nuclei", "nucleus", COLOURS
    addable, added_to = "micronucleus", dict.fromkeys(SCORED, "micronucleated")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.settings, self.cytoskeleton = CountSettings(**self.parameters["scoring"]), False
        self.phenotyped = "phenotype" in run["companions"]
        self.markers = Markers(self.parameters.get("measure", ()), self.settings)
        self.two_passes = bool(self.markers.names)
        self.separable = not self.two_passes
        self.further = [distribution.PER_NUCLEUS, *self.markers.measures]
        self.measures = [*(MEASURES if self.phenotyped else MEASURES[:2]), *self.further]
        nucleus_columns = NUCLEUS_COLUMNS if self.phenotyped else NUCLEUS_COLUMNS[:-1]
        self.columns = {
            "nuclei": (*nucleus_columns, *self.markers.columns("nuclei")),
            "micronuclei": (*MICRONUCLEUS_COLUMNS, *self.markers.columns("micronuclei")),
        }

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        nuclei, micronuclei = object_rows(entry["name"], record, objects)
        self.cytoskeleton |= record["cytoskeleton_used"]
        figures = field_figures(record, nuclei) | distribution.distribution_figures(record, nuclei)
        figures |= self.markers.add(entry["name"], record, nuclei, micronuclei)
        return figures, {"nuclei": nuclei, "micronuclei": micronuclei}

    def state(self) -> bool:
        return self.cytoskeleton

    def absorb(self, state: bool) -> None:
        self.cytoskeleton |= state

    def learn(self, first: Self, fields: pd.DataFrame) -> None:
        self.markers.learn(first.markers, fields)

    @classmethod
    def read_history(cls, paths: Sequence[Path], run: Run) -> Any:
        return read_history(paths, run)

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        return evidence(record, objects)

    def calls(self) -> Sequence[str]:
        return [*self.classes, *(calls.CLASS_OF if self.phenotyped else ())]

    def decide(self, row: Row, call: str) -> None:
        calls.decide(row, call)

    def add_missed(self, record: Record, objects: list[Row], place: Mapping[str, Any]) -> None:
        edits.add_micronucleus(record, objects, place, self.settings)

    def take_masks(self, record: Record, masks: Mapping[str, Array]) -> None:
        edits.take_masks(record, masks, self.settings)

    def doubts(self, record: Record, objects: list[Row]) -> Sequence[float]:
        return calls.doubts(record, objects)

    def audit_doubts(self, record: Record, objects: list[Row]) -> Sequence[float]:
        return calls.doubts(record, objects, calls.PHENOTYPE_IN_AUDIT)

    def audit_answers(self) -> Sequence[str]:
        return ["normal", *ABNORMAL, *(CONDENSED if self.phenotyped else ["condensed"])]

    def audited_calls(self, record: Record, objects: list[Row]) -> Sequence[str]:
        return calls.audited_calls(record, objects)

    def audited(self) -> Audited:
        scored = {"micronucleated": (["micronucleated"], SCORED), "abnormal": (ABNORMAL, SCORED)}
        condensed = CONDENSED if self.phenotyped else ()
        return scored | {name: ([name], self.audit_answers()) for name in condensed}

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
        measures = [
            replace(measure, total="judged") if measure.total == "scored" else measure
            for measure in self.measures
        ]
        pooled["clumping"] = distribution.clumping(fields)
        control, causes = self.run["control"], {}
        if self.phenotyped:
            causes = comparability.inherited(
                comparability.withheld(fields, self.settings), self.further
            )
            pooled["pixels"] = fields["pixels"].mask(comparability.at_another_scale(fields))
        for key, measure, cause in self.markers.withheld(fields):
            causes.setdefault(key, {}).setdefault(measure, []).append(cause)
        sums = (*COUNTS, "scored", *distribution.BINS)
        summary = summarise(pooled, measures, control, self.settings, sums, causes)
        self.conclusions, self._tables = conclude(self.run, fields, summary, self.settings)
        self._tables["distribution"] = distribution.distribution(summary.replicates)
        return replace(
            summary,
            wells=summary.wells.drop(columns="clumping"),
            replicates=summary.replicates.drop(columns="clumping"),
            notes=[*summary.notes, *self.markers.notes()],
        )

    def more_tables(self, fields: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return self._tables | ({"thresholds": self.markers.table()} if self.markers.names else {})

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        of_fields = [f"{len(fields)} field(s), {fields['nuclei'].sum():,} nuclei"] + [
            f"{count} field(s) {prefix}: {text}"
            for column, prefix in (("left_out", "left out"), ("note", "with a note"))
            for text, count in fields[column][fields[column] != ""].value_counts().head(5).items()
        ]
        return [*of_fields, *self.markers.remarks(fields), *self.conclusions.remarks()]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        totals = summary.replicates.groupby(GROUP, sort=False)[["abnormal", *CLASSES]]
        return {
            "settings": self.settings,
            "endpoints": endpoints_page(self.conclusions, self.markers, album.folder / "figures"),
            "withheld": _withheld_in_words(summary),
            "cytoskeleton": self.cytoskeleton,
            "totals": totals.sum(min_count=1).reset_index(),
        }


def _withheld_in_words(summary: Summary, most: int = 8) -> list[str]:
    table = summary.conditions
    table = table.assign(cause=table["flags"].str.extract("withheld: ([^;]*)")[0])
    table = table[~table["is_control"]]
    lines = [
        f"{group_name(key)}: no comparison of {', '.join(rows['measure'])}. Cause: {cause}."
        for (*key, cause), rows in table.groupby([*GROUP, "cause"], sort=False)
    ]
    more = [f"{len(lines) - most} more are withheld; see the tables."] if lines[most:] else []
    return lines[:most] + more
