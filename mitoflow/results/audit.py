"""An audit: objects drawn with known probabilities, and a person's blinded answers on them.

It rests on the model's own calls. Its answers change no call, and decisions on single objects
play no part in it, so no correction is counted twice.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.results.analysis import Entry, Run, Tabulator
from mitoflow.results.decisions import PLACE, Decision, as_decision
from mitoflow.results.records import Record
from mitoflow.results.review import called_objects
from mitoflow.results.review_log import Answer, ReviewLog
from mitoflow.statistics import priority_sampling

Sample = dict[str, Any]  # JSON: the `draws` in order, their `priorities`, and the `fields` sampled
MOST_DRAWS = 3000
LEAST_DOUBT = 0.005  # however certain the model is, each object can be drawn


@dataclass(frozen=True)
class Frame:
    """Every object that an audit may draw."""

    fields: dict[str, dict[str, Any]]  # for each call, how many have it, and their least weight
    objects: list[tuple[Any, ...]]  # field, number, call, and its place
    weights: Array

    @classmethod
    def of(cls, tabulator: Tabulator, sources: Iterable[tuple[Entry, Record, str]]) -> "Frame":
        """A source comes with its group. Each group gets about as many draws."""
        objects: list[tuple[Any, ...]] = []
        fields: dict[str, dict[str, Any]] = {}
        doubts, groups = [], []
        choices = set(tabulator.audit_answers())
        for entry, record, group in sources:
            rows = called_objects(tabulator, entry["name"], record)
            calls = tabulator.audited_calls(record, rows)
            for row, call, doubt in zip(
                rows, calls, tabulator.audit_doubts(record, rows), strict=True
            ):
                if call in choices:
                    place = (row.get(axis) for axis in PLACE)
                    objects.append((entry["name"], row[tabulator.noun], call, *place))
                    doubts.append(doubt)
                    groups.append(group)
            fields[entry["name"]] = {"key": entry["key"], "calls": {}}
        if not objects:
            raise MitoflowError(f"there are no scored {tabulator.objects} to audit")
        # Neyman's allocation: in proportion to the standard deviation of each call's error.
        weights = np.sqrt(np.clip(doubts, LEAST_DOUBT, 0.5))
        _, members = np.unique(groups, return_inverse=True)
        weights /= np.bincount(members, weights)[members]
        counts = Counter((field, call) for field, _, call, *_ in objects)
        for (field, _, called, *_), weight in zip(objects, weights.tolist(), strict=True):
            kind = fields[field]["calls"].setdefault(called, [counts[field, called], weight])
            kind[1] = min(kind[1], weight)
        return cls(fields, objects, weights)

    def sample(self, random: np.random.Generator, most: int = MOST_DRAWS) -> Sample:
        drawn, priorities = priority_sampling.draw(self.weights, most, random)
        names = ("field", "number", "call", *PLACE, "weight")
        draws = [
            dict(zip(names, (*self.objects[index], float(self.weights[index])), strict=True))
            for index in drawn
        ]
        return {"fields": self.fields, "draws": draws, "priorities": priorities.tolist()}


@dataclass(frozen=True)
class Audit:
    number: int
    sample: Sample
    answers: Mapping[int, Answer]  # by their draws' places in the sample

    @classmethod
    def latest(cls, log: ReviewLog) -> "Audit | None":
        number = log.audits()
        return cls(number, log.sample(number), log.answers(number)) if number else None

    def fields_of(self, run: Run) -> set[str]:
        """Those of its fields whose records are the very ones that were drawn from."""
        keys = {name: field["key"] for name, field in self.sample["fields"].items()}
        return {
            entry["name"]
            for entry in run["fields"]
            if keys.get(entry["name"]) == entry.get("key", "")
        }

    def draws_in(self, fields: Collection[str]) -> list[int]:
        return [place for place, draw in enumerate(self.sample["draws"]) if draw["field"] in fields]

    def answered(self, fields: Collection[str]) -> tuple[list[int], float]:
        """The draws in those fields up to the first without an answer, and that one's priority."""
        draws, priorities = self.draws_in(fields), self.sample["priorities"]
        for count, place in enumerate(draws):
            if place not in self.answers:
                return draws[:count], priorities[place]
        return draws, priorities[-1]


def answers_as_decisions(log: ReviewLog, run: Run) -> Iterator[Decision]:
    """To learn from. Earlier audits' answers are as good as the latest's."""
    for number in range(1, log.audits() + 1):
        audit = Audit(number, log.sample(number), log.answers(number))
        for place in audit.answers.keys() & audit.draws_in(audit.fields_of(run)):
            answer = audit.answers[place]
            given = {"decision": answer.answer, "by": answer.by, "at": answer.at}
            yield as_decision(audit.sample["draws"][place] | given, "number", "the audit")
