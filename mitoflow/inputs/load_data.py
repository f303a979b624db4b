"""CellProfiler's LoadData tables, which name a file for each channel of each field."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import UNSPELLABLE, absolute, is_spellable
from mitoflow.tables import Row

FILE_COLUMN = re.compile(r"(?:Image_)?(FileName|URL)_(?!Illum)(.+)", re.IGNORECASE)
OTHER_COLUMN = re.compile(r"(?:Image_)?(?:Objects)?(FileName|PathName|URL|Series|Frame)_(.+)", re.I)


def channel_files(row: Row, sheet: Path) -> dict[str, Path]:
    """By the channel's name. Illumination functions and objects are no channels."""
    from urllib.request import url2pathname  # slow to import

    cells = {
        (match[1].lower(), match[2].lower()): cell
        for column, cell in row.cells.items()
        if (match := OTHER_COLUMN.fullmatch(column))
    }
    files = {}
    for column, cell in row.cells.items():
        if not cell or not (match := FILE_COLUMN.fullmatch(column)):
            continue
        channel = match[2].lower()
        if any(cells.get((part, channel), "").strip("0") for part in ("series", "frame")):
            raise MitoflowError(
                f"{sheet}, line {row.line}: {match[2]} is a plane inside a file; "
                "list such files in a column `image`, and choose the channel with --dna"
            )
        if name := cells.get(("filename", channel)):
            written = str(Path(cells.get(("pathname", channel), "")) / name)
        else:
            written = url2pathname(urlsplit(cell).path) if cell.startswith("file:") else cell
        if not is_spellable(sheet.parent / written):
            raise MitoflowError(f"{sheet}, line {row.line}: {written!a}: {UNSPELLABLE}")
        files[match[2]] = _located(written.replace("\\", "/"), sheet)
    return files


def _located(written: str, sheet: Path) -> Path:
    """From CellProfiler's input folder: the sheet's own, one above it, or the current one."""
    candidates = (absolute(folder / written) for folder in (*sheet.parents, Path.cwd()))
    return next((path for path in candidates if path.exists()), absolute(sheet.parent / written))


def design_cells(row: Row) -> Row:
    """Without the columns of files. Here `Metadata_Field` is the site."""
    cells = {name: cell for name, cell in row.cells.items() if not OTHER_COLUMN.fullmatch(name)}
    words = {re.sub("^(image_)?metadata_", "", name.lower()): name for name in cells}
    if "field" in words and "site" not in words:
        cells["site"] = cells.pop(words["field"])
    return Row(row.line, cells)
