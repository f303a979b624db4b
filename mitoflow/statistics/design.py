"""Which condition, dose, replicate, plate and well each field belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from natsort import natsorted

from mitoflow.errors import MitoflowError
from mitoflow.statistics.columns import arm_columns, design_headers, meaning, read_header
from mitoflow.statistics.doses import (
    NO_DOSE,
    NUMBER_OR_THOUSANDS,
    Dose,
    dose_amount,
    hours,
    parse_dose,
    split_dose,
)
from mitoflow.tables import Row

Design = dict[str, str]
Control = str | list[str] | None  # what the user named
DESIGN_COLUMNS = (
    *("condition", "dose", "replicate", "plate", "well", "site", "time"),
    *("arm", "role", "control"),
)
UNNAMED_CONDITION = "all"
YES = {"yes", "y", "true", "+", "with", "1", "x", "ja"}
NO = {"no", "n", "false", "-", "–", "−", "without", "0", "nein"}
ROLES = {
    "vehicle": r"(vehicle|solvent|neg(ative)?)(control|ctrl|con)?|control|ctrl|[nv]c",
    "positive": r"pos(itive)?(control|ctrl|con)?|pc",
    "start": r"start(oftreatment|count)?|t0|time(0|zero)|day0|baseline|pretreatment|initial",
    "": r"|test(item|article|substance|chemical|compound)?|treat(ed|ment)|trt|sample|compound|drug|"
    r"dose|experimental|untreated(control)?|none|na",
}
BARE_NUMBER = re.compile(r"[\d.,\s]+(e[+-]?\d+)?", re.IGNORECASE)


def well_name(text: str) -> str:
    """`a1`, `A01` and `r01c01` are all `A01`. Other text is kept as it is."""
    if match := re.fullmatch(r"r(\d\d)c(\d\d)", text, re.IGNORECASE):
        row = int(match[1]) - 1
        return f"{'A' * (row // 26)}{chr(ord('A') + row % 26)}{match[2]}"
    if match := re.fullmatch(r"(A?[A-Z])[ _-]?0?(\d{1,2})", text.upper()):
        return f"{match[1]}{int(match[2]):02}"
    return text


@lru_cache(maxsize=4096)
def condition_key(name: str) -> str:
    """As `comparable`, but `007` and `7` may be two compounds."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain.replace("−", "-").replace("–", "-"))


def comparable(name: str) -> str:
    """What is left of a name without its case, spacing, final stop, or the `.0` of `1.0`."""
    return re.sub(r"^0*(\d+)$", r"\1", condition_key(name))


def label_key(name: str) -> str:
    """`day 1`, `Day_01` and `day1` are one replicate or plate; `1-11` and `11-1` are two."""
    parts = re.findall(r"\d+|[^\W\d_]+|[^\w\s#.-]", comparable(name))
    return " ".join(part.lstrip("0") or "0" for part in parts)


def arm_key(name: str) -> str:
    """`RPE-1` and `RPE1` are one arm, and so are `yes` and `+`; `+S9` and `-S9` are two."""
    plain = condition_key(name)
    if plain in YES | NO:
        return str(plain in YES)
    plain = re.sub(r"^(without|w/o|no) ", "-", re.sub(r"^with ", "+", plain))
    return re.sub(r"(?<=[^\W\d])[-_](?=\w)|\s", "", plain)


@lru_cache(maxsize=4096)
def _treatment_key(name: str) -> str:
    """`Drug A`, `drug_a` and `drugA` are one condition."""
    return re.sub(r"(?<!\d)[ _]|[ _](?!\d)", "", condition_key(name))


class Spellings(dict[str, str]):
    """Called with a name, it gives the spelling in which it first met that name."""

    def __call__(self, name: str) -> str:
        return self.setdefault(comparable(name), name)


def from_row(row: Row, path: Path) -> Design:
    """A table's row as a design, checked. Empty cells say nothing."""
    try:
        design = _under_design_columns(row.cells)
        if parse_dose(design.get("dose", "")) is None:
            design.pop("dose", None)
        _take_dose_from_name(design)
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


