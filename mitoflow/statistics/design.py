"""Which condition, dose, replicate, plate and well each field belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from natsort import natsorted

from mitoflow.errors import MitoflowError
from mitoflow.statistics.columns import DESIGN_COLUMNS, arm_columns
from mitoflow.statistics.conditions import (
    UNNAMED_CONDITION,
    Control,
    control_names,
    is_control,
    is_named,
    names_conditions,
    with_conditions,
)
from mitoflow.statistics.doses import (
    NUMBER_OR_THOUSANDS,
    Dose,
    hours,
    parse_dose,
)
from mitoflow.statistics.rows import Design, from_row, role_of
from mitoflow.statistics.spellings import (
    Spellings,
    arm_key,
    comparable,
    label_key,
    treatment_key,
    well_name,
)

__all__ = [
    "DESIGN_COLUMNS",
    "Control",
    "Design",
    "Spellings",
    "arm_key",
    "comparable",
    "control_names",
    "from_row",
    "is_control",
    "names_conditions",
    "settle",
    "well_name",
]


def settle(designs: dict[str, Design], control: Control) -> Control:
    """Check the designs of all fields together, filling them in; return the controls' names."""
    treated = {name: d for name, d in designs.items() if d.get("role") != "start"}
    for column in ("condition", "replicate"):
        missing = [field for field, design in treated.items() if not design.get(column)]
        if 0 < len(missing) < len(treated):
            raise MitoflowError(
                f"some fields have a {column} and {len(missing)} have none, such as {missing[0]}"
            )
    if designs and not treated:
        raise MitoflowError("every field has the role `start`, so there is nothing to report")
    rows = list(designs.values())
    for design in rows:
        design.setdefault(
            "condition", "start" if design.get("role") == "start" else UNNAMED_CONDITION
        )
    _split_doubtful_names(rows)
    _one_spelling(rows, "condition", treatment_key)
    _one_spelling(rows, "replicate", label_key)
    _one_spelling(rows, "plate", label_key)
    _one_spelling(
        rows, "time", lambda time: label_key(time) if hours(time) is None else hours(time)
    )
    for column in ("arm", *arm_columns({column for design in rows for column in design})):
        _one_spelling(rows, column, arm_key)
    _one_spelling_of_doses(rows)

    _settle_stated_controls(list(treated.values()))
    rows = list(with_conditions(treated, control).values())
    names = list(dict.fromkeys(_as_the_design_spells(n, rows) for n in control_names(control)))
    return names if len(names) > 1 else next(iter(names), None)


def _split_doubtful_names(designs: Sequence[Design]) -> None:
    """`noc 2 500 nM` is 2500 nM beside other doses of noc, and otherwise 500 nM of noc 2."""
    dosed = {treatment_key(design["condition"]) for design in designs if "dose" in design}
    for design in designs:
        if "dose" not in design and (parts := NUMBER_OR_THOUSANDS.fullmatch(design["condition"])):
            name, number, rest = parts.groups()
            if treatment_key(name) in dosed and treatment_key(f"{name} {number}") not in dosed:
                design["condition"], design["dose"] = name, f"{number} {rest}"
            else:
                design["condition"], design["dose"] = f"{name} {number}", rest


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
        if role := role_of(design["sheet_control"]):
            design.setdefault("role", role)


def _as_the_design_spells(name: str, designs: Sequence[Design]) -> str:
    found = [design for design in designs if is_named(design, [name])]
    if not found:
        conditions = natsorted({design["condition"] for design in designs})
        raise MitoflowError(
            f"the control {name!r} is not one of the conditions: {', '.join(conditions)}"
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
