"""Which column holds the conditions, and which fields a control's name means."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mitoflow.statistics.columns import DESIGN_COLUMNS, arm_columns, meaning
from mitoflow.statistics.doses import dose_amount, parse_dose, split_dose
from mitoflow.statistics.rows import Design
from mitoflow.statistics.spellings import treatment_key

Control = str | list[str] | None  # what the user named
UNNAMED_CONDITION = "all"


def control_names(control: Control) -> list[str]:
    return [control] if isinstance(control, str) else list(control or ())


def is_named(design: Mapping[str, str], names: Sequence[str]) -> bool:
    """By its condition, or by that with its dose."""
    condition, dose = design.get("condition", ""), design.get("dose", "")
    for name in names:
        if treatment_key(name) in (treatment_key(condition), treatment_key(f"{condition} {dose}")):
            return True
        both = split_dose(name)
        same_drug = both and treatment_key(both[0]) == treatment_key(condition)
        if both and same_drug and parse_dose(both[1]) == parse_dose(dose):
            return True
    return False


def is_control(design: Design, control: Control) -> bool:
    """Whether a field shows untreated cells. `Experiment` says what is compared with what."""
    if design.get("role") == "start":
        return False
    if design.get("role") == "vehicle" or dose_amount(design.get("dose", "")) == 0:
        return True
    names = control_names(control)
    if design.get("condition") == UNNAMED_CONDITION:
        return any(is_named({"condition": design[c]}, names) for c in _other_columns([design]))
    return is_named(design, names)


def names_conditions(designs: Iterable[Design], control: Control) -> bool:
    """Whether every control that is named is among these designs."""
    designs = list(designs)
    return all(any(is_named(d, [name]) for d in designs) for name in control_names(control))


def with_conditions(designs: Mapping[str, Design], control: Control) -> Mapping[str, Design]:
    """The designs as they are compared. Those that are given stay as they were typed."""
    rows = [design for design in designs.values() if design.get("role") != "start"]
    if column := _column_of_conditions(rows, control):
        spellings: dict[str, str] = {}
        designs = {name: _turned(design, column, spellings) for name, design in designs.items()}
    for column in _other_columns(designs.values()):
        if meaning(column) == "condition":
            designs = _completed(designs, column, control)
    return designs


def _other_columns(designs: Iterable[Design]) -> list[str]:
    columns = dict.fromkeys(column for design in designs for column in design)
    return [column for column in columns if column not in DESIGN_COLUMNS]


def _column_of_conditions(designs: Sequence[Design], control: Control) -> str | None:
    """Another than `condition`, if the control is a value of it, such as `WT` of `genotype`."""
    columns = _other_columns(designs)
    if control:
        if any(names_conditions(designs, name) for name in control_names(control)):
            return None
        for column in ("arm", *columns):
            if names_conditions(({"condition": d.get(column, "")} for d in designs), control):
                return column
    elif all(design.get("condition") == UNNAMED_CONDITION for design in designs):
        varying = [c for c in arm_columns(columns) if len({d.get(c) for d in designs}) > 1]
        if any("role" in design for design in designs):
            return "role"
        if len(varying) == 1 and not any("dose" in design for design in designs):
            return varying[0]
    return None


def _turned(design: Design, column: str, spellings: dict[str, str]) -> Design:
    """With its condition from `column`. A treatment that it had is then an arm."""
    turned = {key: cell for key, cell in design.items() if key == "role" or key != column}
    if meaning(column) == "condition":  # as `Compound` beside `Treatment`: the two change places
        turned[column] = design["condition"]
    elif design["condition"] != UNNAMED_CONDITION:
        treatment = f"{design['condition']} {turned.pop('dose', '')}".strip()
        turned["arm"] = ", ".join(filter(None, [turned.get("arm"), treatment]))
        turned.pop("control", None)
    name = design.get(column, "treated" if column == "role" else "none")
    return turned | {"condition": spellings.setdefault(treatment_key(name), name)}


def _completed(
    designs: Mapping[str, Design], column: str, control: Control
) -> Mapping[str, Design]:
    """A second column of treatments completes their names, unless the control has arms of it."""
    values, of_controls = defaultdict(set), set()
    for design in (design for design in designs.values() if design.get("role") != "start"):
        values[design["condition"]].add(value := treatment_key(design.get(column, "")))
        if is_control(design, control):
            of_controls.add(value)
    if len(of_controls) != 1:
        return designs
    return {
        name: design | {"condition": f"{design['condition']} {design.get(column, '')}".strip()}
        if len(values[design["condition"]]) > 1 and not is_control(design, control)
        else design
        for name, design in designs.items()
    }
