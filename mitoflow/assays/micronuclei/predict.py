"""Prediction as the platform asks for it: for a registered model, and for the pipeline's batch."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mitoflow.assays.micronuclei.counting.detectors import plan
from mitoflow.assays.micronuclei.counting.folder import count_into
from mitoflow.assays.micronuclei.counting.frames import count_in_memory
from mitoflow.assays.micronuclei.counting.job import CountOptions
from mitoflow.batch.inputs import ChannelOptions
from mitoflow.imaging import Array
from mitoflow.learning.models import Model

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params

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


def predict_batch(model: Model, root: Path, params: "Params", out: Path) -> int:
    batch = params.batch
    options = CountOptions(
        ChannelOptions.of(batch.dna, batch.cytoskeleton),
        params.scoring,
        batch.control,
        root / batch.plate_map if batch.plate_map else None,
    )
    return len(count_into(out, plan([root / batch.input], model, options), model).run["errors"])
