"""What the page and the tables are told of a review."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from mitoflow.results.analysis import Tabulator
from mitoflow.results.decisions import COLUMNS, Decision, Fields
from mitoflow.results.review import Review
from mitoflow.storage import value_hash


def history_for_page(history: Iterable[Decision], fields: Fields) -> list[Decision]:
    """Those on images that are here, with each well named as the design now names it."""
    shown = []
    for decision in history:
        if names := fields.under(decision):
            design = {} if decision["field"] else fields.designs[names[0]]
            shown.append(
                decision | {key: design.get(key, "") for key in ("replicate", "plate", "well")}
            )
    return shown


def for_page(review: Review, history: Sequence[Decision]) -> dict[str, Any]:
    """The script's `run.review`."""
    tabulator = review.tabulator
    entries = tabulator.run["fields"]
    return {
        "id": value_hash([(entry["name"], entry.get("key")) for entry in entries])[:16],
        "columns": COLUMNS,
        "calls": [[call, _class_of(call, tabulator)] for call in tabulator.audit_answers()],
        "confirmable": list(tabulator.calls()),
        "addable": tabulator.addable,
        "addedTo": tabulator.added_to,
        "auditable": len(tabulator.audit_answers()) > 1,
        "history": history_for_page(history, Fields(entries)),
    }


def _class_of(call: str, tabulator: Tabulator) -> str:
    row = {tabulator.call: ""}
    tabulator.decide(row, call)
    return row[tabulator.call]


def log_table(history: Sequence[Decision], in_force: Sequence[Decision], noun: str) -> pd.DataFrame:
    standing = {tuple(decision.values()) for decision in in_force}
    rows = [decision | {"in_force": tuple(decision.values()) in standing} for decision in history]
    return pd.DataFrame(rows).rename(columns={"number": noun})
