"""The functions that Python users call."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.counting.detectors import plan
from mitoflow.assays.micronuclei.counting.folder import count_into
from mitoflow.assays.micronuclei.counting.frames import Counts, count_in_memory, counts_in_folder
from mitoflow.assays.micronuclei.counting.job import CountOptions
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.batch.inputs import ChannelOptions, Input
from mitoflow.imaging.formats import Planes
from mitoflow.learning.runtime import Device
from mitoflow.mlops.references import find_model
from mitoflow.mlops.workspace import Workspace

PathName = str | PathLike[str]


def scoring_in_force(changes: Mapping[str, Any], where: str) -> CountSettings:
    """The workspace's criteria if there is one, else the defaults, with `changes` on top."""
    workspace = Workspace.find()
    params = workspace.sections.get("micronuclei") if workspace else None
    return CountSettings.parse(
        (params.scoring.model_dump() if params else {}) | dict(changes), where
    )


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
    scoring: Mapping[str, Any] | None = None,
) -> Counts:
    """Count nuclei and micronuclei in files, folders, sample sheets or (Y, X) arrays.

    The options are those of `mitoflow count`. Nothing is written unless `out` is given. Inputs
    that fail are listed in the result's `errors`; if all fail, `MitoflowError` is raised.
    """
    given = [inputs] if isinstance(inputs, str | PathLike | np.ndarray) else list(inputs)
    found = find_model("micronuclei", method, None if model is None else str(model))
    options = CountOptions(
        ChannelOptions.of(dna, cytoskeleton, planes),
        scoring_in_force(scoring or {}, "scoring: "),
        control,
        Path(plate_map) if plate_map else None,
        Path(masks) if masks else None,
        diameter,
        device,
        workers,
    )
    job = plan(given, found, options)
    if out is None:
        return count_in_memory(job, found.origin)
    return counts_in_folder(Path(out), count_into(Path(out), job, found))
