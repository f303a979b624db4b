"""What the page adds to the tables of cells: Grad-CAM, and where the labels came from."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from mitoflow.assays.cell_cycle import figures
from mitoflow.reports.embedding import Album
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.classes import CellTabulator
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.statistics.summary import Summary


class PhaseTabulator(CellTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.galleries, self.shown = defaultdict[str, list[str]](list), Counter[str]()

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        for place, name in enumerate(self.classes):
            if name in record["examples"] and self.shown[name] < figures.SHOWN:
                self.galleries[name].append(picture_name(entry["stem"], str(place)))
                self.shown[name] += record["examples"][name]
        return super().add(entry, record, objects)

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        marker, path = self.metadata["marker"], album.folder / "figures/marker_threshold.png"
        return {
            "pictures": {k: list(map(album.stored, names)) for k, names in self.galleries.items()},
            "histogram": marker and figures.marker_histogram(path, marker),
        }
