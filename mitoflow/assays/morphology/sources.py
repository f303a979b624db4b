"""What a prediction is given: images with or without masks, and tables of measured cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mitoflow.assays.morphology.tables import IMAGE_COLUMNS, CellTable
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inputs.discovery import Input
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import Failure
from mitoflow.statistics.columns import meaning
from mitoflow.statistics.design import from_row
from mitoflow.tables import TABLE_SUFFIXES, Row

PLACES = (
    ("location_center_x", "location_center_y"),
    ("areashape_center_x", "areashape_center_y"),
    ("x", "y"),
)


@dataclass(kw_only=True)
class MeasuredImage(Source):
    """The cells of one image in a table. It has no planes."""

    table: Path
    numbers: list[int | str]
    centres: Array
    features: dict[str, Array]

    @property
    def image_paths(self) -> list[Path]:
        return [self.table]


def sort_inputs(
    inputs: Sequence[Input], features: Sequence[str]
) -> tuple[list[Input], list[MeasuredImage], list[Failure]]:
    """A table that names images and has no measurement is a sample sheet, and goes with them."""
    images: list[Input] = []
    listed, failures = [], []
    for given in inputs:
        if (
            not isinstance(given, str | PathLike)
            or Path(given).suffix.lower() not in TABLE_SUFFIXES
        ):
            images.append(given)
            continue
        path = Path(given).absolute()
        try:
            table = CellTable.read(path, [*features, "image"])
            if table.has("image") and not any(map(table.has, [*features, "ObjectNumber"])):
                images.append(path)
            else:
                listed += _by_image(table, features)
        except MitoflowError as error:
            failures.append(Failure(path.stem, str(path), str(error)))
    return images, listed, failures


def _by_image(table: CellTable, features: Sequence[str]) -> list[MeasuredImage]:
    values = {name: table.numbers(name) for name in features}
    count = len(table.rows)
    pair = next((pair for pair in PLACES if all(map(table.has, pair))), None)
    centres = (
        np.column_stack([table.numbers(name) for name in pair])
        if pair
        else np.full((count, 2), np.nan)
    )
    numbers = table.first_of("objectnumber", "cell") or [str(n + 1) for n in range(count)]
    names = table.first_of(*IMAGE_COLUMNS) or [table.path.stem] * count
    columns = {
        header: [row.cells[header] for row in table.rows] for header in table.design_headers()
    }
    if "time" not in map(meaning, columns) and (days := table.first_of("metadata_day")):
        columns["time"] = days
    members = defaultdict(list)
    for index, name in enumerate(names):
        members[name, *(column[index] for column in columns.values())].append(index)
    return [
        MeasuredImage(
            name,
            [],
            design=from_row(
                Row(table.rows[rows[0]].line, dict(zip(columns, design, strict=True))), table.path
            ),
            label=str(table.path),
            home=table.path.parent,
            table=table.path,
            numbers=[_as_number(numbers[index]) for index in rows],
            centres=centres[rows],
            features={feature: column[rows] for feature, column in values.items()},
        )
        for (name, *design), rows in members.items()
    ]


def _as_number(text: str) -> int | str:
    return int(text) if text.isdecimal() and str(int(text)) == text else text
