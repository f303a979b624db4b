"""A row of a sample sheet, or a well of a plate map, as a design."""

import re
from collections.abc import Mapping
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.statistics.columns import design_headers, meaning, read_header, second_drug_headers
from mitoflow.statistics.doses import NO_DOSE, NUMBER_OR_THOUSANDS, parse_dose, split_dose
from mitoflow.statistics.spellings import NO, YES, well_name
from mitoflow.tables import Row

Design = dict[str, str]
DOSE_LEVEL = re.compile(
    r"(very )?(low|mid|middle|medium|intermediate|high|top)( dose)?", re.IGNORECASE
)
ROLES = {
    "vehicle": r"(vehicle|solvent|neg(ative)?)(control|ctrl|con)?|control|ctrl|[nv]c",
    "positive": r"pos(itive)?(control|ctrl|con)?|pc",
    "start": r"start(oftreatment|count)?|t0|time(0|zero)|day0|baseline|pretreatment|initial",
    "": r"|test(item|article|substance|chemical|compound)?|treat(ed|ment)|trt|sample|compound|drug|"
    r"dose|experimental|untreated(control)?|none|na",
}
BARE_NUMBER = re.compile(r"[\d.,\s]+(e[+-]?\d+)?", re.IGNORECASE)


def with_decimal_points(rows: list[Row]) -> list[Row]:
    """`3,125` is a dose of 3.125 where another, such as `6,25`, shows what the commas mean."""
    headers = {header for row in rows for header in row.cells if meaning(header) == "dose"}
    doses = [row.cells.get(header, "") for row in rows for header in headers]

    def any_is(pattern: str) -> bool:
        return any(re.match(rf"(?:{pattern})(?![\d.,])", dose) for dose in doses)

    clear = any_is(r"0,\d+|\d+,\d\d?") and not any_is(r"[\d,]*\.[\d,]+")
    if not (clear and any_is(r"[1-9]\d{0,2},\d{3}")):
        return rows
    return [
        Row(row.line, {h: c.replace(",", ".") if h in headers else c for h, c in row.cells.items()})
        for row in rows
    ]


def from_row(row: Row, path: Path) -> Design:
    """A table's row as a design, checked. Empty cells say nothing."""
    try:
        design = _under_design_columns(row.cells)
        if "condition" in design and DOSE_LEVEL.fullmatch(design.get("dose", "")):
            design["condition"] += f" {design.pop('dose')}"
        if parse_dose(design.get("dose", "")) is None:
            design.pop("dose", None)
        _take_dose_from_name(design)
        _add_second_drug(design, second_drug_headers(tuple(row.cells)))
        _read_role(design)
    except MitoflowError as error:
        raise MitoflowError(f"{path}, line {row.line}: {error}") from None
    if "well" in design:
        design["well"] = well_name(design["well"])
    if design.get("time", "").lower() in NO_DOSE:
        design.pop("time", None)
    return design


def _under_design_columns(cells: Mapping[str, str]) -> Design:
    """A unit in a header, or in a column of its own, goes to each bare number."""
    design, units = {header: cell for header, cell in cells.items() if cell}, {}
    for column, headers in design_headers(tuple(cells)).items():
        if header := next((header for header in headers if header in design), None):
            design[column], units[column] = design.pop(header), read_header(header).unit
    for column, of_units in (("dose", "unit"), ("time", "time unit")):
        unit = design.pop(of_units, "") or units.get(column, "")
        if unit.lower() not in NO_DOSE and BARE_NUMBER.fullmatch(design.get(column, "")):
            design[column] += f" {unit}"
    return design


def _take_dose_from_name(design: Design) -> None:
    name = design.get("condition", "")
    if both := split_dose(name):
        dose = parse_dose(both[1])
        if "dose" in design and parse_dose(design["dose"]) != dose:
            return
        doubtful = NUMBER_OR_THOUSANDS.fullmatch(name)
        if "dose" in design or not doubtful or doubtful[3] != both[1]:
            design["condition"], design["dose"] = both


def _add_second_drug(design: Design, headers: Mapping[str, str]) -> None:
    """It joins the first drug's name, so that the first's doses are a series at each of its own."""
    if "condition" not in headers:
        return
    drug, dose = (design.pop(headers.get(column, ""), "") for column in ("condition", "dose"))
    amount = parse_dose(dose)
    if drug.lower() in NO_DOSE or (amount and not amount.amount):
        return
    if BARE_NUMBER.fullmatch(dose):
        dose = f"{dose} {read_header(headers['dose']).unit}".strip()
    if design.get("condition", "").lower() in NO_DOSE:
        design |= {"condition": drug} | ({"dose": dose} if amount else {})
    else:
        design["condition"] += f" + {drug} {dose if amount else ''}".rstrip()


def role_of(text: str) -> str | None:
    word = re.sub(r"[\W_]", "", text.casefold())
    return next((role for role, words in ROLES.items() if re.fullmatch(words, word)), None)


def _read_role(design: Design) -> None:
    """A column `control` may name each row's control, or mark the rows that are controls."""
    typed = design.pop("role", "")
    if (role := role_of(typed)) is None:
        raise MitoflowError(f"the role {typed!r} is not vehicle, positive, start or test")
    mark = design.get("control", "").casefold()
    marked = mark in {*YES, "y", "x", "1"}
    if (
        marked
        or mark in {*NO, *NO_DOSE, "n", "0"}
        or re.fullmatch(r"(pos|neg)(itive|ative)?", mark)
    ):
        design.pop("control", None)
        role = role or ("vehicle" if marked else role_of(mark))
    if role:
        design["role"] = role
