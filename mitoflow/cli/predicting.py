"""The command that runs any assay's model on new data."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from mitoflow.cli.console import progress_bar
from mitoflow.cli.options import (
    Assay,
    Changes,
    Channel,
    Control,
    Device,
    Diameter,
    Dna,
    Interval,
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

app = typer.Typer()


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
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")],
    method: MethodName = None,
    model: Reference = None,
    control: Control = None,
    plate_map: PlateMap = None,
    dna: Dna = None,
    channel: Channel = None,
    planes: Planes = None,
    crops: Annotated[bool, Option("--crops", help="Each input is one cell, cut out.")] = False,
    tile: Tile = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Take cells from these masks.")
    ] = None,
    wound: Annotated[bool, Option("--wound", help="Measure a scratch's closure too.")] = False,
    diameter: Diameter = None,
    interval: Interval = None,
    pixel_size: PixelSize = None,
    device: Device = "cpu",
    workers: Workers = None,
    ray_address: RayAddress = None,
    changes: Changes = None,
) -> None:
    """Run an assay on new images, and compare the conditions."""
    given = locals()
    from mitoflow.cli.outcomes import print_conditions, print_errors
    from mitoflow.inputs.options import PredictOptions
    from mitoflow.mlops.predicting import find_and_predict

    options = {name: given[name] for name in PredictOptions.model_fields if name in given}
    with progress_bar("Predicting") as progress:
        outcome = find_and_predict(
            assay,
            inputs,
            out,
            method,
            model,
            options,
            named_values(changes),
            ray_address,
            progress,
            lambda origin: print(f"Model: {origin}", flush=True),
        )
    print_conditions(outcome.summary)
    print("\n".join([*outcome.remarks, f"Report: {out / 'report.html'}"]))
    print_errors(outcome.errors, out)
