"""From the records of movies to the tables and the page."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis import figures, records
from mitoflow.imaging import Array
from mitoflow.reports.embedding import Album, data_uri
from mitoflow.reports.wording import group_of
from mitoflow.results.analysis import Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, picture_name, rows_of
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary
from mitoflow.statistics.survival import median_duration

FATES = ("divided", "slipped", "lost", "unfinished")
MOST_ROWS = 600  # of a label matrix


class MitosisTabulator(Tabulator):
    objects, noun, call, classes = "mitoses", "mitosis", "fate", dict.fromkeys(FATES, "#0072b2")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.stages, self.unit = self.metadata["stages"], self.metadata["unit"]
        per = f"{'hour' if self.unit == 'minutes' else 'frame'} in mitosis"
        self.measures = [Measure("exit", "exits", "time_in_mitosis", "exits", per)]
        self.columns = {
            "stages": records.STAGE_COLUMNS,
            "labels": records.LABEL_COLUMNS,
            "lineages": records.LINEAGE_COLUMNS,
            "mitoses": records.mitosis_columns(self.stages),
        }
        self.mitoses: list[Row] = []
        self.matrices: dict[str, list[Array]] = {}  # by the page's section

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        name, group = entry["name"], group_of(entry["design"])
        section = group if self.parameters["crops"] else name
        for mitosis in objects:
            mitosis["censored"] = mitosis["fate"] in FATES[2:] or not mitosis["start_seen"]
            mitosis |= {"group": group, "replicate": entry["design"].get("replicate", "")}
            mitosis |= {"section": section, "stem": entry["stem"]}
        self.mitoses += objects
        matrix = self.matrices.setdefault(section, [])
        matrix += self._matrix_rows(record)[: MOST_ROWS - len(matrix)]
        tables = {table: rows_of(record[table], name) for table in ("stages", "lineages")}
        rows: Tables = tables | {"labels": rows_of(record["stages"], name), "mitoses": objects}
        return self._figures(record, [row for row in objects if row["fate"] in FATES]), rows

    def _figures(self, record: Record, mitoses: list[Row]) -> Row:
        fates, timed = Counter(row["fate"] for row in mitoses), self.unit == "minutes"
        spent = sum(np.nan if row[self.unit] is None else row[self.unit] for row in mitoses)
        untimed = "its interval is unknown, unlike the others'; give --interval"
        return (
            {"left_out": untimed if timed and not record["interval"] else ""}
            | {name: record[name] for name in ("frames", "interval", "diameter")}
            | {"tracks": len(record["lineages"]["track"]), "mitoses": len(mitoses)}
            | {fate: fates[fate] for fate in FATES}
            | {"exits": fates["divided"] + fates["slipped"]}
            | {"time_in_mitosis": spent / 60 if timed else spent}
        )

    def _matrix_rows(self, record: Record) -> list[Array]:
        """The tracks that leave interphase, each in its place in time."""
        rows: dict[int, Array] = defaultdict(
            lambda: np.full(record["frames"], figures.UNSEEN, "i1")
        )
        for track, frame, stage in zip(
            *map(record["stages"].get, ("track", "frame", "stage")), strict=True
        ):
            rows[track][frame] = self.stages.index(stage)
        leaving = (row for row in rows.values() if (row > 0).any())
        return sorted(leaving, key=lambda row: int((row > 0).argmax()))

    def _timed(self) -> pd.DataFrame:
        kept = [r for r in self.mitoses if r["fate"] in FATES and r["field"] not in self.rejected]
        columns = [self.unit, "fate", "censored", "group", "replicate"]
        return pd.DataFrame(kept, columns=columns).dropna(subset=self.unit)

    def more_tables(self, fields: pd.DataFrame) -> dict[str, pd.DataFrame]:
        median = f"median_{self.unit}"
        rows = [
            {"condition": group, "mitoses": len(timed), "censored": int(timed["censored"].sum())}
            | {fate: int((timed["fate"] == fate).sum()) for fate in FATES}
            | {median: median_duration(timed[self.unit].to_numpy(), ~timed["censored"].to_numpy())}
            for group, timed in self._timed().groupby("group", sort=False)
        ]
        columns = ["condition", "mitoses", "censored", *FATES, median]
        return {"durations": pd.DataFrame(rows, columns=columns)}

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        censored = [row["censored"] for row in self.mitoses if row["fate"] in FATES]
        return [f"{len(censored):,} mitoses, {sum(censored):,} of them not seen from start to end."]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        curves, strips = album.folder / "figures/durations.svg", defaultdict(list)
        if len(timed := self._timed()):
            figures.survival(curves, timed, self.unit)
        for row in self.mitoses:
            strip = album.stored(picture_name(row["stem"], str(row["mitosis"])))
            strips[row["section"]].append((row, strip))
        return {
            "unit": self.unit,
            "curves": data_uri(curves) if len(timed) else None,
            "colours": {name: figures.COLOURS[name] for name in self.stages},
            "shown": [
                (
                    name,
                    matrix and album.new(figures.label_picture(matrix, self.stages)),
                    strips[name],
                )
                for name, matrix in self.matrices.items()
            ],
        }
