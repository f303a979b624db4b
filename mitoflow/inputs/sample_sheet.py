"""Sample sheets: a row for each image, with its place in the experiment."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mitoflow.errors import MitoflowError
from mitoflow.inputs import load_data
from mitoflow.inputs.folders import UNSPELLABLE, absolute, is_spellable
from mitoflow.inputs.stains import is_dna
from mitoflow.statistics.columns import meaning, squeezed
from mitoflow.statistics.design import DESIGN_COLUMNS, Design, from_row
from mitoflow.statistics.rows import with_decimal_points
from mitoflow.tables import SEPARATORS, Row, read_grids, read_table

if TYPE_CHECKING:
    from pandas import DataFrame

IMAGE_COLUMNS = ("image", "dna")
IMAGE_WORDS = re.compile(r"(image|dna)(file|path|filepath)?|file(path)?|path")
TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    line: int
    name: str
    image: Path | None
    cytoskeleton: Path | None
    design: Design
    channels: dict[str, Path] = field(default_factory=dict)  # of a LoadData table


def read_sample_sheet(
    sheet: "Path | DataFrame", keys: Collection[str] = IMAGE_COLUMNS, distinct: bool = False
) -> list[Sample]:
    """Each row must fill one of `keys`. Paths are relative to the sheet, if it is a file.

    With `distinct`, an image may be named only once.
    """
    known = {*keys, *IMAGE_COLUMNS, "field", "cytoskeleton", *DESIGN_COLUMNS}
    path = sheet if isinstance(sheet, Path) else Path("the data frame")
    rows = _table(path, keys, known) if isinstance(sheet, Path) else _rows(sheet, known)
    rows = with_decimal_points(_with_image_column(rows, keys))
    while rows and _is_total(rows[-1], path):
        rows.pop()
    samples = [_sample(row, path, keys) for row in rows]
    if not samples:
        raise MitoflowError(f"{path}: there is no row under the header")
    first_line: dict[Path, int] = {}
    for sample in samples if distinct else ():
        image = sample.image
        if image and (line := first_line.setdefault(image.resolve(), sample.line)) != sample.line:
            raise MitoflowError(
                f"{path}, line {sample.line}: {image.name} is already on line {line}"
            )
    return samples


def _meaning(header: str) -> str:
    other_word = header.lower() not in IMAGE_COLUMNS and IMAGE_WORDS.fullmatch(squeezed(header))
    return "image" if other_word else meaning(header)


def _with_image_column(rows: list[Row], keys: Collection[str]) -> list[Row]:
    """`File name` or the like names the images, where no column has one of the usual names."""
    headers = list(rows[0].cells) if rows else []
    if any(h in {*keys} - {"field"} or load_data.FILE_COLUMN.fullmatch(h) for h in headers):
        return rows
    found = next((header for header in headers if _meaning(header) == "image"), None)
    return [
        Row(row.line, {"image" if name == found else name: row.cells[name] for name in headers})
        for row in rows
    ]


def _is_total(row: Row, path: Path) -> bool:
    """A spreadsheet's closing row: a word such as `Total`, and otherwise only numbers."""
    words = [cell for cell in row.cells.values() if re.search(r"[^\d\s.,%+-]", cell)]
    return (
        len(words) == 1
        and bool(TOTAL.fullmatch(words[0]))
        and not (path.parent / words[0]).exists()
    )


def _sample(row: Row, path: Path, keys: Collection[str]) -> Sample:
    def located(cell: str | None) -> Path | None:
        if cell and not is_spellable(path.parent / cell):
            raise MitoflowError(f"{path}, line {row.line}: {cell!a}: {UNSPELLABLE}")
        return absolute(path.parent / cell.replace("\\", "/")) if cell else None

    row = Row(row.line, {column: cell.replace("\0", "") for column, cell in row.cells.items()})
    if not any(row.cells.get(key) for key in keys):
        if not (channels := load_data.channel_files(row, path)):
            raise MitoflowError(f"{path}, line {row.line}: no {' or '.join(keys)} is given")
        image = channels[min(channels, key=lambda channel: not is_dna(channel))]
        design = from_row(load_data.design_cells(row), path)
        return Sample(row.line, "", image, None, design, channels)
    design = from_row(row, path)
    listed, dna = design.pop("image", None), design.pop("dna", None)
    listed = listed or (design.pop("movie", None) if "movie" in keys else None)
    name, cytoskeleton = design.pop("field", ""), design.pop("cytoskeleton", None)
    return Sample(row.line, name, located(dna or listed), located(cytoskeleton), design)


def _table(path: Path, keys: Collection[str], known: Collection[str]) -> list[Row]:
    try:
        return read_table(path, keys, known, meaning=_meaning)
    except MitoflowError:
        cells = (cell for grid in read_grids(path).values() for row in grid[:100] for cell in row)
        columns = {
            cell.lower()
            for cell in cells
            if load_data.FILE_COLUMN.fullmatch(cell) and not set(cell) & set(SEPARATORS)
        }
        if not columns:
            raise
        return read_table(path, columns, spelled_as="FileName_DNA")


def _rows(frame: "DataFrame", known: Collection[str]) -> list[Row]:
    names = [str(name).strip() for name in frame.columns]
    header = [name.lower() if name.lower() in known else name for name in names]
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    texts = [
        [f"{c:.15g}" if isinstance(c, float) else str(c).strip() for c in row] for row in cells
    ]
    return [
        Row(n, dict(zip(header, row, strict=True))) for n, row in enumerate(texts, 1) if any(row)
    ]
