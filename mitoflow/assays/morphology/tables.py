"""A table with a row for each cell, as CellProfiler exports it and Excel saves it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mitoflow.assays.morphology.features import FEATURES
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.statistics.columns import arm_columns, read_header
from mitoflow.tables import Row, parse_number, read_table

MEASUREMENT = re.compile(
    r"(areashape|intensity|texture|radialdistribution|granularity|correlation)_"
)
PLACE = re.compile(r"areashape_(center|boundingboxm|spatialmoment)")
NO_FEATURE = {
    "field",
    "cell",
    "x",
    "y",
    "probability",
    "image",
    "group",
    "split",
    "id",
    "name",
    "day",
}
BOOKKEEPING = re.compile(
    r"(metadata|filename|pathname|url|location|number|parent|children|p)_|(image|object)number$"
)
IMAGE_COLUMNS = ("field", "image", "filename_", "imagenumber")
MISSING = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "-nan",
    "null",
    "none",
    "-",
    "inf",
    "-inf",
    "#div/0!",
    "#num!",
}
SPELLED = {name.casefold(): name for name in FEATURES}
TOTALS = {"total", "sum", "mean", "average"}


@dataclass(frozen=True)
class CellTable:
    path: Path
    rows: list[Row]
    columns: dict[str, str]  # by their plain names in lower case, as the table spells them
    decimal_comma: bool

    @classmethod
    def read(cls, path: Path, wanted: Collection[str]) -> "CellTable":
        """The header is the row that has one of `wanted`, or of CellProfiler's usual columns."""
        marks = {*map(str.lower, wanted), "imagenumber", "objectnumber", *SPELLED}
        rows = read_table(path, marks, spelled_as=next(iter(wanted)))
        if not rows:
            raise MitoflowError(f"{path}: there is no row under the header")
        if next(iter(rows[-1].cells.values())).casefold() in TOTALS and len(rows) > 1:
            raise MitoflowError(
                f"{path}, line {rows[-1].line}: this is a summary, not a cell; delete it"
            )
        names = list(rows[0].cells)
        # With one image, the name that CellProfiler appends for it says nothing.
        images = {
            name.casefold().split("_", 2)[2]
            for name in names
            if re.match(r"(?i)intensity_[^_]+_", name)
        }
        ending = f"_{images.pop()}" if len(images) == 1 else "\0"
        columns = {name.casefold().removesuffix(ending): name for name in names}
        some = [cell for row in rows[:200] for cell in row.cells.values()]
        commas = any(re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))([eE].*)?", cell) for cell in some)
        return cls(path, rows, columns, commas)

    def features(self, besides: Collection[str] = ()) -> list[str]:
        """CellProfiler's measurements; without any, every column that is not metadata."""
        measured = [
            name for name in self.columns if MEASUREMENT.match(name) and not PLACE.match(name)
        ]
        passed = {*NO_FEATURE, *map(str.casefold, [*self.design_headers(), *besides])}
        measured = measured or [
            name for name in self.columns if name not in passed and not BOOKKEEPING.match(name)
        ]
        return [SPELLED.get(name, self.columns[name][: len(name)]) for name in measured]

    def design_headers(self) -> list[str]:
        """Those that a sample sheet could have too, such as `Metadata_Compound`."""
        others = [
            header for header in self.columns.values() if not MEASUREMENT.match(header.casefold())
        ]
        return [header for header in others if read_header(header).column or arm_columns([header])]

    def metadata(self) -> list[str]:
        return [self.columns[name] for name in self.columns if name.startswith("metadata_")]

    def has(self, name: str) -> bool:
        return name.casefold() in self.columns

    def texts(self, name: str) -> list[str]:
        if not self.has(name):
            raise MitoflowError(f"{self.path}: there is no column `{name}`")
        return [row.cells[self.columns[name.casefold()]] for row in self.rows]

    def numbers(self, name: str) -> Array:
        """NaN where a value is missing."""
        values = np.empty(len(self.rows))
        for index, text in enumerate(self.texts(name)):
            try:
                values[index] = (
                    np.nan if text.casefold() in MISSING else parse_number(text, self.decimal_comma)
                )
            except ValueError as error:
                column, line = self.columns[name.casefold()], self.rows[index].line
                raise MitoflowError(
                    f"{self.path}, line {line}, column `{column}`: {error}"
                ) from None
        return values

    def first_of(self, *starts: str) -> list[str] | None:
        """The first column that is so named; a name that ends in `_` is a prefix."""
        for start in starts:
            for name in self.columns:
                if name == start or (start.endswith("_") and name.startswith(start)):
                    return self.texts(name)
        return None
