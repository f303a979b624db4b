"""From the records of movies to the tables and the page."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.events import ON_THE_CELL, SAME_TIME, Extent
from mitoflow.assays.divisions.labels import DIVISION, LABEL_COLUMNS, as_points, check_points
from mitoflow.assays.divisions.rates import Rates, Units, extent_of
from mitoflow.assays.divisions.windows import AFTER, BEFORE
from mitoflow.errors import MitoflowError
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence, Strip
from mitoflow.reports.wording import group_of
from mitoflow.results.analysis import MISSED, Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import GROUP, Summary


class DivisionTabulator(Tabulator):
    objects, noun, classes = "divisions", "division", {DIVISION: "#0072b2"}
    addable = DIVISION

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.units, self.wound = Units(self.metadata["metric"]), self.parameters["wound"]
        self.measures = [
            Measure("division", "divisions", "exposure", "divisions", self.units.exposure)
        ]
        columns = ["frame", "x", "y", "score", "field", "minutes", "counted", "division", "class"]
        self.columns = {
            "divisions": [*columns, "distance"] if self.wound else columns,
            "labels": LABEL_COLUMNS,
        }
        self.frames: dict[str, pd.DataFrame] = {}
        self.bands: dict[str, pd.DataFrame] = {}

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        name, rates = entry["name"], self._rates(record, objects)
        events = list(map(rates.event_row, objects))
        self.frames[name], row = rates.frames(), rates.figures()
        if self.wound:
            self.bands[name] = rates.by_distance()
            row |= rates.wound_figures()
        return row, {"divisions": events, "labels": rates.found}

    def add_missed(self, record: Record, objects: list[Row], place: Mapping[str, Any]) -> None:
        if "frame" not in place:
            raise MitoflowError(f"{place['field']}: a missed division needs its `frame`")
        extent, point = extent_of(record), as_points([(place["frame"], place["x"], place["y"], 1)])
        check_points(point, len(extent.frames), extent.shape, place["field"])
        calls = [row for row in objects if row["class"] == DIVISION]
        places = np.reshape([(row["frame"], row["x"], row["y"]) for row in calls], (-1, 3))
        if len(same := extent.near(point, places, SAME_TIME, ON_THE_CELL)):
            number = calls[same[0, 1]]["division"]
            raise MitoflowError(f"{place['field']} has division {number} there already")
        objects.append(
            {name: place[name] for name in ("field", "frame", "x", "y")}
            | {"division": len(objects) + 1, "class": DIVISION, "original_class": MISSED}
            | {"score": None, "distance": None, "judged": bool(extent.holds(point)[0])}
            | {"decided": True}
        )

    def doubts(self, record: Record, objects: list[Row]) -> list[float]:
        return [0 if row["score"] is None else 1 - row["score"] for row in objects]

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        rates = self._rates(record, objects)
        counted = ["yes" if rates.event_row(row)["counted"] else "no" for row in objects]
        strips = [_strip(row, rates.extent, "view" in record) for row in objects]
        return Evidence(details={"Included in the rate": counted}, strips=strips)

    def summarise(self, fields: pd.DataFrame) -> Summary:
        """A condition without a rate still has its count."""
        summary = super().summarise(fields)
        kept = fields[~fields["field"].isin(self.rejected)]
        counts = kept.groupby(GROUP)["divisions"].sum()
        conditions = summary.conditions
        found = counts.reindex(pd.MultiIndex.from_frame(conditions[GROUP]), fill_value=0).to_numpy()
        divisions = np.where(conditions["rate"].isna(), found, conditions["divisions"])
        return replace(summary, conditions=conditions.assign(divisions=divisions))

    def _rates(self, record: Record, objects: list[Row]) -> Rates:
        return Rates(record, objects, self.units, self.parameters["scoring"]["longest_interval"])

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
        if poor := fields["poor_frames"].sum():
            remarks.append(f"{poor:,} frame(s) are dark or out of focus, and were excluded.")
        reasons = fields["left_out"][fields["left_out"] != ""].value_counts()
        return remarks + [
            f"{count} movie(s) have no rate: {why}." for why, count in reasons.items()
        ]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        groups = {name: group_of(design) for name, design in self.designs.items()}
        folder, banded = album.folder / "figures", False
        frames = _joined(self.frames)
        frames = frames[~frames["field"].isin(self.rejected)]
        figures.over_time(folder / "time.svg", frames, groups, self.wound)
        if self.wound:
            bands = _joined(self.bands)
            bands = bands[~bands["field"].isin(self.rejected)]
            if banded := len(bands) > 0:
                figures.by_distance(folder / "distance.svg", bands, groups, self.units)
        maps = {
            entry["name"]: album.stored(picture_name(entry["stem"], "map"))
            for entry in self.run["fields"]
        }
        return {"banded": banded, "maps": maps}


def _strip(event: Row, extent: Extent, numbered: bool) -> Strip | None:
    """The strips of 0.4.0 have blanks for frames past the movie's ends, so are not `numbered`."""
    if event["original_class"] == MISSED:
        return None
    window = (event["frame"] + extent.step * time for time in range(-BEFORE, AFTER + 1))
    frames = [frame for frame in window if frame in extent.frames] if numbered else []
    return Strip(str(event["division"]), frames, [event["frame"]])


def _joined(by_movie: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_movie, names=["field"]).reset_index(0).reset_index(drop=True)
