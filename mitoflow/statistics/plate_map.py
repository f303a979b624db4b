"""Plate maps as typed in Excel: grids of wells, or a table with a row for each well."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.statistics.design import DESIGN_COLUMNS, Design, comparable, from_row, well_name
from mitoflow.tables import WORKBOOKS, Grid, Row, read_grids, read_table

TITLES = {
    "dose": r"dose|concentration",
    "replicate": r"replicate",
    "condition": r"condition|treatment|compound|drug",
}
WITH_DOSE = re.compile(r"(.+?)[\s,;:@(]+(\d[\d.,]*\s*(?:[pnuµμm]?M|[pnuµμm]g/m[lL]|Gy))\)?")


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
        found = self.wells.get((comparable(design.get("plate", "")), well))
        found = found or self.wells.get(("", well))
        if not found:
            plate = f" of plate {design['plate']}" if "plate" in design else ""
            raise MitoflowError(
                f"{self.path} says nothing of well {well}{plate}, which {field} is in"
            )
        return found


def read_plate_map(path: Path) -> PlateMap:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    lines: dict[str, int] = {}
    seen = set()
    for sheet, grid in read_grids(path).items():
        for top, left in _corners(grid):
            column = _what(grid, top, left, sheet if path.suffix.lower() in WORKBOOKS else "")
            if column in seen:
                raise MitoflowError(
                    f"{path}, line {top + 1}: a second grid of {column}s; title each grid "
                    "`condition`, `dose` or `replicate`, or list the wells with a `plate` column"
                )
            seen.add(column)
            for line, well, text in _wells(grid, top, left):
                cells[well][column], lines[well] = text, line
    if not seen:
        return _from_list(path)
    for values in cells.values():
        if "dose" not in seen and (both := WITH_DOSE.fullmatch(values.get("condition", ""))):
            values["condition"], values["dose"] = both.groups()
    return PlateMap(path, {("", w): from_row(Row(lines[w], cells[w]), path) for w in cells})


def _from_list(path: Path) -> PlateMap:
    try:
        rows = read_table(path, ["well"], DESIGN_COLUMNS)
    except MitoflowError as error:
        raise MitoflowError(
            f"{error}; nor is there a grid with rows A, B… and columns 1, 2…"
        ) from None
    wells: dict[tuple[str, str], Design] = {}
    for row in rows:
        design = from_row(row, path)
        key = comparable(design.get("plate", "")), design.get("well", "")
        if wells.setdefault(key, design) != design:
            raise MitoflowError(f"{path}, line {row.line}: well {key[1]} is listed twice")
    return PlateMap(path, wells)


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


def _what(grid: Grid, top: int, left: int, sheet: str) -> str:
    """What a grid holds, from its corner cell, the title above it, or its worksheet's name."""
    above = [
        " ".join(dict.fromkeys(row[left : left + 3]))
        for row in reversed(grid[max(0, top - 2) : top])
        if not _is_row_name(row, left)
    ]
    for title in (grid[top][left], *above, sheet):
        for column, words in TITLES.items():
            if re.fullmatch(rf"\W*({words})s?\s*([(\[].*[)\]])?\W*", title, re.IGNORECASE):
                return column
    return "condition"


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
