"""Tables as people save them, and tables that spreadsheets open safely."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.storage import replacing

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = WORKBOOKS | {".csv", ".tsv", ".txt"}
SEPARATORS = ",;\t|"
LARGEST_BYTES = 100_000_000
# What Excel writes. Korean and Big5 are left out: a Western "µM" is valid in them, and wins.
ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "mac-roman",
    "cp932",
    "gb18030",
)
FORMULA = re.compile(r"'*[=+\-@\t\r]")
NAME_COLUMNS = (
    *("field", "condition", "dose", "replicate", "plate", "well", "time", "class"),
    *("arm", "role", "control", "dose_unit"),
)
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][+-]?\d+)?", re.ASCII)
ROWS_AT_ONCE = 1000

Grid = list[list[str]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]

    def number(self, column: str, path: Path) -> float:
        try:
            return parse_number(self.cells.get(column, ""))
        except ValueError as error:
            raise MitoflowError(f"{path}, line {self.line}, column `{column}`: {error}") from None


def parse_number(text: str, decimal_comma: bool = False) -> float:
    """With a decimal point or a decimal comma. `1,234` needs to be known to have the comma."""
    if PLAIN_NUMBER.fullmatch(text) and not decimal_comma:
        return float(text)
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{'.' if decimal_comma else ','}]\d{{3}}", plain):
        raise ValueError(f"the separator in {text!r} could mark decimals or thousands")
    # Thousands marks beyond doubt: spaces, or any before a decimal mark of another kind.
    if match := re.fullmatch(r"[+-]?\d{1,3}(?:( )\d{3})+([.,]\d*)?", plain) or re.fullmatch(
        r"[+-]?\d{1,3}([.,])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+", plain
    ):
        plain = plain.replace(match[1], "")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", plain):
        raise ValueError(f"{text!r} is not a number" if text else "the cell is empty")
    return float(plain.replace(",", "."))


def read_grids(path: Path) -> dict[str, Grid]:
    """Each way to see the file as rows of text: its worksheets, or one for each separator."""
    if not path.is_file():
        raise MitoflowError(f"{path}: no such file")
    if path.stat().st_size > LARGEST_BYTES:
        raise MitoflowError(f"{path}: a table may be {LARGEST_BYTES // 10**6} MB at most")
    try:
        grids = _worksheets(path) if path.suffix.lower() in WORKBOOKS else _separated(path)
    except (ValueError, csv.Error) as error:
        raise MitoflowError(f"{path}: cannot be read as a table ({error})") from None
    return {name: [[_text(cell) for cell in row] for row in grid] for name, grid in grids.items()}


def _worksheets(path: Path) -> dict[str, list[list[Any]]]:
    from mitoflow.workbooks import worksheets

    return worksheets(path)


def _separated(path: Path) -> dict[str, list[list[Any]]]:
    import chardet

    content = path.read_bytes()
    text = content.decode(
        chardet.detect(content, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    )
    absent = [separator for separator in SEPARATORS if separator not in text]  # these read alike
    return {
        separator: list(
            csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        )
        for separator in SEPARATORS
        if separator not in absent[1:]
    }


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    text = str(cell).strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def read_table(
    path: Path,
    needs_one_of: Collection[str],
    known: Collection[str] = (),
    spelled_as: str = "",
    meaning: Callable[[str], str] = str.lower,
) -> list[Row]:
    """The rows under the header that has one of the needed columns.

    Needed and `known` columns are found in any letter case and returned in lower case. With
    `spelled_as`, an example for the error, they keep the table's own spelling. `meaning` gives
    the column that a header in other words stands for; such a header is returned as it is.
    """
    names = {*needs_one_of, *known}
    headers = [
        (sum(meaning(cell) in names for cell in row), name, line, grid)
        for name, grid in read_grids(path).items()
        for line, row in enumerate(grid[:100])
        if any(meaning(cell) in needs_one_of for cell in row)
    ]
    if not headers:
        wanted = " or ".join(f"`{name}`" for name in ([spelled_as] if spelled_as else needs_one_of))
        raise MitoflowError(f"{path}: no header row has a column {wanted}")
    worksheets = sorted({name for _, name, _, _ in headers})
    if path.suffix.lower() in WORKBOOKS and len(worksheets) > 1:
        raise MitoflowError(
            f"{path}: the worksheets {', '.join(worksheets)} each hold such a table"
        )
    _, _, start, grid = max(headers, key=lambda found: found[0])
    header = [c.lower() if c.lower() in names and not spelled_as else c for c in grid[start]]
    if twice := sorted(name for name, times in Counter(header).items() if name and times > 1):
        raise MitoflowError(f"{path}: the column `{twice[0]}` appears twice")

    rows = []
    for line, cells in enumerate(grid[start + 1 :], start + 2):
        if "".join(cells) in ("", "```") or cells == grid[start]:
            continue
        if any(cells[len(header) :]):
            raise MitoflowError(
                f"{path}, line {line}: more cells than the header has; "
                "put a value that holds the separator in quotes"
            )
        padded = cells + [""] * len(header)
        rows.append(
            Row(line, {name: cell for name, cell in zip(header, padded, strict=False) if name})
        )
    return rows


def read_frame(path: Path) -> Any:
    """A table that `write_table` wrote, as a DataFrame. Names stay text, even `01` and `NA`."""
    import pandas as pd

    table = pd.read_csv(
        path, dtype=dict.fromkeys(NAME_COLUMNS, str), keep_default_na=False, na_values=[""]
    )
    for column in table.select_dtypes("str"):
        table[column] = table[column].fillna("").map(_text)
    return table


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return _text_cell(value)
    if isinstance(value, float):
        return "" if value != value else f"{value:.7g}"
    if isinstance(value, bool | np.bool_):  # R takes `True` for text; pandas reads either
        return "TRUE" if value else "FALSE"
    return "" if value is None else _quoted(value)


@lru_cache(1024)
def _text_cell(text: str) -> str:
    """The apostrophe keeps a spreadsheet from running it as a formula."""
    return text and _quoted(f"'{text}" if FORMULA.match(text) else text)


def _quoted(value: Any) -> str:
    csv.writer(line := io.StringIO(), lineterminator="\n").writerow([value])
    return line.getvalue()[:-1]


def _cells(column: list[Any]) -> Iterable[str]:
    """Most columns hold one type, and need not be looked at cell by cell."""
    types = set(map(type, column)) - {type(None)}
    if types <= {float}:
        return ["" if value is None or value != value else f"{value:.7g}" for value in column]
    if types == {int}:
        return ["" if value is None else str(value) for value in column]
    return map(_text_cell if types == {str} and None not in column else _cell, column)


def csv_lines(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> Iterator[str]:
    """Each row as text, without the line's end."""
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS_AT_ONCE)):
        cells = (_cells([row.get(name) for row in batch]) for name in columns)
        yield from map(",".join, zip(*cells, strict=True))


@contextmanager
def table_writer(
    path: Path, columns: Sequence[str], shared_columns: Sequence[str] = ()
) -> Iterator[Callable[..., None]]:
    """Yield a function that appends `csv_lines`, with the cells that they share, if there are any.

    The file appears when the block ends.
    """
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="replace") as stream,
    ):

        def append(lines: Iterable[str], shared: Mapping[str, Any] = {}) -> None:
            ending = "".join(f",{_cell(shared[column])}" for column in shared_columns)
            # A row of one empty cell must not become a blank line, which readers skip.
            stream.writelines((line + ending or '""') + "\n" for line in lines)

        append([",".join(map(_cell, columns))], {name: name for name in shared_columns})
        yield append


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with table_writer(path, columns) as append:
        append(csv_lines(rows, columns))
