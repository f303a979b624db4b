"""The tables, figures and page that any screen ends in."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd

from mitoflow.reports import pictures, wording
from mitoflow.screens.summary import GROUP, Measure, Summary, dose_amount
from mitoflow.storage import write_bytes
from mitoflow.tables import write_table

EMBEDDED_BYTES = {"sheet": 10_000_000, "overlay": 3_000_000}  # later pictures are linked instead
TABLES = ("wells", "replicates", "conditions", "trends")
MOST_DOSE_CURVES = 100


@dataclass
class Gallery:
    """For each field its pictures, and for each thumbnail (field, object, place, call, class)."""

    classes: Mapping[str, str]  # name to colour
    fields: list[dict[str, Any]] = field(default_factory=list)
    items: list[Sequence[Any]] = field(default_factory=list)


def output_names(measures: Sequence[Measure], designs: Sequence[Mapping[str, str]]) -> list[str]:
    """Every file that `write_screen` may write."""
    series = {(design.get("time"), design["condition"]) for design in designs if "dose" in design}
    return [
        "report.html",
        *(f"{name}.csv" for name in TABLES),
        *(f"prism_{measure.name}.csv" for measure in measures),
        *(f"figures/{measure.name}.svg" for measure in measures),
        *(f"figures/doses_{n + 1}.svg" for n in range(min(len(series), MOST_DOSE_CURVES))),
    ]


def write_frame(path: Path, table: pd.DataFrame) -> None:
    write_table(path, list(table.columns), table.to_dict("records"))


def write_screen(
    folder: Path, summary: Summary, gallery: Gallery, template: jinja2.Template, **context: Any
) -> None:
    for name in TABLES:
        write_frame(folder / f"{name}.csv", getattr(summary, name))
    for measure in summary.measures:
        write_frame(folder / f"prism_{measure.name}.csv", _for_prism(summary, measure))
    page = template.render(
        summary=summary,
        figures=_figures(folder, summary),
        plates=_plates(summary),
        gallery=_with_pictures(folder, gallery),
        **context,
    )
    write_bytes(folder / "report.html", page.encode(errors="replace"))


def load_template(package: str, name: str) -> jinja2.Template:
    """An assay's page, which extends `screen.html`."""
    loaders = [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("mitoflow.reports")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"percent": wording.percent, "number": wording.number}
    environment.filters["p"] = wording.p_text
    environment.filters["group"] = lambda row: wording.group_name([getattr(row, k) for k in GROUP])
    return environment.get_template(name)


def _for_prism(summary: Summary, measure: Measure) -> pd.DataFrame:
    """Per cent, with a row for each replicate and a column for each group: a paired table."""
    rows: dict[str, dict[str, Any]] = {}
    for one in summary.replicates.to_dict("records"):
        row = rows.setdefault(one["replicate"], {"": one["replicate"]})
        row[wording.group_name([one[key] for key in GROUP])] = 100 * one[measure.fraction]
    names = map(wording.group_name, summary.replicates[GROUP].itertuples(False, None))
    return pd.DataFrame(rows.values(), columns=["", *dict.fromkeys(names)])


def _data_uri(path: Path) -> str:
    kind = "svg+xml" if path.suffix == ".svg" else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _figures(folder: Path, summary: Summary) -> dict[str, Any]:
    for measure in summary.measures:  # an earlier run may have drawn one that this run will not
        (folder / "figures" / f"{measure.name}.svg").unlink(missing_ok=True)
    if len(summary.replicates) < 2:  # one bar says no more than the table, and is slow to draw
        return {"doses": []}
    from mitoflow.reports import screen_figures

    figures: dict[str, Any] = {"doses": []}
    for measure in summary.measures:
        if summary.replicates[measure.fraction].notna().any():
            path = folder / "figures" / f"{measure.name}.svg"
            screen_figures.by_condition(summary, measure, path)
            figures[measure.name] = _data_uri(path)

    dosed = summary.conditions[summary.conditions["dose"].map(dose_amount) > 0]
    counts = dosed.groupby(["time", "condition"], sort=False)["dose"].nunique()
    for time, condition in counts[counts > 1].index[:MOST_DOSE_CURVES]:
        path = folder / "figures" / f"doses_{len(figures['doses']) + 1}.svg"
        screen_figures.dose_curve(summary, time, condition, path)
        figures["doses"].append(_data_uri(path))
    return figures


def _plates(summary: Summary) -> list[dict[str, Any]]:
    measure = summary.measures[0]
    wells = summary.wells[summary.wells["well"].str.fullmatch(r"A?[A-Z]\d\d")]
    top = wells[measure.fraction].max()
    plates = []
    for (time, replicate, plate), own in wells.groupby(["time", "replicate", "plate"]):
        cells = {
            (one["well"][:-2], int(one["well"][-2:])): {
                "well": one["well"],
                "group": wording.group_name([one[key] for key in GROUP]),
                "fraction": one[measure.fraction],
                "nuclei": one[measure.total],
                "shade": one[measure.fraction] / top if one[measure.fraction] > 0 else 0,
            }
            for one in own.to_dict("records")
        }
        letters = [
            *"ABCDEFGHIJKLMNOPQRSTUVWXYZ",
            *(f"A{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
        ]
        last_row = max(letters.index(row) for row, _ in cells)
        last_column = max(column for _, column in cells)
        sizes = [(2, 3), (4, 6), (8, 12), (16, 24), (32, 48), (last_row + 1, last_column)]
        rows, columns = next(s for s in sizes if s[0] > last_row and s[1] >= last_column)
        parts = [
            plate and f"plate {plate}",
            replicate and f"replicate {replicate}",
            time and f"time {time}",
        ]
        title = ", ".join(filter(None, parts))
        plates.append(
            {
                "title": title,
                "plate": plate,
                "replicate": replicate,
                "rows": letters[:rows],
                "columns": columns,
                "cells": cells,
            }
        )
    return plates


def _with_pictures(folder: Path, gallery: Gallery) -> dict[str, Any]:
    """Put pictures inside the page up to a budget, so that it can be sent alone yet stays light."""
    left = dict(EMBEDDED_BYTES)
    fields = []
    for entry in gallery.fields:
        sources = {}
        for kind in left:
            path = folder / entry[kind]
            left[kind] -= path.stat().st_size if path.is_file() else 0
            sources[kind] = (
                _data_uri(path) if left[kind] >= 0 and path.is_file() else quote(entry[kind])
            )
        fields.append(entry | sources)
    return {
        "classes": list(gallery.classes.items()),
        "fields": fields,
        "items": gallery.items,
        "columns": pictures.SHEET_COLUMNS,
    }
