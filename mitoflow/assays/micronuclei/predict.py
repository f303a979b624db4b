"""Prediction as the platform asks for it: for a registered model, and for the pipeline's batch."""

import pandas as pd

from mitoflow.assays.micronuclei.counting.detectors import plan
from mitoflow.assays.micronuclei.counting.folder import count_into
from mitoflow.assays.micronuclei.counting.frames import count_in_memory
from mitoflow.assays.micronuclei.counting.job import CountOptions
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inputs.discovery import ChannelOptions
from mitoflow.results.prediction import Outcome, Request

OPTIONS = {"dna", "cytoskeleton", "masks", "diameter"}
COLUMNS = {
    "nucleus": "long",
    "x": "double",
    "y": "double",
    "area": "long",
    "class": "string",
    "micronuclei": "double",
}


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    nuclei = count_in_memory(plan([image], model, CountOptions()), model.origin).nuclei
    return nuclei[list(COLUMNS)].astype({"micronuclei": float})


def predict(request: Request, model: Model) -> Outcome:
    given = request.options
    assert isinstance(request.scoring, CountSettings)
    options = CountOptions(
        ChannelOptions.of(given.dna, given.cytoskeleton, given.planes),
        request.scoring,
        given.control,
        given.plate_map,
        given.masks,
        given.diameter,
        given.device,
        given.workers,
        request.cluster,
    )
    counted = count_into(request.out, plan(request.inputs, model, options), model, request.progress)
    return Outcome(counted.summary, counted.run["errors"])
