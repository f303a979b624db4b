"""Which condition, dose, replicate, plate and well each field belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted

from mitoflow.errors import MitoflowError
from mitoflow.statistics.doses import Dose, parse_dose
from mitoflow.tables import Row

Design = dict[str, str]
DESIGN_COLUMNS = ("condition", "dose", "replicate", "plate", "well", "site", "time")
UNNAMED_CONDITION = "all"


def well_name(text: str) -> str:
    """`a1`, `A01` and `r01c01` are all `A01`. Other text is kept as it is."""
    if match := re.fullmatch(r"r(\d\d)c(\d\d)", text, re.IGNORECASE):
        row = int(match[1]) - 1
        return f"{'A' * (row // 26)}{chr(ord('A') + row % 26)}{match[2]}"
    if match := re.fullmatch(r"(A?[A-Z])[ -]?(\d{1,2})", text.upper()):
        return f"{match[1]}{int(match[2]):02}"
    return text


def comparable(name: str) -> str:
    """What is left of a name without its case, spacing, final stop, or the `.0` of `1.0`."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", plain)


class Spellings(dict[str, str]):
    """Called with a name, it gives the spelling in which it first met that name."""

    def __call__(self, name: str) -> str:
        return self.setdefault(comparable(name), name)


def from_row(row: Row, path: Path) -> Design:
    """A table's row as a design, checked. Empty cells say nothing."""
    design = {name: cell for name, cell in row.cells.items() if cell}
    if "well" in design:
        design["well"] = well_name(design["well"])
    try:
        if parse_dose(design.get("dose", "")) is None:
            design.pop("dose", None)
    except MitoflowError as error:
        raise MitoflowError(f"{path}, line {row.line}: {error}") from None
    return design


def settle(designs: dict[str, Design], control: str | None) -> str | None:
    """Check the designs of all fields together, filling them in; return the control's name."""
    for column in ("condition", "replicate"):
        missing = [field for field, design in designs.items() if not design.get(column)]
        if 0 < len(missing) < len(designs):
            raise MitoflowError(
                f"some fields have a {column} and {len(missing)} have none, such as {missing[0]}"
            )
    for design in designs.values():
        design.setdefault("condition", UNNAMED_CONDITION)
    for column in ("condition", "replicate", "plate", "time"):
        _one_spelling(list(designs.values()), column)
    _one_spelling_of_doses(list(designs.values()))
    if control is None:
        return None
    conditions = natsorted({design["condition"] for design in designs.values()})
    for condition in conditions:
        if comparable(condition) == comparable(control):
            _check_one_group(
                [design for design in designs.values() if design["condition"] == condition]
            )
            return condition
    raise MitoflowError(
        f"the control {control!r} is none of the conditions: {', '.join(conditions)}"
    )


def _check_one_group(controls: Sequence[Design]) -> None:
    """The control's wells are pooled, which would mix a drug's dose 0 with its other doses."""
    doses = [dose for design in controls if (dose := parse_dose(design.get("dose", "")))]
    if len({dose.amount > 0 for dose in doses}) > 1:
        raise MitoflowError(
            f"the control {controls[0]['condition']} has both dose 0 and higher doses; "
            "give the untreated wells a condition of their own, and name that as the control"
        )


def _one_spelling(designs: Sequence[Design], column: str) -> None:
    """`DMSO` and `dmso` are one condition, spelled as it first appears."""
    spelled = Spellings()
    for design in designs:
        if column in design:
            design[column] = spelled(design[column])


def _one_spelling_of_doses(designs: Sequence[Design]) -> None:
    spellings: dict[str, dict[Dose, str]] = defaultdict(dict)
    for design in designs:
        if dose := parse_dose(design.get("dose", "")):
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
