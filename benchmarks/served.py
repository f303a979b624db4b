"""Loading each assay's MLflow model and calling it once, at two sizes."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import tifffile

from benchmarks.interfaces import INPUTS
from benchmarks.timing import in_python, row
from mitoflow.mlops.workspace import Workspace

if TYPE_CHECKING:
    from benchmarks.run import Bench

LOAD = "import mlflow, numpy; array = numpy.load(sys.argv[1]);"
SERVE = (
    LOAD
    + "mlflow.set_tracking_uri(sys.argv[2]); mlflow.pyfunc.load_model(sys.argv[3]).predict(array)"
)


def array_of(assay: str, sources: Sequence[Path], large: bool) -> np.ndarray:
    """An MLflow model takes one array: a longer movie, or a field ten times the area."""
    if assay == "cell_cycle":
        pixels = tifffile.imread(sources[0]).max(0)
    elif INPUTS[assay][1] == "frames":
        frames = [
            cv2.imread(str(path), cv2.IMREAD_ANYDEPTH) for path in sources[: 100 if large else 10]
        ]
        return np.stack([frames[n % len(frames)] for n in range(100 if large else 10)])
    else:
        pixels = cv2.imread(str(sources[0]), cv2.IMREAD_ANYDEPTH)
    return np.tile(pixels, (2, 5)) if large else pixels


def run(bench: "Bench") -> None:
    work, workspace = bench.work, Workspace(bench.lab)
    for assay, (make, *_) in INPUTS.items():
        sources = make(work)
        for large in (False, True):
            np.save(path := work / "array.npy", array := array_of(assay, sources, large))
            ours = in_python(SERVE, path, workspace.tracking_uri, f"models:/{assay}@candidate")
            name = f"`{assay}`, an array of {'×'.join(map(str, array.shape))}"
            row(name, ours, "importing MLflow", in_python(LOAD, path))