def _split_doubtful_names(designs: Sequence[Design]) -> None:
    """`noc 2 500 nM` is 2500 nM beside other doses of noc, and otherwise 500 nM of noc 2."""
    dosed = {_treatment_key(design["condition"]) for design in designs if "dose" in design}
    for design in designs:
        if "dose" not in design and (parts := NUMBER_OR_THOUSANDS.fullmatch(design["condition"])):
            name, number, rest = parts.groups()
            if _treatment_key(name) in dosed and _treatment_key(f"{name} {number}") not in dosed:
                design["condition"], design["dose"] = name, f"{number} {rest}"
            else:
                design["condition"], design["dose"] = f"{name} {number}", rest


def _role(text: str) -> str | None:
    word = re.sub(r"[\W_]", "", text.casefold())
    return next((role for role, words in ROLES.items() if re.fullmatch(words, word)), None)


def _read_role(design: Design) -> None:
    """A column `control` may name each row's control, or mark the rows that are controls."""
    typed = design.pop("role", "")
    if (role := _role(typed)) is None:
        raise MitoflowError(f"the role {typed!r} is not vehicle, positive, start or test")
    mark = design.get("control", "").casefold()
    if mark in YES | NO | NO_DOSE or re.fullmatch(r"(pos|neg)(itive|ative)?", mark):
        design.pop("control", None)
        role = role or ("vehicle" if mark in YES else _role(mark))
    if role:
        design["role"] = role


def control_names(control: Control) -> list[str]:
    return [control] if isinstance(control, str) else list(control or ())


def is_named(design: Mapping[str, str], names: Sequence[str]) -> bool:
    """By its condition, or by that with its dose."""
    condition, dose = _treatment_key(design.get("condition", "")), design.get("dose", "")
    for name in names:
        if _treatment_key(name) in (
            condition,
            _treatment_key(f"{design.get('condition', '')} {dose}"),
        ):
            return True
        both = split_dose(name)
        if both and (_treatment_key(both[0]), parse_dose(both[1])) == (condition, parse_dose(dose)):
            return True
    return False


def is_control(design: Design, control: Control) -> bool:
    """Whether a field shows untreated cells. `Experiment` says what is compared with what."""
    if design.get("role") == "vehicle" or dose_amount(design.get("dose", "")) == 0:
        return design.get("role") != "start"
    return design.get("role") != "start" and is_named(design, control_names(control))


def names_conditions(designs: Iterable[Design], control: Control) -> bool:
    """Whether every control that is named is among these designs."""
    designs = list(designs)
    return all(any(is_named(d, [name]) for d in designs) for name in control_names(control))


def settle(designs: dict[str, Design], control: Control) -> Control:
    """Check the designs of all fields together, filling them in; return the controls' names."""
    treated = {name: d for name, d in designs.items() if d.get("role") != "start"}
    _name_conditions(designs)
    _join_conditions(list(treated.values()), control)
    for column in ("condition", "replicate"):
        missing = [field for field, design in treated.items() if not design.get(column)]
        if 0 < len(missing) < len(treated):
            raise MitoflowError(
                f"some fields have a {column} and {len(missing)} have none, such as {missing[0]}"
            )
    if not treated:
        raise MitoflowError("every field has the role `start`, so there is nothing to report")
    rows = list(designs.values())
    for design in rows:
        design.setdefault("condition", design.get("role") or UNNAMED_CONDITION)
    _split_doubtful_names(rows)
    _one_spelling(rows, "condition", _treatment_key)
    _one_spelling(rows, "replicate", label_key)
    _one_spelling(rows, "plate", label_key)
    _one_spelling(
        rows, "time", lambda time: label_key(time) if hours(time) is None else hours(time)
    )
    for column in ("arm", *arm_columns({column for design in rows for column in design})):
        _one_spelling(rows, column, arm_key)
    _one_spelling_of_doses(rows)

    rows = list(treated.values())
    _settle_stated_controls(rows)
    names = list(dict.fromkeys(_as_the_design_spells(n, rows) for n in control_names(control)))
    return names if len(names) > 1 else next(iter(names), None)


