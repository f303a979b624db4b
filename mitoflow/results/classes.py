"""The tables of assays that sort cells into classes: `cells.csv`, and frequencies by condition."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.imaging import Array
from mitoflow.reports.palette import PALETTE
from mitoflow.results.analysis import Entry, Run, Tables, Tabulator
from mitoflow.results.decisions import is_on_object
from mitoflow.results.records import Record, Row, column_of
from mitoflow.statistics.measures import Measure

CELL_COLUMNS = ("field", "cell", "x", "y", "class", "probability")
SERVED_COLUMNS = dict(
    zip(CELL_COLUMNS[1:], ["long", "double", "double", "string", "double"], strict=True)
)


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    return dict(zip(classes, cycle(PALETTE)))


def cell_table(
    centres: Array, reasons: Sequence[str], probabilities: Array, classes: Sequence[str]
) -> dict[str, list[Any]]:
    """A record's `cells`, from (N, 2) and (N, classes). One with a reason has that for a class."""
    probabilities = probabilities.round(4)
    likeliest = np.nan_to_num(probabilities).argmax(1)
    columns = dict(zip("xy", centres.round(1).T, strict=True))
    columns["probability"] = probabilities.max(1)
    columns |= {f"p_{name}": probabilities[:, place] for place, name in enumerate(classes)}
    calls = [why or classes[place] for why, place in zip(reasons, likeliest, strict=True)]
    return {name: column_of(values) for name, values in columns.items()} | {"class": calls}


class CellTabulator(Tabulator):
    """The run's metadata has `classes`, and may have further `columns`."""

    objects, noun = "cells", "cell"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.classes = class_colours(self.metadata["classes"])
        self.measures = [Measure(name, f"n_{name}", "cells", "cells") for name in self.classes]
        columns = [*CELL_COLUMNS, *(f"p_{name}" for name in self.classes)]
        columns += self.metadata.get("columns", [])
        if any(is_on_object(decision) for decision in run["review"]):
            columns.append("original_class")
        self.columns = {"cells": columns, "labels": CELL_COLUMNS[:-1]}

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        """Cells of any other class, such as `border`, are not scored."""
        scored = [cell for cell in objects if cell["class"] in self.classes]
        counts = Counter(cell["class"] for cell in scored)
        figures: Row = {"left_out": "", "cells": len(scored)}
        figures |= {f"n_{name}": counts[name] for name in self.classes}
        figures["not_scored"] = len(objects) - len(scored)
        return figures, {"cells": objects, "labels": scored}

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        scored, others = fields[["cells", "not_scored"]].sum()
        return [f"{scored:,} cells; {others:,} more were not scored."]
