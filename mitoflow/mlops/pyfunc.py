"""The loader that MLflow calls for a registered model, in place of unpickling one."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.contract import declared
from mitoflow.inference.models import open_model
from mitoflow.mlops.references import with_companions
from mitoflow.results.engine import run_in_memory
from mitoflow.results.job import Request

DTYPES = {"long": "int64", "double": "float64", "string": "str"}


class ImageModel:
    def __init__(self, folder: Path) -> None:
        # A version answers alike wherever it is served, so no workspace is asked.
        self.model = with_companions(open_model(folder), "shipped")
        self.assay = declared(self.model.description["assay"])

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """A raw image or movie of any depth, to a row for each object."""
        image, analyser = np.asarray(model_input), self.assay.prediction.Predictor
        # JSON from `mlflow models serve` arrives as an array of objects.
        image = image.astype(float) if image.dtype == object else image
        options = analyser.options_for_array(self.model, image)
        scoring = self.assay.params.criteria()()
        outputs, _ = run_in_memory(Request(analyser, self.model, [image], options, scoring))
        dtypes = {name: DTYPES[kind] for name, kind in analyser.served_columns.items()}
        return outputs.table(analyser.served_table)[list(dtypes)].astype(dtypes)


def _load_pyfunc(path: str) -> ImageModel:
    return ImageModel(Path(path))
