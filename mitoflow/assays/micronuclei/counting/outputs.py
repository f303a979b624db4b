"""The tables and the report of a results folder, from its records."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.counting import records, tables
from mitoflow.assays.micronuclei.counting.classes import CLASSES, COLOURS
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.inputs.units import Failure
from mitoflow.reports import screen
from mitoflow.reports.gallery import Gallery, with_pictures
from mitoflow.reports.wording import group_name
from mitoflow.results.results import RUN, write_errors, write_run
from mitoflow.statistics.review import Review, apply_decisions
from mitoflow.statistics.summary import GROUP, Summary
from mitoflow.tables import table_writer

Run = dict[str, Any]


def output_names(fields: list[dict[str, Any]]) -> list[str]:
    return [
        *(RUN, "errors.csv", "nuclei.csv", "micronuclei.csv", "fields.csv"),
        *screen.output_names(tables.MEASURES, [one["design"] for one in fields]),
        *(name for one in fields for name in records.file_names(one["stem"]).values()),
    ]


def checked_review(run: Run) -> Review:
    designs = {one["name"]: one["design"] for one in run["fields"]}
    counts = {one["name"]: one["nuclei"] for one in run["fields"]}
    return apply_decisions(run["review"], designs, counts, CLASSES)


def write_outputs(folder: Path, run: Run) -> tuple[pd.DataFrame, Summary, list[str]]:
    """Records are read one at a time. Returns the fields, the summary and a review's changes."""
    settings = CountSettings(**run["parameters"]["scoring"])
    review = checked_review(run)
    gallery = Gallery(COLOURS)
    order = {name: place for place, name in enumerate(COLOURS)}
    rows, moves, cytoskeleton = [], Counter[tuple[str, str]](), False
    with (
        table_writer(folder / "nuclei.csv", tables.NUCLEUS_COLUMNS) as add_nuclei,
        table_writer(folder / "micronuclei.csv", tables.MICRONUCLEUS_COLUMNS) as add_micronuclei,
    ):
        for index, one in enumerate(run["fields"]):
            name, record = one["name"], records.load(folder, one["stem"])
            nuclei, micronuclei = tables.object_rows(name, record, review.nuclei.get(name, {}))
            add_nuclei(nuclei)
            add_micronuclei(micronuclei)
            rows.append(tables.field_row(name, one["design"], record, nuclei))
            cytoskeleton |= record["cytoskeleton_used"]
            for number in review.nuclei.get(name, {}):
                moves[nuclei[number - 1]["original_class"], nuclei[number - 1]["class"]] += 1
            for place, number in enumerate(record["thumbnails"]):
                call = order[nuclei[number - 1]["original_class"]]
                shown_under = order.get(nuclei[number - 1]["class"], call)
                gallery.items.append((index, number, place, call, shown_under))

    fields, summary = tables.conclude(rows, review.fields, run["control"], settings)
    for one, row in zip(run["fields"], fields.to_dict("records"), strict=True):
        names = records.file_names(one["stem"])
        gallery.fields.append(
            {"name": one["name"], "group": group_name([row[key] for key in GROUP])}
            | {"left_out": row["left_out"], "sheet": names["sheet"], "overlay": names["overlay"]}
        )
    changes = _changes(run, review, moves)
    run = write_run(folder, run | {"complete": False})
    screen.write_frame(folder / "fields.csv", fields)
    write_errors(folder, (Failure(**failure) for failure in run["errors"]))
    screen.write_screen(
        folder,
        summary,
        screen.load_template(__package__, "report.html"),
        run=run,
        gallery=with_pictures(folder, gallery),
        left_out=[(one["name"], one["left_out"]) for one in gallery.fields if one["left_out"]],
        changes=changes,
        settings=settings,
        fields=fields,
        cytoskeleton=cytoskeleton,
        totals=summary.replicates.groupby(GROUP, sort=False)[["abnormal", *CLASSES]]
        .sum(min_count=1)
        .reset_index(),
    )
    write_run(folder, run | {"complete": True})
    return fields, summary, changes


def _changes(run: Run, review: Review, moves: Counter[tuple[str, str]]) -> list[str]:
    changes = [
        f"{count} {'nucleus' if count == 1 else 'nuclei'} from {before} to {after}"
        for (before, after), count in sorted(moves.items())
        if before != after
    ]
    changes += [f"field {name}: {why}" for name, why in review.fields.items()]
    for one in run["fields"]:
        before, after = one.get("original_design", one["design"]), one["design"]
        changes += [
            f"field {one['name']}: {key} from {before.get(key, 'none')} to {after.get(key, 'none')}"
            for key in {**before, **after}
            if before.get(key) != after.get(key)
        ]
    return changes
