"""Worksheets as rows of cells.

calamine makes room for every cell up to the last that holds anything, so a stray one far from the
table costs gigabytes. Each worksheet's extent is therefore checked before calamine sees it.
"""

import io
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

LARGEST_UNPACKED = 1_000_000_000  # bytes
MOST_EMPTY_CELLS = 1_000_000  # or ten for each cell that is not, if that is more
CELL = re.compile(
    rb"""<(?:\w+:)?c\s([^>]*?\br=["']([A-Z]+)(\d+)[^>]*)(?<!/)>(.*?)</(?:\w+:)?c>""", re.S
)
ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def worksheets(path: Path) -> dict[str, list[list[Any]]]:
    """Raises ValueError, with the cause, for a file that cannot be used."""
    try:
        content = _checked(path) if zipfile.is_zipfile(path) else path.read_bytes()
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                for name in book.sheet_names
            )
            return {sheet.name: _unmerged(sheet) for sheet in sheets}
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError(error) from None


def _unmerged(sheet: Any) -> list[list[Any]]:
    """A merged cell's value goes to every cell that it covers within the table."""
    if sheet.end:
        _check_extent(sheet.end[0] + 1, sheet.end[1] + 1, sheet.height * min(sheet.width, 10))
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if top < len(rows) and left < len(rows[top]):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    return rows


def _too_sparse(rows: int, columns: int, filled: int) -> bool:
    return rows * columns - filled > max(MOST_EMPTY_CELLS, 10 * filled)


def _check_extent(rows: int, columns: int, filled: int) -> None:
    if _too_sparse(rows, columns, filled):
        raise ValueError(
            f"a worksheet reaches row {rows:,} and column {columns:,}, and is nearly empty; "
            "delete the stray cells, or save the table as CSV"
        )


def _checked(path: Path) -> bytes:
    """The workbook, less any blank cells that stretch a worksheet."""
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > LARGEST_UNPACKED:
            raise ValueError(f"it unpacks to more than {LARGEST_UNPACKED // 10**6:,} MB")
        parts = {name: book.read(name) for name in book.namelist()}
    if "content.xml" in parts:
        _check_open_document(parts["content.xml"])
    stretched = [
        name for name, xml in parts.items() if "worksheets/" in name and _too_sparse(*_extent(xml))
    ]
    if not stretched:
        return path.read_bytes()
    shared = ElementTree.fromstring(parts.get("xl/sharedStrings.xml", b"<none/>"))
    texts = {str(number): "".join(text.itertext()) for number, text in enumerate(shared)}

    def unless_blank(cell: re.Match[bytes]) -> bytes:
        text = re.sub(r"<.*?>", "", cell[4].decode())
        text = texts.get(text, text) if re.search(rb"""\bt=["']s["']""", cell[1]) else text
        return cell[0] if text.strip() else b""

    for name in stretched:
        parts[name] = CELL.sub(unless_blank, parts[name])
        _check_extent(*_extent(parts[name]))
    with zipfile.ZipFile(cleaned := io.BytesIO(), "w") as book:
        for name, part in parts.items():
            book.writestr(name, part)
    return cleaned.getvalue()


def _extent(xml: bytes) -> tuple[int, int, int]:
    """The last row and column that hold something, and how many cells do."""
    rows, letters, filled = 0, set(), 0
    for cell in CELL.finditer(xml):
        rows, filled = max(rows, int(cell[3])), filled + 1
        letters.add(cell[2])
    columns = (sum((c - 64) * 26**n for n, c in enumerate(reversed(name))) for name in letters)
    return rows, max(columns, default=0), filled


def _check_open_document(xml: bytes) -> None:
    for table in ElementTree.fromstring(xml).iter(f"{ODF_TABLE}table"):
        row = rows = columns = filled = 0
        for line in table.iter(f"{ODF_TABLE}table-row"):
            row, column = row + int(line.get(f"{ODF_TABLE}number-rows-repeated", 1)), 0
            for cell in line:
                column += int(cell.get(f"{ODF_TABLE}number-columns-repeated", 1))
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    rows, columns, filled = row, max(columns, column), filled + 1
        _check_extent(rows, columns, filled)
