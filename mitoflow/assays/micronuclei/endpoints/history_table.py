"""Earlier vehicle controls as a laboratory lists them: a row for each culture."""

import re
from pathlib import Path

from mitoflow.assays.micronuclei.endpoints.history import Culture, arm_of
from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Run
from mitoflow.statistics.columns import arm_columns
from mitoflow.statistics.design import comparable, control_names
from mitoflow.statistics.doses import dose_amount
from mitoflow.tables import SEPARATORS, Row, read_grids, read_table

_EVENTS = r"(micronucleated|mn|mnc|mnn|mni|(cells|nuclei) with (mn|micronuclei))( cells| nuclei)?"
# For each, the headers that mean it, the likeliest first. Underscores are read as spaces.
HEADERS = {
    "micronucleated": [_EVENTS, "events"],
    "scored": [
        "judged",
        r"(total )?(cells |nuclei )?(scored|counted|analy[sz]ed)( cells| nuclei)?",
        r"(total )?(cells|nuclei)|total|n",
    ],
    "percent": [rf"({_EVENTS} ?)?(frequency ?)?\(?(%|per ?cent(age)?)\)?", rf"% ?{_EVENTS}"],
    "fraction": [rf"({_EVENTS} )?fraction"],
    "frequency": [rf"({_EVENTS} )?frequency"],
    "culture": ["culture|experiment|study|run|date", "replicate|rep"],
    "arm": ["arm"],
    "time": ["time"],
    "condition": ["condition|treatment|compound"],
    "dose": [r"(dose|concentration)( ?[(\[].*)?"],
    "role": ["role"],
    "is_control": ["is control"],
    "measure": ["measure"],
    "model": ["model"],
}
VALUES = ("micronucleated", "percent", "fraction", "frequency")
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|min|max):?", re.IGNORECASE)
USUAL_CULTURE = 2000  # nuclei, where a table gives frequencies alone
LARGEST_FRACTION = 0.1  # a larger `frequency` is a percentage, or per thousand: who can say


def cultures_in_table(path: Path, run: Run) -> list[Culture]:
    rows = _vehicle_rows(_rows(path), path, run)
    if not rows:
        raise MitoflowError(f"--history {path}: it has no row for a vehicle control")
    cultures = []
    for row in rows:
        model, cells = row.cells.get("model", ""), row.cells
        if not run["model"]["hash"].startswith(model):
            raise MitoflowError(
                f"{path}, line {row.line}: it was counted with another model ({model[:12]}, not "
                f"{run['model']['hash'][:12]}), so its baseline differs"
            )
        events, scored = _counts(row, path)
        if not 0 <= events <= scored or not scored:
            raise MitoflowError(
                f"{path}, line {row.line}: {events:g} of {scored:g} is not a valid frequency"
            )
        cultures.append(
            Culture(
                source=str(path),
                culture=cells.get("culture") or f"line {row.line}",
                arm=arm_of(cells),
                time=cells.get("time", ""),
                micronucleated=events,
                scored=scored,
                image="",
            )
        )
    return cultures


def _rows(path: Path) -> list[Row]:
    """With the cells under the names of `HEADERS`, and without rows of totals."""

    def header(name: str, cells: list[str]) -> str | None:
        words = {" ".join(cell.lower().replace("_", " ").split()): cell for cell in cells}
        found = (words[w] for pattern in HEADERS[name] for w in words if re.fullmatch(pattern, w))
        return next(found, None)

    cells = [cell for grid in read_grids(path).values() for row in grid[:100] for cell in row]
    cells = [cell for cell in cells if not set(cell) & set(SEPARATORS)]
    needed = {cell.lower() for name in VALUES if (cell := header(name, cells))}
    rows = read_table(path, needed or {"micronucleated"}, spelled_as="micronucleated")
    names = list(rows[0].cells) if rows else []
    columns = {name: cell for name in HEADERS if (cell := header(name, names))}
    columns |= {name: name for name in arm_columns(names) if "arm" not in columns}
    return [
        Row(row.line, {name: row.cells[column] for name, column in columns.items()})
        for row in rows
        if not any(map(SUMMARY.fullmatch, row.cells.values()))
        and row.cells.get(columns.get("measure", ""), "micronucleated") == "micronucleated"
    ]


def _vehicle_rows(rows: list[Row], path: Path, run: Run) -> list[Row]:
    def having(column: str, *values: str) -> list[Row]:
        wanted = set(map(comparable, values))
        return [row for row in rows if comparable(row.cells.get(column, "")) in wanted]

    if marked := having("role", "vehicle") or having("is_control", "true"):
        return marked
    rows = having("role", "")
    rows = [row for row in rows if dose_amount(row.cells.get("dose", "")) <= 0] or rows
    conditions = sorted({row.cells.get("condition", "") for row in rows})
    if len(set(map(comparable, conditions))) < 2:
        return rows
    if named := having("condition", *control_names(run["control"])):
        return named
    raise MitoflowError(
        f"--history {path}: it holds several conditions ({', '.join(conditions[:5])}); "
        "mark the controls with `vehicle` in a column `role`"
    )


def _counts(row: Row, path: Path) -> tuple[float, float]:
    given = [name for name in VALUES if row.cells.get(name)]
    if not given:
        raise MitoflowError(f"{path}, line {row.line}: no count or frequency is given")
    column, counted = given[0], bool(row.cells.get("scored"))
    scored = _whole(row, "scored", path) if counted else USUAL_CULTURE
    text = row.cells[column]
    if column == "micronucleated" and counted and not text.endswith("%"):
        return _whole(row, column, path), scored
    value = Row(row.line, {column: text.removesuffix("%").strip()}).number(column, path)
    if column == "percent" or text.endswith("%"):
        return value / 100 * scored, scored
    if column == "fraction" or (column == "frequency" and value <= LARGEST_FRACTION):
        return value * scored, scored
    raise MitoflowError(
        f"{path}, line {row.line}: {text} could be a count, a fraction or a percentage; give the "
        "columns `micronucleated` and `scored`, or call this one `percent` or `fraction`"
    )


def _whole(row: Row, column: str, path: Path) -> float:
    """In a count, a mark before three digits can only part thousands."""
    text = re.sub(r"(?<=\d)[.,'](?=\d{3}(?!\d))", "", row.cells[column])
    number = Row(row.line, {column: text}).number(column, path)
    if not number.is_integer():
        raise MitoflowError(
            f"{path}, line {row.line}: {row.cells[column]} is not a count; if it is a frequency, "
            "call its column `percent` or `fraction`"
        )
    return number
