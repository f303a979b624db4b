"""A person's decisions on objects, fields and wells, as the report saves them or as typed.

Numbers change when a field is analysed again, so a saved decision also says where its object
is, and in which image. One that is typed gets these when it is applied.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Entry, Tabulator
from mitoflow.results.records import Row
from mitoflow.statistics.design import Design, comparable, well_name
from mitoflow.tables import read_table

Decision = dict[str, str]
PLACE = ("x", "y", "frame")
COLUMNS = ("replicate", "plate", "well", "decision", *PLACE, "fingerprint")
NOUNS = {"nucleus", "cell", "division", "mitosis"}
REJECT, REJECTED = "reject", "rejected"
SAME_OBJECT = 3  # px, or frames; no two objects' centres are this close


def read_decisions(path: Path, noun: str) -> list[Decision]:
    decisions, columns = [], ("field", noun, *COLUMNS)
    for row in read_table(path, ["decision"], {*columns, *NOUNS}):
        source = f"{path.name}, line {row.line}"
        # Without its object's number, such a row would stand for the whole field.
        if not row.cells.get(noun) and (other := [n for n in NOUNS if row.cells.get(n)]):
            raise MitoflowError(f"{source}: these results have no {other[0]}; name a {noun}")
        decisions.append(
            {column: row.cells.get(column, "") for column in columns}
            | {axis: str(row.number(axis, path)) for axis in PLACE if row.cells.get(axis)}
            | {"decision": row.cells["decision"], "source": source}
        )
    return decisions


def is_on_object(decision: Decision, noun: str) -> bool:
    return bool(decision[noun] or decision["x"])


def fields_under(decision: Decision, designs: Mapping[str, Design]) -> list[str]:
    if decision["field"]:
        return [decision["field"]] if decision["field"] in designs else []
    wanted = {key: comparable(decision[key]) for key in ("replicate", "plate") if decision[key]}
    return [
        name
        for name, design in designs.items()
        if design.get("well") == well_name(decision["well"])
        and all(comparable(design.get(key, "")) == value for key, value in wanted.items())
    ]


class Review:
    """Decisions, checked against a run's fields. They are completed in place."""

    def __init__(
        self, decisions: Sequence[Decision], entries: Sequence[Entry], tabulator: Tabulator
    ) -> None:
        self.noun, self.call = tabulator.noun, tabulator.call
        self.rejected: dict[str, str] = {}  # why each field is left out
        self._on_objects: dict[str, list[Decision]] = defaultdict(list)
        self._designs = {entry["name"]: entry["design"] for entry in entries}
        self._fingerprints = {entry["name"]: entry["fingerprint"] for entry in entries}
        for decision in decisions:
            with _naming(decision):
                self._add(decision, tabulator.classes)

    def _add(self, decision: Decision, classes: Collection[str]) -> None:
        on_object, field = is_on_object(decision, self.noun), decision["field"]
        allowed = {_spelled(call): call for call in (REJECT, *(classes if on_object else ()))}
        if (call := _spelled(decision["decision"])) not in allowed:
            raise MitoflowError(
                f"the decision {call!r} is not one of {', '.join(allowed.values())}"
            )
        if not field and (on_object or not decision["well"]):
            raise MitoflowError("names neither a field nor a well")
        if not (names := fields_under(decision, self._designs)):
            well = " ".join(filter(None, map(decision.get, ("well", "replicate", "plate"))))
            subject = f"field {field!r}" if field else f"well {well}"
            raise MitoflowError(f"the results have no {subject}")
        designs = [self._designs[name] for name in names]
        if len({(design.get("replicate"), design.get("plate")) for design in designs}) > 1:
            well = well_name(decision["well"])
            raise MitoflowError(f"well {well} is on several plates; give its plate and replicate")
        fingerprints = {self._fingerprints[name] for name in names}
        if decision["fingerprint"] and fingerprints.isdisjoint(decision["fingerprint"].split()):
            raise MitoflowError(f"this was decided on another image than {names[0]} now has")
        decision |= {"decision": allowed[call], "fingerprint": " ".join(sorted(fingerprints))}
        if on_object:
            self._on_objects[field].append(decision)
        else:
            why = "rejected in review" if field else "well rejected in review"
            self.rejected |= dict.fromkeys(names, why)

    def apply(self, field: str, objects: list[Row]) -> None:
        """Give a field's objects their calls. The program's stays in `original_class`."""
        for number, row in enumerate(objects, 1):
            row.setdefault(self.noun, number)
            row["original_class"] = row[self.call]
        decisions, decided = self._on_objects.get(field, []), dict[int, str]()
        by_number = {comparable(str(row[self.noun])): row for row in objects} if decisions else {}
        for decision in decisions:
            with _naming(decision):
                row = self._subject(decision, objects, by_number)
                call = REJECTED if decision["decision"] == REJECT else decision["decision"]
                if decided.setdefault(id(row), call) != call:
                    raise MitoflowError(
                        f"{self.noun} {row[self.noun]} of {field} has two different decisions"
                    )
            row[self.call] = call
            decision |= {key: str(row[key]) for key in (self.noun, *PLACE) if _has(row, key)}

    def _subject(self, decision: Decision, objects: list[Row], by_number: dict[str, Row]) -> Row:
        field, number = decision["field"], decision[self.noun]
        place = {axis: float(decision[axis]) for axis in PLACE if decision[axis]}
        numbered = by_number.get(comparable(number))

        def distance(row: Row) -> float:
            return math.hypot(*(row[axis] - at for axis, at in place.items() if _has(row, axis)))

        if numbered and distance(numbered) <= SAME_OBJECT:
            return numbered
        if not {"x", "y"} <= place.keys():
            raise MitoflowError(f"{field} has no {self.noun} {number}")
        nearest = min((row for row in objects if _has(row, "x")), key=distance, default=None)
        if not nearest or distance(nearest) > SAME_OBJECT:
            raise MitoflowError(
                f"{field} has no {self.noun} at x {place['x']:g}, y {place['y']:g}; if it was "
                "analysed again since this was decided, delete the row and decide anew"
            )
        return nearest


def _has(row: Row, column: str) -> bool:
    return row.get(column) is not None


def _spelled(call: str) -> str:
    return call.casefold().replace(" ", "_")


@contextmanager
def _naming(decision: Decision) -> Iterator[None]:
    try:
        yield
    except MitoflowError as error:
        raise MitoflowError(f"{decision['source']}: {error}") from None
