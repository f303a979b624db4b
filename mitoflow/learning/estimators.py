"""scikit-learn models on disk, through skops, which rebuilds only the types that it is told to."""

from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError

ESTIMATOR = "estimator.skops"
# Beyond the estimators, which skops trusts by itself: plain containers inside them.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.utils._bunch.Bunch",
]


def save_estimator(estimator: Any, folder: Path) -> None:
    import skops.io

    skops.io.dump(estimator, folder / ESTIMATOR)


def load_estimator(folder: Path) -> Any:
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        return skops.io.load(folder / ESTIMATOR, TRUSTED)
    except UntrustedTypesFoundException as error:
        raise MitoflowError(f"{folder / ESTIMATOR} is not safe to load: {error}") from None
