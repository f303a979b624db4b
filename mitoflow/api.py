"""The functions that Python users call."""

import tempfile
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.detectors import plan
from mitoflow.assays.micronuclei.counting.folder import count_into
from mitoflow.assays.micronuclei.counting.frames import Counts, count_in_memory, counts_in_folder
from mitoflow.assays.micronuclei.counting.job import CountOptions
from mitoflow.imaging.formats import Planes
from mitoflow.inference.runtime import Device
from mitoflow.inputs.discovery import ChannelOptions, Input
from mitoflow.mlops.predicting import find_and_predict
from mitoflow.mlops.references import find_model, scoring_in_force
from mitoflow.mlops.spreading import cluster_at
from mitoflow.results.results import earlier_outputs
from mitoflow.tables import read_frame

PathName = str | PathLike[str]


def count(
    inputs: Input | Iterable[Input],
    out: PathName | None = None,
    *,
    method: str | None = None,
    model: PathName | int | None = None,
    control: str | None = None,
    dna: str | int | None = None,
    cytoskeleton: str | int | None = None,
    planes: Planes | None = None,
    plate_map: PathName | None = None,
    masks: PathName | None = None,
    diameter: float | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    ray_address: str | None = None,
    scoring: Mapping[str, Any] | None = None,
) -> Counts:
    """Count nuclei and micronuclei in files, folders, sample sheets or (Y, X) arrays.

    The options are those of `mitoflow count`. Nothing is written unless `out` is given. Inputs
    that fail are listed in the result's `errors`; if all fail, `MitoflowError` is raised.
    """
    found = find_model("micronuclei", method, None if model is None else str(model))
    with cluster_at(ray_address, device) as cluster:
        options = CountOptions(
            ChannelOptions.of(dna, cytoskeleton, planes),
            scoring_in_force("micronuclei", scoring or {}),
            control,
            Path(plate_map) if plate_map else None,
            Path(masks) if masks else None,
            diameter,
            device,
            workers,
            cluster,
        )
        job = plan(_listed(inputs), found, options)
        if out is None:
            return count_in_memory(job, found.origin)
        return counts_in_folder(Path(out), count_into(Path(out), job, found))


def predict(
    assay: str,
    inputs: Input | Iterable[Input],
    out: PathName | None = None,
    *,
    method: str | None = None,
    model: PathName | int | None = None,
    ray_address: str | None = None,
    scoring: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, pd.DataFrame]:
    """Run an assay on files, folders, sample sheets or arrays; return its tables by name.

    The options are those of `mitoflow predict`. Nothing is kept on disk unless `out` is given.
    Inputs that fail are in the table `errors`; if all fail, `MitoflowError` is raised.
    """
    reference = None if model is None else str(model)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(out or scratch)
        find_and_predict(
            assay, _listed(inputs), folder, method, reference, options, scoring or {}, ray_address
        )
        tables = sorted(path for path in earlier_outputs(folder) if path.suffix == ".csv")
        return {path.stem: read_frame(path) for path in tables if path.parent == folder}


def _listed(inputs: Input | Iterable[Input]) -> list[Input]:
    return [inputs] if isinstance(inputs, str | PathLike | np.ndarray) else list(inputs)
