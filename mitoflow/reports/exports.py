"""A screen's tables for other programs: CSV, Prism's layouts, and one workbook."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.statistics.groups import Key, group_name, keys_of
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary
from mitoflow.storage import replacing
from mitoflow.tables import ROWS_AT_ONCE, write_table

TABLES = ("wells", "replicates", "conditions", "trends")
WORKBOOK = "summary.xlsx"
LEADING_SHEETS = ("conditions", "trends", "replicates", "wells")
MOST_ROWS, MOST_COLUMNS, LONGEST_NAME = 1_048_575, 16_384, 31  # Excel's
MOST_DETAIL = 2000  # rows of wells or fields; more would take longer than all the statistics


def write_frame(path: Path, table: pd.DataFrame) -> None:
    parts = (table[start : start + ROWS_AT_ONCE] for start in range(0, len(table), ROWS_AT_ONCE))
    write_table(path, list(table.columns), (r for part in parts for r in part.to_dict("records")))


def tables(summary: Summary) -> dict[str, pd.DataFrame]:
    found = {name: getattr(summary, name) for name in TABLES}
    series = _dose_series(summary)
    for measure in summary.measures:
        found[f"prism_{measure.stem}"] = _grouped(summary, measure)
        if series:
            found[f"prism_xy_{measure.stem}"] = _xy(summary, measure, series)
    return found


def _cultures(summary: Summary, measure: Measure) -> dict[Key, dict[str, float]]:
    """By group and replicate. Frequencies are in per cent."""
    table, found = summary.replicates, dict[Key, dict[str, float]]()
    values = (measure.scale * table[measure.column]).tolist()
    for key, replicate, value in zip(keys_of(table), table["replicate"], values, strict=True):
        found.setdefault(key, {})[replicate] = value
    return found


def _grouped(summary: Summary, measure: Measure) -> pd.DataFrame:
    """A row for each replicate and a column for each group."""
    replicates, columns = summary.replicates["replicate"].unique().tolist(), {}
    for key, values in _cultures(summary, measure).items():
        columns[group_name(key)] = [values.get(name, float("nan")) for name in replicates]
    return pd.DataFrame({"": replicates} | columns)


def _dose_series(summary: Summary) -> dict[tuple[str, str], dict[float, Key]]:
    """By name and unit, the group at each dose of a drug with two or more. Its control is at 0."""
    table = summary.replicates
    table = table[(table["dose_value"] > 0) & (table["role"] != "positive")]
    series: dict[tuple[str, str], dict[float, Key]] = {}
    for key, dose, unit in zip(
        keys_of(table), table["dose_value"], table["dose_unit"], strict=True
    ):
        series.setdefault((group_name([*key[:3], ""]), unit), {})[dose] = key
    series = {name: doses for name, doses in series.items() if len(doses) > 1}
    for doses in series.values():
        if control := summary.controls.get(doses[min(doses)]):
            doses[0.0] = control
    return series


def _xy(
    summary: Summary, measure: Measure, series: Mapping[tuple[str, str], Mapping[float, Key]]
) -> pd.DataFrame:
    """A row for each dose. Prism needs as many columns of replicates for every series."""
    cultures, units = _cultures(summary, measure), {unit for _, unit in series}
    doses = sorted({dose for groups in series.values() for dose in groups})
    blocks = {}
    for (name, unit), groups in series.items():
        by_dose = {dose: cultures.get(key, {}) for dose, key in groups.items()}
        replicates = list(dict.fromkeys(name for row in by_dose.values() for name in row))
        if len(replicates) == max(map(len, by_dose.values())):
            rows = {dose: [row.get(r) for r in replicates] for dose, row in by_dose.items()}
        else:  # independent cultures, which no column joins
            rows = {dose: list(row.values()) for dose, row in by_dose.items()}
        blocks[f"{name} [{unit}]" if unit and len(units) > 1 else name] = rows
    width = max(len(row) for rows in blocks.values() for row in rows.values())
    only = units.pop() if len(units) == 1 else ""
    columns: dict[str, list[Any]] = {f"Dose ({only})" if only else "Dose": doses}
    for name, rows in blocks.items():
        padded = [[*rows.get(dose, []), *[None] * width] for dose in doses]
        for place in range(width):
            columns[f"{name}: Y{place + 1}"] = [row[place] for row in padded]
    return pd.DataFrame(columns, dtype=float)


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> None:
    """Excel takes a CSV's `µM` for other letters and `1-2` for a date. Here text stays text."""
    from xlsxwriter import Workbook

    wanted = {"notes": pd.DataFrame({"note": notes})}
    wanted |= {name: sheets[name] for name in (*LEADING_SHEETS, *sheets)}
    for name in ("wells", "fields"):
        if len(wanted[name]) > MOST_DETAIL:
            del wanted[name]
    options = {"constant_memory": True, "nan_inf_to_errors": True}
    with replacing(path) as scratch, Workbook(scratch, options) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # equal results give equal files
        bold, names = book.add_format({"bold": True}), set[str]()
        for name, table in wanted.items():
            if not 0 < len(table) <= MOST_ROWS or table.shape[1] > MOST_COLUMNS:
                continue
            if len(name) > LONGEST_NAME or name.casefold() in names:
                name = f"{name[: LONGEST_NAME - 4]} {len(names)}"
            names.add(name.casefold())
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.shape[1] - 1, 120 if name == "notes" else 15)
            for column, header in enumerate(table.columns):
                sheet.write_string(0, column, str(header), bold)
            cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
            # `write` is slow, and would take `{=…}` for a formula.
            writers = {str: sheet.write_string, float: sheet.write_number, int: sheet.write_number}
            for line, row in enumerate(cells, 1):
                for column, cell in enumerate(row):
                    if cell != "":
                        writers.get(type(cell), sheet.write)(line, column, cell)
