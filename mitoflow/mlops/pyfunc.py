"""The loader that MLflow calls for a registered model, in place of unpickling one."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.contract import Method, Predictor, assay_module
from mitoflow.inference.models import open_model


class ImageModel:
    def __init__(self, folder: Path) -> None:
        self.model = open_model(folder)
        method = Method.named(self.model.description["assay"], self.model.method)
        self.predictor: Predictor = assay_module(method.assay, "predict")

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """A raw (Y, X) image of any depth, to a row for each object."""
        image = np.asarray(model_input)
        # JSON from `mlflow models serve` arrives as an array of objects.
        return self.predictor.predict_array(
            self.model, image.astype(float) if image.dtype == object else image
        )


def _load_pyfunc(path: str) -> ImageModel:
    return ImageModel(Path(path))
