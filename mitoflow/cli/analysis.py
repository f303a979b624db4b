"""Commands that analyse images, and revise the results."""

from functools import partial
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

import typer
from typer import Argument, Option

from mitoflow.cli.console import MOST_LINES, progress_bar
from mitoflow.cli.options import (
    Assay,
    Changes,
    Channel,
    Control,
    Device,
    Diameter,
    Dna,
    History,
    Interval,
    Measured,
    MethodName,
    PixelSize,
    Planes,
    PlateMap,
    RayAddress,
    Reference,
    Tile,
    Workers,
    examples,
    named_values,
)
from mitoflow.errors import MitoflowError
from mitoflow.startup import importing

app = typer.Typer()
Results = Annotated[
    Path, Argument(metavar="RESULTS", help="The results folder of `count` or `predict`.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The results folder. An interrupted run resumes.")]
Cytoskeleton = Annotated[
    str | None,
    Option(metavar="CH", help="A cytoskeleton channel. Nuclei outside it are not scored."),
]


@app.command(
    epilog=examples(
        "count images/ --out results/",
        "count samples.csv --out results/ --control DMSO",
        "count plate/ --out results/ --dna ch1 --cytoskeleton ch4 --plate-map map.xlsx",
        "count samples.csv --out results/ --measure gH2AX --history earlier/",
    )
)
def count(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, folders or sample sheets.")
    ],
    out: Out,
    method: MethodName = None,
    model: Reference = None,
    control: Control = None,
    dna: Dna = None,
    cytoskeleton: Cytoskeleton = None,
    measure: Measured = None,
    history: History = None,
    planes: Planes = None,
    plate_map: PlateMap = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Use the nuclei in these masks.")
    ] = None,
    diameter: Diameter = None,
    pixel_size: PixelSize = None,
    device: Device = "cpu",
    workers: Workers = None,
    ray_address: RayAddress = None,
    changes: Changes = None,
) -> None:
    """Count micronucleated, abnormal, mitotic and apoptotic nuclei."""
    _analyse("micronuclei", locals(), "Counting")


@app.command(
    epilog=examples(
        "predict divisions frames/ --out results/ --interval 10 --pixel-size 1.3",
        "predict divisions samples.csv --out results/ --control DMSO --wound",
        "predict mitosis h2b.tif --out results/",
        "predict cell_cycle cells/ --out results/ --crops",
        "predict morphology images/ --out results/ --masks masks/",
    )
)
def predict(
    assay: Assay,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, movies, folders or sample sheets.")
    ],
    out: Out,
    method: MethodName = None,
    model: Reference = None,
    control: Control = None,
    plate_map: PlateMap = None,
    dna: Dna = None,
    cytoskeleton: Cytoskeleton = None,
    measure: Measured = None,
    history: History = None,
    channel: Channel = None,
    planes: Planes = None,
    crops: Annotated[bool, Option("--crops", help="Each input is a crop of one cell.")] = False,
    tile: Tile = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Use the cells in these masks.")
    ] = None,
    wound: Annotated[bool, Option("--wound", help="Also measure wound closure.")] = False,
    diameter: Diameter = None,
    interval: Interval = None,
    pixel_size: PixelSize = None,
    device: Device = "cpu",
    workers: Workers = None,
    ray_address: RayAddress = None,
    changes: Changes = None,
) -> None:
    """Run an assay on new images, and compare the conditions."""
    _analyse(assay, locals(), "Predicting")


def _analyse(assay: str, given: dict[str, Any], title: str) -> None:
    """`given` has the command's arguments."""
    from mitoflow.mlops.ray_workers import preloading_workers

    with preloading_workers(given["ray_address"], assay):
        _run(assay, given, title)


