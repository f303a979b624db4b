"""Which condition, dose, replicate, plate and well each field belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from natsort import natsorted

from mitoflow.errors import MitoflowError
from mitoflow.statistics.columns import arm_columns, meaning
from mitoflow.statistics.doses import (
    NUMBER_OR_THOUSANDS,
    Dose,
    dose_amount,
    hours,
    parse_dose,
    split_dose,
)
from mitoflow.statistics.rows import Design, from_row, role_of
from mitoflow.statistics.spellings import (
    Spellings,
    arm_key,
    comparable,
    condition_key,
    label_key,
    treatment_key,
    well_name,
)

__all__ = ["Design", "Spellings", "arm_key", "comparable", "from_row", "well_name"]

Control = str | list[str] | None  # what the user named
DESIGN_COLUMNS = (
    *("condition", "dose", "replicate", "plate", "well", "site", "time"),
    *("arm", "role", "control"),
)
UNNAMED_CONDITION = "all"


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


def control_names(control: Control) -> list[str]:
    return [control] if isinstance(control, str) else list(control or ())


def is_named(design: Mapping[str, str], names: Sequence[str]) -> bool:
    """By its condition, or by that with its dose."""
    condition, dose = treatment_key(design.get("condition", "")), design.get("dose", "")
    for name in names:
        if treatment_key(name) in (
            condition,
            treatment_key(f"{design.get('condition', '')} {dose}"),
        ):
            return True
        both = split_dose(name)
        if both and (treatment_key(both[0]), parse_dose(both[1])) == (condition, parse_dose(dose)):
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
    rows = list(facing_control(treated, control).values())
    names = list(dict.fromkeys(_as_the_design_spells(n, rows) for n in control_names(control)))
    return names if len(names) > 1 else next(iter(names), None)


def facing_control(designs: Mapping[str, Design], control: Control) -> Mapping[str, Design]:
    """The control may be a value of another column, such as `WT` in `genotype`.

    That column then holds the conditions, and each treatment is an arm.
    """
    rows = list(designs.values())
    if any(names_conditions(rows, name) for name in control_names(control)) or not control:
        return designs
    columns = dict.fromkeys(column for design in rows for column in design)
    for column in (name for name in columns if name == "arm" or name not in DESIGN_COLUMNS):
        if names_conditions([{"condition": design.get(column, "")} for design in rows], control):
            turned = {name: _with_conditions_from(column, d) for name, d in designs.items()}
            _one_spelling(list(turned.values()), "condition", treatment_key)
            return turned
    return designs


def _with_conditions_from(column: str, design: Design) -> Design:
    turned = {key: cell for key, cell in design.items() if key not in (column, "control")}
    if turned["condition"] != UNNAMED_CONDITION:
        treatment = f"{turned['condition']} {turned.pop('dose', '')}".strip()
        turned["arm"] = ", ".join(filter(None, [turned.get("arm"), treatment]))
    return turned | {"condition": design.get(column, "none")}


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
