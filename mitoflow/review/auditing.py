"""Drawing an audit, offering its objects without their origin, and taking the answers."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.results.audit import Audit, Frame
from mitoflow.results.decision_checks import user_name
from mitoflow.results.decisions import REJECT
from mitoflow.results.review import Review
from mitoflow.review.pictures import object_picture
from mitoflow.review.results import Results
from mitoflow.statistics.groups import GROUP, group_name
from mitoflow.tables import read_table


class Auditing:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.choices = list(results.tabulator.audit_answers())

    @cached_property
    def groups(self) -> dict[str, str]:
        """By field, of those that are compared."""
        return {
            name: group_name([row[key] for key in GROUP])
            for name, row in self.results.tabulator.designs.items()
            if row["role"] != "start"
        }

    @property
    def controls(self) -> set[str]:
        designs = self.results.tabulator.designs
        return {group for name, group in self.groups.items() if designs[name]["is_control"]}

    def start(self, groups: Collection[str] = (), seed: int | None = None) -> None:
        """From these conditions and the controls, or from all. It replaces an earlier audit."""
        results = self.results
        if len(self.choices) < 2:
            raise MitoflowError(f"{results.run['assay']} has no classes, so it cannot be audited")
        wanted = {*groups, *self.controls} if groups else set(self.groups.values())
        sources = (
            (results.entries[name], results.record(name), group)
            for name, group in self.groups.items()
            if group in wanted
        )
        sample = Frame.of(results.tabulator, sources).sample(np.random.default_rng(seed))
        first = sample["draws"][0]
        object_picture(results, first["field"], first["number"])  # stop now if there is none
        results.log.add_audit(sample)

    def latest(self) -> Audit | None:
        audit = Audit.latest(self.results.log)
        # One without answers does not stop a new count, after which its numbers mean nothing.
        return audit if audit and audit.fields_of(self.results.run) else None

    def waiting(self, audit: Audit) -> list[int]:
        """The draws that have no answer, in order, less those in fields that are left out."""
        results = self.results
        rejected = Review(results.in_force(), results.tabulator).rejected
        left_out = {
            row.cells["field"]
            for row in read_table(results.folder / "fields.csv", ["left_out"], ["field"])
            if row.cells["left_out"] and "rejected in review" not in row.cells["left_out"]
        }
        kept = audit.fields_of(results.run) - left_out - rejected.keys()
        return [draw for draw in audit.draws_in(kept) if draw not in audit.answers]

    def state(self) -> dict[str, Any]:
        """For the page. It names no field, condition or call of any draw."""
        audit, first = self.latest(), self.results.record(next(iter(self.results.entries)))
        return {
            "channels": [plane["label"] for plane in first.get("view", {}).get("planes", ())],
            "choices": self.choices,
            "groups": list(dict.fromkeys(self.groups.values())),
            "controls": sorted(self.controls),
            "audit": audit and audit.number,
            "answered": len(audit.answers) if audit else 0,
            "waiting": self.waiting(audit) if audit else [],
        }

    def picture(self, number: int, draw: int) -> bytes:
        drawn = self._drawn(number, draw)
        return object_picture(self.results, drawn["field"], drawn["number"])

    def answer(self, number: int, draw: int, answer: str, by: str = "", at: str = "") -> None:
        """An empty answer takes back the one before."""
        self._drawn(number, draw)
        if answer not in ("", REJECT, *self.choices):
            raise MitoflowError(f"{answer!r} is not one of {', '.join(self.choices)}, {REJECT}")
        self.results.log.add_answer(number, draw, answer, by or user_name(), at)

    def _drawn(self, number: int, draw: int) -> dict[str, Any]:
        draws = self.results.log.draws(number)
        if not 0 <= draw < len(draws):
            raise MitoflowError(f"audit {number} has no draw {draw}")
        return draws[draw]
