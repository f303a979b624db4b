"""A run's objects as a person has left them: masks edited, calls changed, missed ones added."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import MISSED, REJECTED, Entry, Tabulator
from mitoflow.results.decisions import (
    ADD,
    REJECT,
    SAME_OBJECT,
    Decision,
    Fields,
    distance,
    is_on_object,
    place_of,
)
from mitoflow.results.records import Record, RecordFiles, Row, rows_of
from mitoflow.statistics.design import comparable

ERASED, RESHAPED = "erased", "reshaped"  # columns that an edited mask gives its objects


class Review:
    def __init__(
        self,
        decisions: Sequence[Decision],
        tabulator: Tabulator,
        folder: Path | None = None,
        recounted: Collection[str] = (),
    ) -> None:
        """`decisions` are those in force. Masks that were edited are looked for in `folder`.

        Those of the `recounted` stems are about to be replaced, and are no edits.
        """
        self._recounted = recounted
        self.decisions, self.tabulator, self.folder = decisions, tabulator, folder
        self.rejected: dict[str, str] = {}  # why each field is left out
        self.moves = Counter[tuple[str, str]]()  # from the model's call to the reviewed one
        self.tally = Counter[str]()  # of objects confirmed, changed, rejected and added
        self.edited: list[str] = []  # fields
        self.lapsed: list[str] = []  # why some decisions no longer apply
        self._on_objects: dict[str, list[Decision]] = defaultdict(list)
        fields = Fields(tabulator.run["fields"])
        for decision in decisions:
            if is_on_object(decision):
                self._on_objects[decision["field"]].append(decision)
            else:
                why = "rejected in review" if decision["field"] else "well rejected in review"
                self.rejected |= dict.fromkeys(fields.under(decision), why)

    def has_decisions(self, field: str) -> bool:
        """On its objects."""
        return field in self._on_objects

    def objects(self, entry: Entry, record: Record) -> list[Row]:
        """The model's call stays in `original_class`. `record` follows, in place."""
        name, tabulator = entry["name"], self.tabulator
        folder = None if entry["stem"] in self._recounted else self.folder
        if folder and (masks := RecordFiles(folder, entry["stem"]).read_edits(record)):
            tabulator.take_masks(record, masks)
            self.edited.append(name)
        objects = called_objects(tabulator, name, record)
        for decision in self._on_objects.get(name, ()):
            try:
                self.apply(decision, record, objects)
            except MitoflowError as error:
                self.lapsed.append(f"“{decision['decision']}” no longer applies: {error}")
        if name in self._on_objects or self.edited[-1:] == [name]:
            calls = ((row["original_class"], row[tabulator.call]) for row in objects)
            self.moves.update(move for move in calls if move[0] != move[1])
        return objects

    def apply(self, decision: Decision, record: Record, objects: list[Row]) -> None:
        tabulator, call = self.tabulator, decision["decision"]
        if call == ADD:
            tabulator.add_missed(record, objects, _missed_place(decision))
            self.tally["added"] += 1
            return
        row = object_of(decision, objects, tabulator.noun)
        if row.get(ERASED) and call != REJECT:
            noun = tabulator.noun
            raise MitoflowError(f"{noun} {row[noun]} of {row['field']} was erased from its mask")
        before = row.copy()
        if call == REJECT:
            row[tabulator.call] = REJECTED
        else:
            tabulator.decide(row, call)
        self.tally[REJECTED if call == REJECT else "confirmed" if row == before else "changed"] += 1
        row |= {"decided": True, "decision": call}

    def changes(self) -> list[str]:
        noun, plural = self.tabulator.noun, self.tabulator.objects
        changes = [
            f"{count} {noun if count == 1 else plural} from {before} to {after}"
            for (before, after), count in sorted(self.moves.items())
        ]
        changes += [f"field {name}: {why}" for name, why in self.rejected.items()]
        return changes + [f"field {name}: masks edited" for name in self.edited] + self.lapsed


def called_objects(tabulator: Tabulator, field: str, record: Record) -> list[Row]:
    """Numbered, and before any decision."""
    objects = list(rows_of(record[tabulator.objects], field))
    for number, row in enumerate(objects, 1):
        row.setdefault(tabulator.noun, number)
        row.setdefault("original_class", row[tabulator.call])
    return objects


def _missed_place(decision: Decision) -> dict[str, Any]:
    """As `Tabulator.add_missed` takes it."""
    place: dict[str, Any] = place_of(decision) | {"field": decision["field"]}
    if "frame" in place:
        place["frame"] = round(place["frame"])
    return place | {"number": decision["number"]}


def object_of(decision: Decision, objects: list[Row], noun: str) -> Row:
    """By its number, if that is at the decision's place; else by the place."""
    field, number, place = decision["field"], decision["number"], place_of(decision)
    spellings = number, comparable(number)
    numbered = next((row for row in objects if str(row[noun]) in spellings), None)
    # An edited outline moves its object's centre, and leaves it its number.
    reshaped = numbered and numbered.get(RESHAPED) and numbered["original_class"] != MISSED
    if numbered and (reshaped or distance(numbered, place) <= SAME_OBJECT):
        return numbered
    if not {"x", "y"} <= place.keys():
        raise MitoflowError(f"{field} has no {noun} {number or 'there; give both x and y'}")
    placed = (row for row in objects if row.get("x") is not None)
    nearest = min(placed, key=lambda row: distance(row, place), default=None)
    if not nearest or distance(nearest, place) > SAME_OBJECT:
        raise MitoflowError(
            f"{field} has no {noun} at x {place['x']:g}, y {place['y']:g}; if it was analysed "
            "again after this decision, review it again"
        )
    return nearest
