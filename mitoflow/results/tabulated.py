"""A source's rows and its part of the page, made by the worker that analysed it.

They are what its record gives before any decision. The machine that writes the tables then only
joins them.
"""

import json
from typing import Any, NamedTuple

from mitoflow.results.analysis import Entry, Tabulator
from mitoflow.results.page_parts import PagePart, PartMaker
from mitoflow.results.records import Record, Row
from mitoflow.results.review import called_objects
from mitoflow.tables import csv_lines

NOT_TABULATED = b"\n"


class Tabulated(NamedTuple):
    figures: Row
    lines: dict[str, list[str]]  # by table, and without the design
    state: Any
    page: PagePart


def tabulate(tabulator: Tabulator, entry: Entry, record: Record) -> bytes:
    """As one line of JSON; an empty one if this must wait for the other sources."""
    if not tabulator.separable:
        return NOT_TABULATED
    objects, maker = called_objects(tabulator, entry["name"], record), PartMaker(tabulator)
    if not {row[tabulator.call] for row in objects} <= maker.calls.keys():
        return NOT_TABULATED
    figures, tables = tabulator.add(entry, record, objects)
    evidence = tabulator.evidence(entry, record, objects)
    part = maker.part(entry["stem"], record["view"], objects, evidence)
    lines = {name: list(csv_lines(rows, tabulator.columns[name])) for name, rows in tables.items()}
    return json.dumps(Tabulated(figures, lines, tabulator.state(), part)).encode() + b"\n"


def read_tabulated(line: bytes) -> Tabulated | None:
    if line == NOT_TABULATED:
        return None
    figures, lines, state, part = json.loads(line)
    return Tabulated(figures, lines, state, PagePart(*part))
