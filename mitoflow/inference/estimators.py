"""scikit-learn models on disk, through skops, which rebuilds only the types that it is told to."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.startup import importing

ESTIMATOR = "estimator.skops"
# Beyond the estimators, which skops trusts by itself: plain containers inside them.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",  # only with `_is_sound`
    "sklearn.utils._bunch.Bunch",
]


def _skops() -> Any:
    """Its import visits all of scikit-learn, whose adapter for torch would cost 600 MB."""
    with importing(without="sklearn.externals.array_api_compat.torch"):
        import skops.io
    return skops.io


def save_estimator(estimator: Any, folder: Path) -> None:
    _skops().dump(estimator, folder / ESTIMATOR)


def load_estimator(folder: Path) -> Any:
    try:
        estimator = _skops().load(folder / ESTIMATOR, TRUSTED)
    except _skops().exceptions.UntrustedTypesFoundException as error:
        raise MitoflowError(f"{folder / ESTIMATOR} is not safe to load: {error}") from None
    if not all(map(_is_sound, _trees(estimator))):
        raise MitoflowError(
            f"{folder / ESTIMATOR} is not safe to load: a tree points outside itself"
        )
    return estimator


def _trees(holder: Any) -> Iterator[Any]:
    if hasattr(holder, "tree_"):
        yield holder
    elif isinstance(holder, list | tuple | dict) or hasattr(holder, "get_params"):
        parts = holder if isinstance(holder, list | tuple | dict) else vars(holder)
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from _trees(part)


def _is_sound(model: Any) -> bool:
    """scikit-learn follows a tree's indices without checking them."""
    tree = model.tree_
    if not 0 < tree.node_count <= tree.capacity:
        return False
    left, right, splits = tree.children_left, tree.children_right, tree.children_left != -1
    places = np.arange(tree.node_count)
    inside = (np.minimum(left, right) > places) & (np.maximum(left, right) < tree.node_count)
    return bool(
        (inside & (tree.feature >= 0) & (tree.feature < model.n_features_in_))[splits].all()
    )
