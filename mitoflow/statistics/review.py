"""A person's decisions on nuclei, fields and wells, as the report saves them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.statistics.design import Design, comparable, well_name
from mitoflow.tables import read_table

COLUMNS = ("field", "nucleus", "replicate", "plate", "well", "decision")
REJECT = "reject"
REJECTED = "rejected"


@dataclass
class Review:
    nuclei: dict[str, dict[int, str]] = field(default_factory=dict)  # the new class, or REJECTED
    fields: dict[str, str] = field(default_factory=dict)  # why each is left out


def read_decisions(path: Path) -> list[dict[str, str]]:
    rows = read_table(path, ["decision"], COLUMNS)
    return [
        {column: row.cells.get(column, "") for column in COLUMNS}
        | {"decision": row.cells["decision"].lower().replace(" ", "_")}
        | {"source": f"{path.name}, line {row.line}"}
        for row in rows
    ]


def apply_decisions(
    decisions: list[dict[str, str]],
    designs: Mapping[str, Design],
    counts: Mapping[str, int],
    classes: Collection[str],
) -> Review:
    """Check each decision against the results: `counts` is the number of nuclei in each field."""
    review = Review()
    for cells in decisions:
        try:
            _apply(review, cells, designs, counts, classes)
        except MitoflowError as error:
            raise MitoflowError(f"{cells['source']}: {error}") from None
    return review


def _apply(
    review: Review,
    cells: dict[str, str],
    designs: Mapping[str, Design],
    counts: Mapping[str, int],
    classes: Collection[str],
) -> None:
    name, nucleus, decision = cells["field"], cells["nucleus"], cells["decision"]
    allowed = [REJECT, *classes] if nucleus else [REJECT]
    if decision not in allowed:
        raise MitoflowError(f"the decision {decision!r} is not one of {', '.join(allowed)}")
    if not name and (nucleus or not cells["well"]):
        raise MitoflowError("names neither a field nor a well")
    if not name:
        well = well_name(cells["well"])
        wanted = {key: comparable(cells[key]) for key in ("replicate", "plate") if cells[key]}
        inside = {
            name: (design.get("replicate"), design.get("plate"))
            for name, design in designs.items()
            if design.get("well") == well
            and all(comparable(design.get(key, "")) == value for key, value in wanted.items())
        }
        if not inside:
            raise MitoflowError(f"the results have no well {' '.join([well, *wanted.values()])}")
        if len(set(inside.values())) > 1:
            raise MitoflowError(f"well {well} is on several plates; give its plate and replicate")
        review.fields |= dict.fromkeys(inside, "well rejected in review")
    elif name not in counts:
        raise MitoflowError(f"the results have no field {name!r}")
    elif not nucleus:
        review.fields[name] = "rejected in review"
    else:
        number = comparable(nucleus)
        if not number.isdecimal() or not 1 <= int(number) <= counts[name]:
            raise MitoflowError(f"{name} has no nucleus {nucleus}")
        call = REJECTED if decision == REJECT else decision
        if review.nuclei.setdefault(name, {}).setdefault(int(number), call) != call:
            raise MitoflowError(f"nucleus {nucleus} of {name} has two different decisions")
