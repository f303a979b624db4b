"""A trained model, run on tables of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mitoflow.assays.morphology.models import Scaling
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inference.estimators import load_estimator
from mitoflow.inference.models import Model

FEWEST_TO_JUDGE = 5


@dataclass(frozen=True)
class Classifier:
    estimator: Any
    scaling: Scaling
    features: Sequence[str]
    classes: Sequence[str]

    @classmethod
    def load(cls, model: Model) -> "Classifier":
        description = model.description
        scaling = Scaling(
            **{name: np.array(values) for name, values in description["scaling"].items()}
        )
        return cls(
            load_estimator(model.folder), scaling, description["features"], description["classes"]
        )

    def probabilities(self, values: Array) -> Array:
        if not len(values):
            return np.zeros((0, len(self.classes)))
        return self.estimator.predict_proba(self.scaling(values))

    def check_units(self, values: Array, farthest: float, source: str) -> None:
        """Another magnification or bit depth would give confident nonsense."""
        if len(values) < FEWEST_TO_JUDGE:
            return
        if (empty := np.isnan(values).all(0)).any():
            raise MitoflowError(f"{source}: `{self.features[int(empty.argmax())]}` has no value")
        away = np.abs(np.median(self.scaling(values), 0))
        if away.max() > farthest:
            worst = int(away.argmax())
            raise MitoflowError(
                f"{source}: `{self.features[worst]}` is about "
                f"{np.nanmedian(values[:, worst]):.3g}, and was {self.scaling.median[worst]:.3g} "
                "in training; are the optics and the units the same?"
            )
