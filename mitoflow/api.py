"""The functions that Python users call."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import tifffile

from mitoflow.assays.micronuclei.counting.frames import Counts, MaskReader, as_counts
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import Planes
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Device
from mitoflow.inputs.options import PredictOptions
from mitoflow.mlops.prediction import requested
from mitoflow.mlops.references import find_model, with_companions
from mitoflow.results.engine import run_in_memory, run_into
from mitoflow.results.outputs import Outcome
from mitoflow.results.records import mask_name

if TYPE_CHECKING:
    from mitoflow.inputs.discovery import Input, Masks

PathName = str | os.PathLike[str]
Reference = Model | PathName | int | None


def load_model(assay: str, model: Reference = None, *, method: str | None = None) -> Model:
    """Find a model once, to give as `model=` to many calls. Its networks then stay loaded.

    Args:
        assay: `micronuclei`, `divisions`, `mitosis`, `cell_cycle` or `morphology`.
        model: `production`, `candidate`, `shipped`, a version's number or a model's folder.
            By default the workspace's production model, or else the shipped one.
        method: One of the assay's methods, if not its default.
    """
    if not isinstance(model, Model):
        reference = None if model is None else str(model)
        return with_companions(find_model(assay, method, reference), reference)
    methods = (model.method, *model.companions)
    if model.description["assay"] != assay or (method and method not in methods):
        raise MitoflowError(
            f"this is a model of {model.description['assay']}, method {model.method}"
        )
    return model


def count(
    inputs: "Input | Iterable[Input]",
    out: PathName | None = None,
    *,
    method: str | None = None,
    model: Reference = None,
    control: str | list[str] | None = None,
    dna: str | int | None = None,
    cytoskeleton: str | int | None = None,
    measure: str | int | Sequence[str | int] = (),
    history: PathName | Sequence[PathName] = (),
    planes: Planes | None = None,
    plate_map: PathName | None = None,
    masks: "Masks | None" = None,
    diameter: float | None = None,
    pixel_size: float | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    ray_address: str | None = None,
    scoring: Mapping[str, Any] | None = None,
) -> Counts:
    """Count nuclei and micronuclei, and compare the conditions.

    Args:
        inputs: Images, folders, sample sheets as files or data frames, or (Y, X) arrays of the
            DNA channel; one, or a list.
        out: A results folder to write, or to resume. Without it nothing is written.
        method: `segment` or `clsa`.
        model: As for `load_model`, or what that returned.
        control: The condition that the others are compared with, or a list of them.
        dna: The DNA channel: a name, a number from 1, a colour, or a file-name pattern.
        cytoskeleton: A channel, named likewise; nuclei outside this stain are not scored.
        measure: Channels, named likewise, whose intensity is measured in each nucleus and
            micronucleus. An array then has the axes (C, Y, X), with the DNA first or as `dna` says.
        history: Earlier controls, for the micronucleus test: results folders, or a table.
        planes: `channels`, `z` or `time`: what the planes are, in a TIFF that does not say.
        plate_map: A file with the condition of each well.
        masks: Nuclei from another program: a folder, or a (Y, X) label array for each field.
        diameter: Of a typical nucleus, in pixels; measured if not given.
        pixel_size: In µm, in place of the files' own.
        device: `cpu` or `cuda`.
        workers: Cores to use; all by default.
        ray_address: HOST:PORT of a Ray cluster to spread the fields over.
        scoring: Criteria to change, by name.

    Returns:
        A data frame for each table, and `masks` by field. Inputs that failed are in `errors`.

    Raises:
        MitoflowError: If an argument is wrong, or no input can be used.
    """
    given = locals()
    options = {name: given[name] for name in given.keys() & PredictOptions.model_fields}
    loaded = load_model("micronuclei", model, method=method)
    return as_counts(*_run(loaded, inputs, out, options, scoring, ray_address))


def predict(
    assay: str,
    inputs: "Input | Iterable[Input]",
    out: PathName | None = None,
    *,
    method: str | None = None,
    model: Reference = None,
    ray_address: str | None = None,
    scoring: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Run any assay, and return its tables by name.

    The arguments are those of `count`. An array is a movie (T, Y, X) for `divisions` and
    `mitosis`, (C, Y, X) for `cell_cycle`, and otherwise (Y, X). These may be given too, and one
    that the assay has no use for is refused:

    Args:
        channel: The channel to read, named as for `dna`; for `cell_cycle`, several with commas.
        interval: Minutes between frames, in place of the files' own.
        crops: Whether each input is one cell, cut out.
        tile: Each image is a montage of cells this many pixels wide.
        wound: Whether to measure a scratch's closure too.
    """
    loaded = load_model(assay, model, method=method)
    return _run(loaded, inputs, out, options, scoring, ray_address)[0].tables


def _run(
    model: Model,
    inputs: "Input | Iterable[Input]",
    out: PathName | None,
    options: Mapping[str, Any],
    scoring: Mapping[str, Any] | None,
    ray_address: str | None,
) -> tuple[Outcome, MaskReader]:
    single = isinstance(inputs, str | os.PathLike | np.ndarray | pd.DataFrame)
    listed: list[Any] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    with requested(model, listed, options, scoring or {}, ray_address) as request:
        if out is None:
            outputs, masks = run_in_memory(request)
            return outputs.conclude(), lambda field, kind: masks[field][kind].dense()
        outcome = run_into(folder := Path(out).absolute(), request, collect=True)
    stems = {entry["name"]: entry["stem"] for entry in outcome.run["fields"]}
    return outcome, lambda field, kind: tifffile.imread(folder / mask_name(stems[field], kind))