def _run(assay: str, given: dict[str, Any], title: str) -> None:
    with importing(without="pyarrow"):  # which pandas would load, where the platform brought it
        from mitoflow.cli.outcomes import print_errors, print_outcome
        from mitoflow.inputs.options import PredictOptions
        from mitoflow.mlops.prediction import requested
        from mitoflow.mlops.references import find_model, with_companions
        from mitoflow.results.engine import run_into

    model = with_companions(find_model(assay, given["method"], given["model"]), given["model"])
    options = {name: given[name] for name in given.keys() & PredictOptions.model_fields}
    scoring, announce = named_values(given["changes"]), partial(print, flush=True)
    with (
        progress_bar(title) as progress,
        requested(
            model, given["inputs"], options, scoring, given["ray_address"], progress, announce
        ) as request,
    ):
        outcome = run_into(given["out"], request)
    print_outcome(outcome, given["out"])
    print_errors(outcome.run, given["out"])


@app.command(
    epilog=examples(
        "report results/ --review review.csv",
        "report results/ --samples corrected.csv --control DMSO",
    )
)
def report(
    results: Results,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="Review decisions to add, such as review.csv."),
    ] = None,
    samples: Annotated[
        Path | None, Option(metavar="FILE", help="A corrected sample sheet.")
    ] = None,
    plate_map: PlateMap = None,
    control: Control = None,
    history: History = None,
    changes: Changes = None,
) -> None:
    """Recompute the tables and the report, without reading the images."""
    with importing(without="pyarrow"):
        from mitoflow.assays.contract import declared
        from mitoflow.cli.outcomes import print_outcome
        from mitoflow.results.engine import revise
        from mitoflow.results.folder import read_run
        from mitoflow.results.migration import predates_records

    run = read_run(results)
    if predates_records(run) and not (
        review or samples or plate_map or control or history or changes
    ):
        print(
            f"These results are from mitoflow {run['version']} and have no per-field records, so "
            "they are left unchanged."
        )
        print(f"Report: {results / 'report.html'}")
        return
    analyser = declared(run["assay"]).prediction.Predictor
    criteria = declared(run["assay"]).params.criteria() if changes else None
    scoring = criteria and criteria(**run["parameters"]["scoring"]).revised(named_values(changes))
    outcome = revise(results, analyser, review, samples, plate_map, control, history or (), scoring)
    for change in outcome.changes[:MOST_LINES]:
        print(f"Changed: {change}")
    if len(outcome.changes) > MOST_LINES:
        print(f"The report lists all {len(outcome.changes)} changes.")
    print_outcome(outcome, results)


@app.command(epilog=examples("review results/", "review results/ --no-browser --port 8765"))
def review(
    results: Results,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="The local port; 0 picks a free one."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page, or only print its link.")] = True,
) -> None:
    """Correct calls by eye, or audit them blinded, in your browser."""
    with importing():
        import webbrowser

        from mitoflow.review.results import Results as Opened
        from mitoflow.review.server import Server

    server = Server(Opened(results), port, partial(print, flush=True))
    link = server.access.link()
    print(f"Reviewing {results} at {link}")
    print("The link works once. Press Ctrl+C when you have finished.", flush=True)
    if browser:
        Thread(target=webbrowser.open, args=[link], daemon=True).start()  # some browsers block
    server.run()
    print(f"Report: {results / 'report.html'}")


@app.command(epilog=examples("explain results/ well_A01 17 --out nucleus.png"))
def explain(
    results: Results,
    field: Annotated[str, Argument(help="The field's name in nuclei.csv.")],
    nucleus: Annotated[int, Argument(help="The nucleus's number in nuclei.csv.")],
    out: Annotated[Path, Option(metavar="FILE", help="The figure, as .png or .svg.")],
    model: Reference = None,
) -> None:
    """Draw CLSA's layers, outlines and curves for one nucleus."""
    from mitoflow.assays.micronuclei.clsa.explain import explain_counted
    from mitoflow.mlops.references import find_model

    if out.suffix not in (".png", ".svg") or out.exists():
        raise MitoflowError(f"--out must be a new .png or .svg file, not {out}")
    found = find_model("micronuclei", "clsa", model)
    print(f"Model: {found.origin}")
    print(explain_counted(results, field, nucleus, found, out))
