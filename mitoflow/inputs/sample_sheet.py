"""Sample sheets: a row for each image, with its place in the experiment."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.statistics.design import DESIGN_COLUMNS, Design, from_row
from mitoflow.tables import read_table

IMAGE_COLUMNS = ("image", "dna")


@dataclass(frozen=True)
class Sample:
    line: int
    name: str
    image: Path | None
    cytoskeleton: Path | None
    design: Design


def read_sample_sheet(
    path: Path, keys: Collection[str] = IMAGE_COLUMNS, distinct: bool = False
) -> list[Sample]:
    """Each row must fill one of `keys`. Paths are relative to the sheet.

    With `distinct`, an image may be named only once.
    """

    def located(cell: str | None) -> Path | None:
        return (path.parent / cell.replace("\\", "/")).absolute() if cell else None

    samples = []
    first_line: dict[Path, int] = {}
    for row in read_table(path, keys, (*IMAGE_COLUMNS, "field", "cytoskeleton", *DESIGN_COLUMNS)):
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
