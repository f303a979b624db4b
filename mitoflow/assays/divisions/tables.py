"""From the records of movies to the tables and the page."""

from typing import Any

import pandas as pd

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.labels import DIVISION, LABEL_COLUMNS
from mitoflow.assays.divisions.rates import Rates, Units
from mitoflow.reports.embedding import Album
from mitoflow.reports.wording import group_of
from mitoflow.results.analysis import Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary


class DivisionTabulator(Tabulator):
    objects, noun, classes = "divisions", "division", {DIVISION: "#0072b2"}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.units, self.wound = Units(self.metadata["metric"]), self.parameters["wound"]
        self.measures = [
            Measure("division", "divisions", "exposure", "divisions", self.units.exposure)
        ]
        columns = ["frame", "x", "y", "score", "field", "minutes", "counted"]
        self.columns = {
            "divisions": [*columns, "distance"] if self.wound else columns,
            "labels": LABEL_COLUMNS,
        }
        self.events: dict[str, list[Row]] = {}
        self.frames: dict[str, pd.DataFrame] = {}
        self.bands: dict[str, pd.DataFrame] = {}

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        name, longest = entry["name"], self.parameters["scoring"]["longest_interval"]
        rates = Rates(record, objects, self.units, longest)
        self.events[name] = events = list(map(rates.event_row, objects))
        self.frames[name], row = rates.frames(), rates.figures()
        if self.wound:
            self.bands[name] = rates.by_distance()
            row |= rates.wound_figures()
        return row, {"divisions": events, "labels": rates.found}

    def more_tables(self, fields: pd.DataFrame) -> dict[str, pd.DataFrame]:
        frames = _joined(self.frames)
        if self.wound:
            return {"frames": frames, "distances": _joined(self.bands)}
        return {"frames": frames.drop(columns=["wound_area", "closure"])}

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        found, frames = fields[["found", "frames"]].sum()
        remarks = [f"{found:,} division(s) found in {frames:,} frames."]
        if self.wound and (missing := fields["closure"].isna().sum()):
            remarks.append(f"{missing} movie(s) show no wound in their first frame.")
        reasons = fields["left_out"][fields["left_out"] != ""].value_counts()
        return remarks + [
            f"{count} movie(s) have no rate: {why}." for why, count in reasons.items()
        ]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        groups = {entry["name"]: group_of(entry["design"]) for entry in self.run["fields"]}
        folder, shown = album.folder / "figures", []
        drawn = [figures.over_time(folder / "time.svg", _joined(self.frames), groups, self.wound)]
        if self.wound:
            bands = _joined(self.bands)
            bands = bands[~bands["field"].isin(self.rejected)]
            if len(bands):
                drawn.append(
                    figures.by_distance(folder / "distance.svg", bands, groups, self.units)
                )
        for entry in self.run["fields"]:
            stem, events = entry["stem"], self.events[entry["name"]]
            strips = [album.stored(picture_name(stem, str(e["division"]))) for e in events]
            shown.append(
                (
                    entry["name"],
                    album.stored(picture_name(stem, "map")),
                    zip(events, strips, strict=True),
                    len(events),
                )
            )
        return {"drawn": drawn, "shown": shown}


def _joined(by_movie: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_movie, names=["field"]).reset_index(0).reset_index(drop=True)
