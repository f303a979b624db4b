"""A counted field as its record."""

from typing import Any

from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging import Array
from mitoflow.nuclei.measure import Columns
from mitoflow.results.records import Record

MASKS = ("nuclei", "micronuclei")


def to_record(count: FieldCount) -> Record:
    tables = {"nuclei": _lists(count.nuclei), "micronuclei": _lists(count.micronuclei)}
    return count.metadata | tables


def _lists(table: Columns) -> dict[str, list[Any]]:
    def listed(name: str, values: Array) -> list[Any]:
        if values.dtype.kind != "f":
            return values.tolist()
        if name == "intensity":  # in the camera's units, which may be tiny
            return [float(f"{value:.5g}") for value in values.tolist()]
        rounded = values.round(2 if name in ("x", "y", "gap") else 4)
        return [None if value != value else value for value in rounded.tolist()]

    return {name: listed(name, values) for name, values in table.items()}
