"""The tables, figures and page that any screen ends in."""

from pathlib import Path
from typing import Any

import jinja2

from mitoflow.reports import wording
from mitoflow.reports.embedding import data_uri
from mitoflow.startup import importing
from mitoflow.statistics.summary import GROUP, Summary, dose_amount
from mitoflow.storage import replacing

MOST_DOSE_CURVES = 100


def write_page(folder: Path, summary: Summary, template: jinja2.Template, **context: Any) -> None:
    page = template.stream(
        summary=summary,
        figures=_figures(folder, summary),
        plates=_plates(summary),
        **context,
    )
    with replacing(folder / "report.html") as scratch:
        page.dump(str(scratch), "utf-8", "replace")


def load_template(package: str, name: str) -> jinja2.Template:
    """An assay's page, which extends `page.html`."""
    loaders = [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("mitoflow.reports")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"percent": wording.percent, "number": wording.number}
    environment.filters["as"] = wording.measured
    environment.filters["p"] = wording.p_text
    environment.filters["group"] = lambda row: wording.group_name([getattr(row, k) for k in GROUP])
    return environment.get_template(name)


def _figures(folder: Path, summary: Summary) -> dict[str, Any]:
    if len(summary.replicates) < 2:  # one bar says no more than the table, and is slow to draw
        return {"doses": []}
    with importing():
        from mitoflow.reports import screen_figures

    figures: dict[str, Any] = {"doses": []}
    for measure in summary.measures:
        if summary.replicates[measure.column].notna().any():
            path = folder / "figures" / f"{measure.stem}.svg"
            screen_figures.by_condition(summary, measure, path)
            figures[measure.name] = data_uri(path)

    dosed = summary.conditions[summary.conditions["dose"].map(dose_amount) > 0]
    counts = dosed.groupby(["time", "condition"], sort=False)["dose"].nunique()
    for time, condition in counts[counts > 1].index[:MOST_DOSE_CURVES]:
        path = folder / "figures" / f"doses_{len(figures['doses']) + 1}.svg"
        screen_figures.dose_curve(summary, time, condition, path)
        figures["doses"].append(data_uri(path))
    return figures


def _plates(summary: Summary) -> list[dict[str, Any]]:
    measure = summary.measures[0]
    wells = summary.wells[summary.wells["well"].str.fullmatch(r"A?[A-Z]\d\d")]
    top = wells[measure.column].max()
    plates = []
    for (time, replicate, plate), on_plate in wells.groupby(["time", "replicate", "plate"]):
        cells = {
            (well["well"][:-2], int(well["well"][-2:])): {
                "well": well["well"],
                "group": wording.group_name([well[key] for key in GROUP]),
                "value": well[measure.column],
                "counted": well[measure.events if measure.per else measure.total],
                "shade": well[measure.column] / top if well[measure.column] > 0 else 0,
            }
            for well in on_plate.to_dict("records")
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
