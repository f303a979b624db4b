"""Sample sheets: a row for each image, with its place in the experiment."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import absolute
from mitoflow.statistics.design import DESIGN_COLUMNS, Design, from_row
from mitoflow.tables import Row, read_table

if TYPE_CHECKING:
    from pandas import DataFrame

IMAGE_COLUMNS = ("image", "dna")


@dataclass(frozen=True)
class Sample:
    line: int
    name: str
    image: Path | None
    cytoskeleton: Path | None
    design: Design


def read_sample_sheet(
    sheet: "Path | DataFrame", keys: Collection[str] = IMAGE_COLUMNS, distinct: bool = False
) -> list[Sample]:
    """Each row must fill one of `keys`. Paths are relative to the sheet, if it is a file.

    With `distinct`, an image may be named only once.
    """

    def located(cell: str | None) -> Path | None:
        return absolute(path.parent / cell.replace("\\", "/")) if cell else None

    known = (*IMAGE_COLUMNS, "field", "cytoskeleton", *DESIGN_COLUMNS)
    path = sheet if isinstance(sheet, Path) else Path("the data frame")
    rows = (
        read_table(path, keys, known) if isinstance(sheet, Path) else _rows(sheet, {*keys, *known})
    )
    samples = []
    first_line: dict[Path, int] = {}
    for row in rows:
        design = from_row(row, path)
        if not any(key in design for key in keys):
            raise MitoflowError(f"{path}, line {row.line}: no {' or '.join(keys)} is given")
        image, dna = design.pop("image", None), design.pop("dna", None)
        image = image or (design.pop("movie", None) if "movie" in keys else None)
        name, cytoskeleton = design.pop("field", ""), design.pop("cytoskeleton", None)
        samples.append(Sample(row.line, name, located(dna or image), located(cytoskeleton), design))
        named = samples[-1].image
        if (
            distinct
            and named
            and (line := first_line.setdefault(named.resolve(), row.line)) != row.line
        ):
            raise MitoflowError(f"{path}, line {row.line}: {named.name} is already on line {line}")
    if not samples:
        raise MitoflowError(f"{path}: there is no row under the header")
    return samples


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
