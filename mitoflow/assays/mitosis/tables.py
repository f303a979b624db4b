"""From the records of movies to the tables and the page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis import durations, false_arrests, pictures, records
from mitoflow.assays.mitosis.decoder import USUAL_INTERVAL
from mitoflow.assays.mitosis.lineage_graph import write_geff
from mitoflow.assays.mitosis.mitoses import ENDED, FATES
from mitoflow.assays.mitosis.reviewed import stages_as_reviewed
from mitoflow.imaging import Array
from mitoflow.reports import links
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence, Strip
from mitoflow.results.analysis import USUAL_DOUBT, Audited, Entry, Run, Tables, Tabulator
from mitoflow.results.records import Record, Row, rows_of
from mitoflow.startup import importing
from mitoflow.statistics.groups import GROUP, controls_of, group_name
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary, summarise

FATE_COLOURS = ("#0072b2", "#e69f00", "#d55e00", "#8c8c8c", "#cc79a7")
MOST_ROWS = 600  # of a label matrix
MOST_MATRICES, MOST_SENTENCES = 24, 8
DOUBTFUL = 0.6
MOST_BROKEN, FEWEST_LINKS = 0.3, 30


class MitosisTabulator(Tabulator):
    objects, noun, call = "mitoses", "mitosis", "fate"
    classes = dict(zip(FATES, FATE_COLOURS, strict=True))

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.stages, self.unit = self.metadata["stages"], self.metadata["unit"]
        self.untimed = self.metadata.get("untimed", [])
        self.legend = {name: pictures.COLOURS[name] for name in self.stages}
        per = f"{'hour' if self.unit == 'minutes' else 'frame'} in mitosis"
        self.measures = [Measure("exit", "exits", "time_in_mitosis", "exits", per)]
        self.columns = {
            "stages": records.STAGE_COLUMNS,
            "labels": records.LABEL_COLUMNS,
            "lineages": records.LINEAGE_COLUMNS,
            "mitoses": [*records.mitosis_columns(self.stages), "mitosis", "original_class"],
        }
        self.mitoses: list[Row] = []
        self.durations = pd.DataFrame()
        # Each row with its address. By movie; of stacks, by condition.
        self.matrices: dict[str, list[tuple[Array, str]]] = {}

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        name = entry["name"]
        for mitosis in objects:
            mitosis["censored"] = mitosis["fate"] not in ENDED or not mitosis["start_seen"]
            mitosis.setdefault("score", None)
            for stage in self.untimed:
                mitosis[f"{stage}_frames"] = mitosis[f"{stage}_minutes"] = None
        self.mitoses += objects
        record["stages"] = stages_as_reviewed(record, objects, self.stages)
        section = (
            group_name([self.designs[name][part] for part in GROUP])
            if self.parameters["crops"]
            else name
        )
        if section in self.matrices or len(self.matrices) < MOST_MATRICES:
            matrix = self.matrices.setdefault(section, [])
            matrix += self._matrix_rows(name, record, objects)[: MOST_ROWS - len(matrix)]
        tables = {table: rows_of(record[table], name) for table in ("stages", "lineages")}
        rows: Tables = tables | {"labels": rows_of(record["stages"], name), "mitoses": objects}
        return self._figures(record, [row for row in objects if row["fate"] in FATES]), rows

    def export(self, entry: Entry, record: Record, out: Path) -> None:
        if record["stages"]["track"] and not self.parameters["crops"]:
            write_geff(out / "lineages" / f"{entry['stem']}.geff", record, self.stages)

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        shown = record.get("strips") or [((), ())] * len(objects)  # 0.4.0 did not keep these
        return Evidence(
            scores=[row["score"] for row in objects],
            doubtful=[(row["score"] or 1) < DOUBTFUL for row in objects],
            details={
                "Track": [row["track"] for row in objects],
                "Frames": [f"{row['start']} to {row['end']}" for row in objects],
                f"{self.unit.capitalize()} in mitosis": [
                    _lasted(row, self.unit) for row in objects
                ],
                "Daughters tracked": [row["daughters"] for row in objects],
            },
            strips=[
                Strip(str(row["mitosis"]), frames, sorted({row["start"], row["end"]}), stages)
                for row, (frames, stages) in zip(objects, shown, strict=True)
            ],
        )

    def doubts(self, record: Record, objects: list[Row]) -> Sequence[float]:
        return [USUAL_DOUBT if row.get("score") is None else 1 - row["score"] for row in objects]

    def audited(self) -> Audited:
        return {fate: ([fate], ENDED) for fate in ENDED}

    def _figures(self, record: Record, mitoses: list[Row]) -> Row:
        fates, timed = Counter(row["fate"] for row in mitoses), self.unit == "minutes"
        spent = sum(np.nan if row[self.unit] is None else row[self.unit] for row in mitoses)
        left_out = ""
        if not record["lineages"]["track"]:
            left_out = "no nucleus was found in it"
        elif (broken := _broken_links(record)) > MOST_BROKEN:
            left_out = (
                f"its nuclei could not be tracked: {broken:.0%} of them are new in each frame. "
                "The frames may be too far apart, or --diameter wrong"
            )
        elif timed and not record["interval"]:
            left_out = "its interval is unknown, unlike the others'; give --interval"
        return (
            {"left_out": left_out}
            | {name: record[name] for name in ("frames", "interval", "diameter")}
            | {"dark_frames": len(record.get("dark_frames", ()))}
            | {"tracks": len(record["lineages"]["track"]), "mitoses": len(mitoses)}
            | {fate: fates[fate] for fate in FATES}
            | {"interphase_deaths": false_arrests.interphase_deaths(record, mitoses)}
            | {"exits": sum(fates[fate] for fate in ENDED)}
            | {"time_in_mitosis": spent / 60 if timed else spent}
        )

    def _matrix_rows(
        self, field: str, record: Record, mitoses: list[Row]
    ) -> list[tuple[Array, str]]:
        """The tracks that leave interphase. Each leads to its mitosis, or to its mother's."""
        rows: dict[int, Array] = defaultdict(
            lambda: np.full(record["frames"], pictures.UNSEEN, "i1")
        )
        for track, frame, stage in zip(
            *map(record["stages"].get, ("track", "frame", "stage")), strict=True
        ):
            rows[track][frame] = self.stages.index(stage)
        shown = {row["track"]: links.object(field, row["mitosis"]) for row in reversed(mitoses)}
        mothers = dict(zip(record["lineages"]["track"], record["lineages"]["parent"], strict=True))
        leaving = (
            (row, shown.get(track) or shown.get(mothers[track]) or links.field(field))
            for track, row in rows.items()
            if (row > 0).any()
        )
        return sorted(leaving, key=lambda entry: int((entry[0] > 0).argmax()))

    def summarise(self, fields: pd.DataFrame) -> Summary:
        counted = durations.with_groups(self.mitoses, fields, self.unit)
        causes = false_arrests.causes(counted, fields)
        self.durations = durations.duration_table(counted, fields, self.unit, causes)
        withheld = {
            key: {"exit": [causes.get(key) or f"in the control, {causes[control]}"]}
            for key, control in controls_of(fields).items()
            if key in causes or control in causes
        }
        return summarise(fields, self.measures, self.run["control"], withheld=withheld)

    def more_tables(self, fields: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return {"durations": self.durations}

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        censored = [row["censored"] for row in self.mitoses if row["fate"] in FATES]
        noun = "mitosis" if len(censored) == 1 else "mitoses"
        found = f"{len(censored):,} {noun}, {sum(censored):,} not seen from start to end."
        return [found, *self._sentences(), *self._notices(fields)]

    def _sentences(self) -> list[str]:
        """One for each condition; a large screen has only its table."""
        rows = self.durations.to_dict("records")
        shown = rows if len(rows) <= MOST_SENTENCES else []
        return [durations.sentence(row, self.unit) for row in shown]

    def _notices(self, fields: pd.DataFrame) -> list[str]:
        remarks = []
        if dark := fields["dark_frames"].sum():
            remarks.append(f"{dark:,} dark frame(s) were skipped; `fields.csv` counts them.")
        if self.unit == "frames":
            remarks.append(
                "The interval is unknown, so times are in frames. Stages were decoded as if "
                f"frames were {USUAL_INTERVAL:g} minutes apart. Give --interval."
            )
        if self.untimed and self.mitoses:
            remarks.append(
                f"The times in {', '.join(self.untimed)} are withheld: this model was not checked "
                "on labelled cells of every stage. Train it on your own labels to get them."
            )
        return remarks

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        counted = durations.with_groups(self.mitoses, fields, self.unit)
        if len(timed := counted[counted["start_seen"]]):
            with importing():
                from mitoflow.assays.mitosis.figures import survival

            survival(album.folder / "figures/durations.svg", timed, self.unit)
        return {
            "time_unit": self.unit,
            "sentences": self._sentences(),
            "cautions": self._notices(fields),
            "curves": len(timed) > 0,
            "colours": self.legend,
            "matrices": [
                (
                    name,
                    album.new(pictures.label_picture([row for row, _ in matrix], self.stages)),
                    [address for _, address in matrix],
                )
                for name, matrix in self.matrices.items()
                if matrix
            ],
        }


def _broken_links(record: Record) -> float:
    """The frequency of nuclei, after the first frame, that come from none."""
    frames, lineages = np.array(record["stages"]["frame"]), record["lineages"]
    starts = zip(lineages["first_frame"], lineages["parent"], strict=True)
    first = frames.min()
    new = sum(frame > first and not parent for frame, parent in starts)
    return float(new / max(FEWEST_LINKS, np.sum(frames > first)))


def _lasted(mitosis: Row, unit: str) -> str:
    if mitosis[unit] is None:
        return ""
    return f"{'at least ' if mitosis['censored'] else ''}{mitosis[unit]:g}"
