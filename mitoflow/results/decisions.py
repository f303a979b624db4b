"""A person's decisions on objects, fields and wells: as they are typed, and which are in force.

Numbers change when a field is analysed again, so a stored decision also says where its object
is, and in which image. One that is typed gets these when it is checked.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Entry
from mitoflow.statistics.design import Design, comparable, well_name
from mitoflow.tables import read_table

Decision = dict[str, str]
PLACE = ("x", "y", "frame")
SUBJECT = ("field", "number", "replicate", "plate", "well")
COLUMNS = (*SUBJECT, "decision", *PLACE, "fingerprint", "by", "at")
NOUNS = {"nucleus", "cell", "division", "mitosis"}  # in a file, `number` goes by one of these
REJECT, UNDO, ADD, REMOVE = "reject", "undo", "add", "remove"
SAME_OBJECT = 3  # px, or frames; no two objects' centres are this close


def read_decisions(path: Path, noun: str) -> list[Decision]:
    return [
        as_decision(
            row.cells | {axis: row.number(axis, path) for axis in PLACE if row.cells.get(axis)},
            noun,
            f"{path.name}, line {row.line}",
        )
        for row in read_table(path, ["decision"], {*COLUMNS, *NOUNS})
    ]


def as_decision(given: Mapping[str, Any], noun: str, source: str) -> Decision:
    """With every column, as text. `source` names it in errors."""
    cells = {name: str(value) for name, value in given.items() if value is not None}
    cells["number"] = cells.get(noun) or cells.get("number", "")
    # Without its object's number, such a row would stand for the whole field.
    if not cells["number"] and (other := [name for name in NOUNS if cells.get(name)]):
        raise MitoflowError(f"{source}: these results have no {other[0]}; name a {noun}")
    return {name: cells.get(name, "") for name in COLUMNS} | {"source": source}


def timestamp(moment: datetime | None = None) -> str:
    """In UTC, and in one form, so that the order of the texts is that of the times."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def is_on_object(decision: Decision) -> bool:
    return any(decision[name] for name in ("number", *PLACE))


def place_of(decision: Decision) -> dict[str, float]:
    return {axis: float(decision[axis]) for axis in PLACE if decision[axis]}


def distance(row: Mapping[str, Any], place: Mapping[str, float]) -> float:
    """Over the axes that both have."""
    return math.hypot(*(row[axis] - at for axis, at in place.items() if row.get(axis) is not None))


def fields_under(decision: Decision, designs: Mapping[str, Design]) -> list[str]:
    if decision["field"]:
        return [decision["field"]] if decision["field"] in designs else []
    wanted = {key: comparable(decision[key]) for key in ("replicate", "plate") if decision[key]}
    well = well_name(decision["well"])
    return [
        name
        for name, design in designs.items()
        if design.get("well") == well
        and all(comparable(design.get(key, "")) == value for key, value in wanted.items())
    ]


class Fields:
    """A run's fields, as decisions name them."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = {entry["name"]: entry for entry in entries}
        self.designs = {entry["name"]: entry["design"] for entry in entries}

    def under(self, decision: Decision) -> list[str]:
        """Those with the images that it was made on, even if their well has been renamed since."""
        named, seen = fields_under(decision, self.designs), decision["fingerprint"].split()
        if not seen:
            return named
        named = [name for name in named if self.entries[name]["fingerprint"] in seen]
        if named or decision["field"]:
            return named
        return [name for name, entry in self.entries.items() if entry["fingerprint"] in seen]

    def subject(self, decision: Decision) -> Hashable:
        """The same for all decisions on one thing; None if its images are not in this run."""
        if not (names := self.under(decision)):
            return None
        if decision["decision"] in (ADD, REMOVE):
            return *names, ADD, *place_of(decision).values()
        return *names, decision["number"], bool(decision["field"])

    def in_force(self, history: Iterable[Decision]) -> list[Decision]:
        """The last decision on each subject, unless it takes one back. The oldest comes first."""
        latest: dict[Hashable, Decision] = {}
        for decision in history:
            subject = self.subject(decision)
            latest.pop(subject, None)
            if subject and decision["decision"] not in (UNDO, REMOVE):
                latest[subject] = decision
        return list(latest.values())
