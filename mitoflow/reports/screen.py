"""The page that any screen ends in."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from mitoflow.reports import links, plates, wording
from mitoflow.reports.attachments import script_json
from mitoflow.reports.bundle import import_map, styles
from mitoflow.reports.embedding import data_uri
from mitoflow.reports.findings import Comparison, comparisons, findings
from mitoflow.startup import importing
from mitoflow.statistics.groups import GROUP, group_name
from mitoflow.statistics.summary import Summary
from mitoflow.storage import replacing

MOST_DOSE_CURVES = 12
EMBEDDED_TABLES = 1_500_000  # bytes in all; larger tables are linked
_SVG_EXTRAS = re.compile(r'<metadata>.*?</metadata>|<style.*?</style>| target="_blank"', re.S)


def write_page(
    folder: Path, package: str, summary: Summary, fields: pd.DataFrame, **context: Any
) -> None:
    """`package` has the assay's `report.html`. `folder` holds the tables already."""
    compared = comparisons(summary)
    laid_out, shadings = plates.lay_out(fields, summary)
    page = load_template(package, "report.html").stream(
        summary=summary,
        fields=fields,
        compared=compared,
        result=findings(summary, compared),
        drawn=_draw_figures(folder / "figures", summary, compared),
        plates=laid_out,
        shadings=shadings,
        files=list(_files(folder)),
        import_map=import_map(),
        styles=styles(),
        figure=partial(_inline_figure, folder / "figures"),
        **context,
    )
    page.enable_buffering(200)
    with replacing(folder / "report.html") as scratch:
        page.dump(str(scratch), "utf-8", "replace")


@cache
def load_template(package: str, name: str) -> jinja2.Template:
    """An assay's page, which extends `page.html`."""
    loaders = [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("mitoflow.reports")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        optimized=False,  # it would take longer than the one rendering that it speeds up
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": wording.percent,
        "number": wording.number,
        "as": wording.measured,
        "p": wording.p_text,
        "group": lambda row: group_name([getattr(row, key) for key in GROUP]),
        "listed": wording.listed,
        "script_json": script_json,
    }
    anchor = Markup('<a href="{}">{}</a>').format
    environment.globals |= {
        "links": links,
        "condition_link": lambda name: anchor(links.condition(name), wording.printable(name)),
        "field_link": lambda name: anchor(links.field(name), wording.printable(name)),
        "object_link": lambda field, number: anchor(links.object(field, number), f"#{number}"),
    }
    return environment.get_template(name)


def _inline_figure(folder: Path, name: str, caption: str = "") -> Markup:
    """An SVG figure becomes part of the page, so that its links work."""
    path = folder / name
    if path.suffix == ".svg":
        text = path.read_text("utf-8")
        picture = Markup(_SVG_EXTRAS.sub("", text[text.index("<svg") :]))
    else:
        picture = Markup('<img alt="{}" src="{}">').format(path.stem, data_uri(path))
    whole = Markup('<figure class="plot" data-name="{}">{}<figcaption>{}</figcaption></figure>')
    return whole.format(name, picture, caption)


def _files(folder: Path) -> Iterator[tuple[str, str]]:
    """Each table's name and address. The smaller are inside the page."""
    sizes = {path: path.stat().st_size for path in folder.glob("[!.]*") if path.is_file()}
    left, inside = EMBEDDED_TABLES, set()
    for path in sorted(sizes, key=lambda path: (sizes[path], path)):
        left -= sizes[path]
        if left >= 0:
            inside.add(path)
    for path in sorted(sizes):
        if path in inside:
            content = base64.b64encode(path.read_bytes()).decode()
            yield path.name, f"data:application/octet-stream;base64,{content}"
        else:
            yield path.name, quote(path.name)


def _draw_figures(
    folder: Path, summary: Summary, compared: Mapping[str, Sequence[Comparison]]
) -> dict[str, Any]:
    """Their files' names: by measure, with the kind of plot, and those of the dose curves."""
    drawn: dict[str, Any] = {"measures": {}, "doses": [], "drugs": 0}
    if len(summary.replicates) < 2:  # one bar says no more than the table, and is slow to draw
        return drawn
    with importing():
        from mitoflow.reports import dose_figures, screen_figures

    for measure in summary.measures:
        if summary.replicates[measure.column].notna().any():
            name = f"{measure.stem}.svg"
            kind = screen_figures.overview(summary, compared[measure.name], folder / name)
            drawn["measures"][measure.name] = name, kind
    leading = compared[summary.measures[0].name]
    drugs = dose_figures.dose_series(summary, leading)
    drawn["drugs"] = len(drugs)
    for number, series in enumerate(drugs[:MOST_DOSE_CURVES], 1):
        drawn["doses"].append(f"doses_{number}.svg")
        dose_figures.dose_curve(summary, series, folder / drawn["doses"][-1])
    return drawn
