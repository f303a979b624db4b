"""The wells of a screen, laid out as their plates."""

import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import pandas as pd
from natsort import natsorted

from mitoflow.reports.wording import measured
from mitoflow.statistics.summary import Summary

ROWS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]
FORMATS = [(2, 3), (4, 6), (8, 12), (16, 24), (32, 48)]
PLATE = ["time", "replicate", "plate"]
_WELL = re.compile(r"(A?[A-Z])(\d\d)")


@dataclass(frozen=True)
class Plate:
    time: str
    replicate: str
    plate: str
    rows: list[str]
    columns: int
    wells: dict[tuple[str, int], tuple[str, list[float | None]]]  # its name, and each shading

    @property
    def title(self) -> str:
        parts = (f"{key} {getattr(self, key)}" for key in reversed(PLATE) if getattr(self, key))
        return ", ".join(parts)


def lay_out(fields: pd.DataFrame, summary: Summary) -> tuple[list[Plate], list[dict[str, Any]]]:
    """The plates, and what they can be shaded by. A well that is left out keeps its place."""
    wells, shadings, columns = summary.wells, [], []
    for measure in summary.measures:
        most = float(wells[measure.column].fillna(0).max()) if len(wells) else 0
        unit = f" per {measure.per}" if measure.per else "%"
        shadings.append(
            {"heading": measure.heading, "most": most, "top": measured(most, measure)}
            | {"scale": measure.scale, "unit": unit}
        )
        columns.append(measure.column)
    if "nuclei" in wells and len(wells):
        wells = wells.assign(density=wells["nuclei"] / wells["fields"])
        most = float(wells["density"].max())
        shadings.append(
            {"heading": "Nuclei per field", "most": most, "top": f"{most:,.0f}"}
            | {"scale": 1, "unit": " nuclei per field"}
        )
        columns.append("density")
    values = {
        tuple(row[:4]): [float(f"{value:.4g}") if value == value else None for value in row[4:]]
        for row in wells[[*PLATE, "well", *columns]].itertuples(False, None)
    }
    by_plate: dict[tuple[str, ...], dict[tuple[str, int], Any]] = {}
    for *plate, well in fields[[*PLATE, "well"]].drop_duplicates().itertuples(False, None):
        if place := _WELL.fullmatch(well):
            shown = well, values.get((*plate, well), [None] * len(columns))
            by_plate.setdefault(tuple(plate), {})[place[1], int(place[2])] = shown
    return [_plate(key, by_plate[key]) for key in natsorted(by_plate)], shadings


def _plate(key: tuple[str, ...], wells: dict[tuple[str, int], Any]) -> Plate:
    used = max(ROWS.index(row) + 1 for row, _ in wells), max(column for _, column in wells)
    rows, columns = next(s for s in [*FORMATS, used] if s[0] >= used[0] and s[1] >= used[1])
    time, replicate, plate = key
    return Plate(time, replicate, plate, ROWS[:rows], columns, wells)
