"""Commands that count images and revise the results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from mitoflow.cli.console import MOST_LINES, progress_bar
from mitoflow.cli.options import (
    Changes,
    Control,
    Device,
    Diameter,
    Dna,
    MethodName,
    Planes,
    PlateMap,
    RayAddress,
    Reference,
    Workers,
    examples,
    named_values,
)
from mitoflow.errors import MitoflowError

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.counting.folder import Outcome

app = typer.Typer()
Results = Annotated[Path, Argument(metavar="RESULTS", help="A folder that `count` wrote.")]


@app.command(
    epilog=examples(
        "count images/ --out results/",
        "count samples.csv --out results/ --control DMSO",
        "count plate/ --out results/ --dna ch1 --cytoskeleton ch4 --plate-map map.xlsx",
    )
)
def count(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, folders or sample sheets.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="Where the results go. A run that was cut short resumes.")
    ],
    method: MethodName = None,
    model: Reference = None,
    control: Control = None,
    dna: Dna = None,
    cytoskeleton: Annotated[
        str | None, Option(metavar="CH", help="Nuclei outside this stain are not scored.")
    ] = None,
    planes: Planes = None,
    plate_map: PlateMap = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Take nuclei from these masks.")
    ] = None,
    diameter: Diameter = None,
    device: Device = "cpu",
    workers: Workers = None,
    ray_address: RayAddress = None,
    changes: Changes = None,
) -> None:
    """Count abnormal nuclei and micronuclei for each condition."""
    from mitoflow.assays.micronuclei.counting.detectors import plan
    from mitoflow.assays.micronuclei.counting.folder import count_into
    from mitoflow.assays.micronuclei.counting.job import CountOptions
    from mitoflow.cli.outcomes import print_errors
    from mitoflow.inputs.discovery import ChannelOptions
    from mitoflow.mlops.references import find_model, scoring_in_force
    from mitoflow.mlops.spreading import cluster_at

    scoring = scoring_in_force("micronuclei", named_values(changes), "--set ")
    found = find_model("micronuclei", method, model)
    print(f"Model: {found.origin}", flush=True)
    channels = ChannelOptions(dna, cytoskeleton, planes)
    with cluster_at(ray_address, device) as cluster, progress_bar("Counting") as progress:
        options = CountOptions(
            channels, scoring, control, plate_map, masks, diameter, device, workers, cluster
        )
        outcome = count_into(out, plan(inputs, found, options), found, progress)
    _summarise(outcome, out)
    print_errors(outcome.run["errors"], out)


@app.command(
    epilog=examples(
        "report results/ --review review.csv",
        "report results/ --samples corrected.csv --control DMSO",
    )
)
def report(
    results: Results,
    review: Annotated[
        Path | None, Option(metavar="FILE", help="Decisions saved from the report.")
    ] = None,
    samples: Annotated[
        Path | None, Option(metavar="FILE", help="A corrected sample sheet.")
    ] = None,
    plate_map: PlateMap = None,
    control: Control = None,
) -> None:
    """Recompute the tables and the report, without reading the images."""
    from mitoflow.assays.micronuclei.counting.folder import revise

    outcome = revise(results, review, samples, plate_map, control)
    for change in outcome.changes[:MOST_LINES]:
        print(f"Changed: {change}")
    if len(outcome.changes) > MOST_LINES:
        print(f"The report lists all {len(outcome.changes)} changes.")
    _summarise(outcome, results)


@app.command(epilog=examples("explain results/ well_A01 17 --out nucleus.png"))
def explain(
    results: Results,
    field: Annotated[str, Argument(help="The field's name in nuclei.csv.")],
    nucleus: Annotated[int, Argument(help="The nucleus's number there.")],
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


def _summarise(outcome: "Outcome", folder: Path) -> None:
    from mitoflow.cli.outcomes import print_conditions

    fields = outcome.fields
    print(f"{len(fields)} field(s), {fields['nuclei'].sum():,} nuclei")
    print_conditions(outcome.summary)
    for column, prefix in (("left_out", "left out"), ("note", "with a note")):
        for text, fields_with_it in (
            fields[column][fields[column] != ""].value_counts().head(5).items()
        ):
            print(f"{fields_with_it} field(s) {prefix}: {text}")
    print(f"Report: {folder / 'report.html'}")
