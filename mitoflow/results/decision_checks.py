"""New decisions, checked against a run and completed, before they are stored."""

import getpass
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import MISSED, Tabulator
from mitoflow.results.decisions import (
    ADD,
    PLACE,
    REJECT,
    REMOVE,
    SAME_OBJECT,
    UNDO,
    Decision,
    Fields,
    distance,
    fields_under,
    is_on_object,
    place_of,
    timestamp,
)
from mitoflow.results.records import RecordFiles
from mitoflow.results.review import Review, object_of
from mitoflow.results.review_log import ReviewLog
from mitoflow.statistics.design import well_name


def user_name() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""


def store_decisions(
    folder: Path, tabulator: Tabulator, decisions: Sequence[Decision], by: str | None = None
) -> None:
    """Add them to the folder's log: all, or none if one does not fit."""
    log, fields = ReviewLog(folder, tabulator.run), Fields(tabulator.run["fields"])
    history, on_objects = log.history(), defaultdict(list)
    in_force = fields.in_force(history)
    standing = {fields.subject(decision): decision["decision"] for decision in in_force}
    for decision in decisions:
        with _naming(decision):
            _check(decision, fields, tabulator)
        # One can be taken back even if its object has since gone.
        takes_back = decision["decision"] == UNDO and fields.subject(decision) in standing
        if is_on_object(decision) and not (takes_back and decision["number"]):
            on_objects[decision["field"]].append(decision)
    by_field = defaultdict[str, list[Decision]](list)
    for decision in in_force:
        by_field[decision["field"]].append(decision)
    for name, in_field in on_objects.items():
        trial = _Trial(folder, tabulator, fields, name, by_field[name])
        for decision in in_field:
            with _naming(decision):
                trial.add(decision)

    typed: dict[Hashable, str] = {}
    new, now = [], _after(history)
    for decision in decisions:
        subject, call = fields.subject(decision), decision["decision"]
        # Rows with a time are a history, in which a person may change their mind.
        if not decision["at"] and typed.setdefault(subject, call) != call:
            raise MitoflowError(
                f"{decision['source']}: {_name_of(decision, tabulator.noun)} "
                "has two different decisions"
            )
        if decision["at"] or standing.get(subject) != call:
            who = decision["by"] or by or user_name()
            new.append(decision | {"by": who, "at": decision["at"] or now})
    log.add(new)


def _check(decision: Decision, fields: Fields, tabulator: Tabulator) -> None:
    on_object, field = is_on_object(decision), decision["field"]
    calls = [*tabulator.calls(), *((ADD, REMOVE) if tabulator.addable else ())] if on_object else []
    allowed = {_spelled(call): call for call in (REJECT, UNDO, *calls)}
    if (call := _spelled(decision["decision"])) not in allowed:
        raise MitoflowError(f"the decision {call!r} is not one of {', '.join(allowed.values())}")
    if not field and (on_object or not decision["well"]):
        raise MitoflowError("names neither a field nor a well")
    # A saved decision still finds its well after the design was corrected.
    if not (names := fields.under(decision) or fields_under(decision, fields.designs)):
        raise MitoflowError(f"the results have no {_name_of(decision, '')}")
    designs = [fields.designs[name] for name in names]
    if len({(design.get("replicate"), design.get("plate")) for design in designs}) > 1:
        well = well_name(decision["well"])
        raise MitoflowError(f"well {well} is on several plates; give its plate and replicate")
    fingerprints = {fields.entries[name]["fingerprint"] for name in names}
    if decision["fingerprint"] and fingerprints.isdisjoint(decision["fingerprint"].split()):
        raise MitoflowError(f"this decision was made on another image than the present {names[0]}")
    try:
        place = place_of(decision)
        # A clock that runs ahead must not let this outlast later decisions.
        at = decision["at"] and min(_time(decision["at"]), timestamp())
    except ValueError as error:
        raise MitoflowError(f"its position or its time cannot be read ({error})") from None
    if not all(map(math.isfinite, place.values())):
        raise MitoflowError("its position is not a number")
    decision |= {"decision": allowed[call], "fingerprint": " ".join(sorted(fingerprints)), "at": at}
    decision |= {axis: str(value) for axis, value in place.items()}


class _Trial:
    """One field, on which each new decision is tried after those before it."""

    def __init__(
        self, folder: Path, tabulator: Tabulator, fields: Fields, name: str, made: list[Decision]
    ) -> None:
        self.folder, self.tabulator, self.fields, self.made = folder, tabulator, fields, made
        self.entry = fields.entries[name]
        self._start_again()

    def _start_again(self) -> None:
        self.made = self.fields.in_force(self.made)
        self.review = Review(self.made, self.tabulator, self.folder)
        self.record = RecordFiles(self.folder, self.entry["stem"]).load()
        self.objects = self.review.objects(self.entry, self.record)

    def add(self, decision: Decision) -> None:
        """Give it the number and the place of its object."""
        noun = self.tabulator.noun
        if decision["decision"] not in (ADD, REMOVE):
            row = object_of(decision, self.objects, noun)
            decision |= {axis: "" if row.get(axis) is None else str(row[axis]) for axis in PLACE}
            decision["number"] = str(row[noun])
            if row["original_class"] == MISSED and self.tabulator.addable == noun:
                call = REMOVE if decision["decision"] in (REJECT, UNDO) else ADD
                decision |= {"decision": call, "number": ""}
        is_there = decision["decision"] in (ADD, REMOVE) and self._join_addition(decision)
        self.made.append(decision)
        if decision["decision"] in (UNDO, REMOVE):
            self._start_again()
        elif not is_there:
            self.review.apply(decision, self.record, self.objects)

    def _join_addition(self, decision: Decision) -> bool:
        """What is added twice at one place is there once. Returns whether it already is."""
        place, addable = place_of(decision), self.tabulator.addable
        if not {"x", "y"} <= place.keys():
            raise MitoflowError(f"give the x and y of the {addable}")
        for other in (other for other in self.made if other["decision"] == ADD):
            if distance(place_of(other), place) <= SAME_OBJECT:
                decision |= {axis: other[axis] for axis in PLACE}
                return True
        if decision["decision"] == REMOVE and not decision["at"]:
            raise MitoflowError(f"no {addable} was added at x {place['x']:g}, y {place['y']:g}")
        return False


def _after(history: Sequence[Decision]) -> str:
    """Now, even if the clock was set back."""
    last = datetime.fromisoformat(history[-1]["at"]) if history and history[-1]["at"] else None
    return max(timestamp(), timestamp(last and last + timedelta(milliseconds=1)))


def _time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _name_of(decision: Decision, noun: str) -> str:
    if noun and decision["number"]:
        return f"{noun} {decision['number']} of {decision['field']}"
    well = " ".join(filter(None, map(decision.get, ("well", "replicate", "plate"))))
    return f"field {decision['field']!r}" if decision["field"] else f"well {well}"


def _spelled(call: str) -> str:
    return call.casefold().replace(" ", "_")


@contextmanager
def _naming(decision: Decision) -> Iterator[None]:
    try:
        yield
    except MitoflowError as error:
        raise MitoflowError(f"{decision['source']}: {error}") from None
