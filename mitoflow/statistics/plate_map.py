"""Plate maps as typed in Excel: grids of wells, or a table with a row for each well."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mitoflow.errors import MitoflowError
from mitoflow.statistics.columns import LONGEST_HEADER, SOLVENTS, arm_columns, meaning, squeezed
from mitoflow.statistics.design import DESIGN_COLUMNS, Design, from_row, well_name
from mitoflow.statistics.rows import with_decimal_points
from mitoflow.statistics.spellings import label_key
from mitoflow.tables import WORKBOOKS, Grid, Row, read_grids, read_table

GRID_COLUMNS = {"condition", "dose", "replicate", "time", "arm", "role", "control"}
UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja) ?\d+", re.IGNORECASE)
PLATE_TITLE = re.compile(
    r"(plate\b[\s:#]*(?!map|layout)\w[^:,;]*?|plate_?\d+)(?:\s*(?:[:,;]|\s[-–])\s*(.*))?", re.I
)


@dataclass(frozen=True)
class PlateMap:
    path: Path
    wells: dict[tuple[str, str], Design]  # by plate and well; the plate "" stands for every plate

    def design_of(self, field: str, design: Design) -> Design:
        well = design.get("well")
        if not well:
            raise MitoflowError(
                f"{self.path}: the well of {field} is not known from its file name; "
                "give a sample sheet with a `well` column"
            )
        found = self.wells.get((_plate_key(design.get("plate", "")), well))
        found = found or self.wells.get(("", well))
        if not found:
            plate = f" of plate {design['plate']}" if "plate" in design else ""
            raise MitoflowError(
                f"{self.path} has no entry for well {well}{plate}, which {field} is in"
            )
        return found


class _Found(NamedTuple):
    """A grid, by its corner."""

    sheet: str
    grid: Grid
    top: int
    left: int


def _plate_key(name: str) -> str:
    return label_key(name).removeprefix("plate ")


def read_plate_map(path: Path) -> PlateMap:
    grids = [
        _Found(sheet if path.suffix.lower() in WORKBOOKS else "", grid, *corner)
        for sheet, grid in read_grids(path).items()
        for corner in _corners(grid)
    ]
    if not grids:
        return _from_list(path)
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    lines: dict[tuple[str, str], int] = {}
    seen = set()
    for found, plate in zip(grids, _plates(grids), strict=True):
        header = _header(found)
        if (plate, column := meaning(header)) in seen:
            raise MitoflowError(
                f"{path}, line {found.top + 1}: a second grid of {column}s; title each grid "
                "`condition`, `dose`, `replicate` or the like, or `Plate 1`, `Plate 2`…"
            )
        seen.add((plate, column))
        for line, well, text in _wells(found.grid, found.top, found.left):
            cells[plate, well][header], lines[plate, well] = text, line
    rows = with_decimal_points([Row(lines[key], values) for key, values in cells.items()])
    designs = {key: from_row(row, path) for key, row in zip(cells, rows, strict=True)}
    return PlateMap(path, {key: designs.get(("", key[1]), {}) | designs[key] for key in designs})


def _from_list(path: Path) -> PlateMap:
    try:
        rows = read_table(path, ["well"], DESIGN_COLUMNS, meaning=_list_meaning)
    except MitoflowError as error:
        raise MitoflowError(
            f"{error}; nor is there a grid with rows A, B… and columns 1, 2…"
        ) from None
    wells: dict[tuple[str, str], Design] = {}
    for row in with_decimal_points(rows):
        design = from_row(row, path)
        if "well" not in design:
            design |= _well_of_row_and_column(design)
        key = _plate_key(design.get("plate", "")), design.get("well", "")
        if key[1] and wells.setdefault(key, design) != design:
            raise MitoflowError(f"{path}, line {row.line}: well {key[1]} is listed twice")
    return PlateMap(path, wells)


def _list_meaning(header: str) -> str:
    return "well" if squeezed(header) in ("row", "wellrow") else meaning(header)


def _well_of_row_and_column(design: Design) -> Design:
    """The row is a letter, or a number from 1."""
    cells = {squeezed(header).removeprefix("well"): cell for header, cell in design.items()}
    row, column = cells.get("row", ""), _number(cells.get("column") or cells.get("col", ""))
    if not row or column is None:
        return {}
    number = _number(row)
    return {"well": well_name(f"r{number:02}c{column:02}" if number else f"{row}{column}")}


def _number(cell: str) -> int | None:
    match = re.fullmatch(r"(\d{1,2})([.,]0+)?", cell)
    return int(match[1]) if match else None


def _is_row_name(row: list[str], left: int) -> bool:
    return left < len(row) and bool(re.fullmatch(r"A?[A-Z]", row[left].upper()))


def _corners(grid: Grid) -> Iterator[tuple[int, int]]:
    """Cells with column numbers to their right and row letters below."""
    for top, row in enumerate(grid):
        below = next((later for later in grid[top + 1 : top + 4] if any(later)), [])
        for left in range(len(row) - 1):
            numbered = _number(row[left + 1]) is not None
            if numbered and not _is_row_name(row, left) and _is_row_name(below, left):
                yield top, left


def _titles(found: _Found) -> list[str]:
    """Its corner cell, the lines above it, and its worksheet's name."""
    sheet, grid, top, left = found
    above = [
        " ".join(dict.fromkeys(filter(None, row[left : left + 3])))
        for row in reversed(grid[max(0, top - 2) : top])
        if not _is_row_name(row, left)
    ]
    return [title[:LONGEST_HEADER] for title in (grid[top][left], *above, sheet)]


def _header(found: _Found) -> str:
    """What a grid holds, as a sheet's column would be called."""
    for title in _titles(found):
        if on_plate := PLATE_TITLE.fullmatch(title):
            title = on_plate[2] or ""
        title = re.sub(r"\s+(map|layout)$", "", title.strip(" :"), flags=re.IGNORECASE)
        if meaning(title) in GRID_COLUMNS or arm_columns([title]) or squeezed(title) in SOLVENTS:
            return title
    return "condition"


def _plates(grids: list[_Found]) -> list[str]:
    """The plate of each grid, where titles or worksheets name several; otherwise every plate."""
    titled = [
        next((match[1] for match in map(PLATE_TITLE.fullmatch, _titles(found)) if match), "")
        for found in grids
    ]
    if len(set(titled) - {""}) > 1:
        plates = titled
        for place in range(1, len(grids)):  # a title holds for the grids below it too
            if not plates[place] and grids[place].sheet == grids[place - 1].sheet:
                plates[place] = plates[place - 1]
        return list(map(_plate_key, plates))
    of_conditions = {found.sheet for found in grids if meaning(_header(found)) == "condition"}
    named = len(of_conditions) > 1 and not any(map(UNNAMED_SHEET.fullmatch, of_conditions))
    return [_plate_key(g.sheet) if named and g.sheet in of_conditions else "" for g in grids]


def _wells(grid: Grid, top: int, left: int) -> Iterator[tuple[int, str, str]]:
    numbers = []
    for cell in grid[top][left + 1 :]:
        if _number(cell) is None:
            break
        numbers.append(_number(cell))
    for line, row in enumerate(grid[top + 1 :], top + 2):
        if not any(row):
            continue
        if not _is_row_name(row, left):
            return
        for number, text in zip(numbers, row[left + 1 :], strict=False):
            if text:
                yield line, well_name(f"{row[left]}{number}"), text