def _settle_stated_controls(designs: Sequence[Design]) -> None:
    """A column `control` that names no condition at all is a column like any other."""
    stated = dict.fromkeys(design["control"] for design in designs if "control" in design)
    if any(names_conditions(designs, name) for name in stated):
        spelled = {name: _as_the_design_spells(name, designs) for name in stated}
        for design in (design for design in designs if "control" in design):
            design["control"] = spelled[design["control"]]
        return
    for design in (design for design in designs if "control" in design):
        design["sheet_control"] = design.pop("control")
        if role := _role(design["sheet_control"]):
            design.setdefault("role", role)


def _name_conditions(designs: Mapping[str, Design]) -> None:
    """Where no column names the conditions, cell lines or the like may."""
    rows = list(designs.values())
    if any("condition" in design for design in rows):
        return
    columns = arm_columns(dict.fromkeys(column for design in rows for column in design))
    varying = [column for column in columns if len({d.get(column) for d in rows}) > 1]
    if len(varying) == 1 and not any("dose" in design for design in rows):
        for design in (design for design in rows if varying[0] in design):
            design["condition"] = design.pop(varying[0])
    elif any("role" in design for design in rows):
        for design in rows:
            design["condition"] = design.get("role", "treated")


def _join_conditions(designs: Sequence[Design], control: Control) -> None:
    """Of two columns such as `Treatment` and `Compound`, the one with the control leads.

    The other completes the names, unless the control has several of its values: then it has arms.
    """
    columns = dict.fromkeys(column for design in designs for column in design)
    for column in (name for name in columns if name != "condition" == meaning(name)):
        others = [design | {"condition": design.get(column, "")} for design in designs]
        if not names_conditions(designs, control) and names_conditions(others, control):
            for design in (design for design in designs if column in design):
                design["group"], design["condition"] = (
                    design.get("condition", ""),
                    design.pop(column),
                )
            column = "group"
        values, of_controls = defaultdict(set), set()
        for design in designs:
            values[design.get("condition")].add(condition_key(design.get(column, "")))
            if is_control(design, control):
                of_controls.add(condition_key(design.get(column, "")))
        for design in designs if len(of_controls) == 1 else ():
            if len(values[design.get("condition")]) > 1 and not is_control(design, control):
                design["condition"] = (
                    f"{design.get('condition', '')} {design.get(column, '')}".strip()
                )


def _as_the_design_spells(name: str, designs: Sequence[Design]) -> str:
    found = [design for design in designs if is_named(design, [name])]
    if not found:
        conditions = natsorted({design["condition"] for design in designs})
        raise MitoflowError(
            f"the control {name!r} is none of the conditions: {', '.join(conditions)}"
        )
    condition = found[0]["condition"]
    whole = len(found) == sum(design["condition"] == condition for design in designs)
    return condition if whole else f"{condition} {found[0]['dose']}"


def _one_spelling(designs: Sequence[Design], column: str, key: Callable[[str], Hashable]) -> None:
    """`DMSO` and `dmso` are one condition, spelled as it first appears."""
    spellings: dict[Hashable, str] = {}
    for design in designs:
        if column in design:
            design[column] = spellings.setdefault(key(design[column]), design[column])


def _one_spelling_of_doses(designs: Sequence[Design]) -> None:
    spellings: dict[str, dict[Dose, str]] = defaultdict(dict)
    for design in designs:
        if dose := parse_dose(design.get("dose", "")):
            dose = dose if dose.amount else Dose(0, "")
            design["dose"] = spellings[design["condition"]].setdefault(dose, design["dose"])
    for condition, doses in spellings.items():
        grouped = [
            text for text in doses.values() if re.match(r"[1-9]\d{0,2}\.\d{3}(?![\d,])", text)
        ]
        if grouped and any(re.match(r"\d+,\d", text) for text in doses.values()):
            raise MitoflowError(
                f"beside doses with a decimal comma, the point in {grouped[0]!r} is ambiguous"
            )
        if len({dose.unit for dose in doses if dose.amount}) > 1:
            raise MitoflowError(
                f"the doses of {condition} are not in one kind of unit: {', '.join(doses.values())}"
            )
