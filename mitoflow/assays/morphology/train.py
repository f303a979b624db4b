"""Scoring one setting over many folds, and the final fit."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.folds import Fold, as_the_paper, five_folds, mean_auc
from mitoflow.assays.morphology.models import Scaling, Setting, build, l1_weights, unchecked
from mitoflow.assays.morphology.settings import GRIDS, ModelSettings
from mitoflow.imaging import Array
from mitoflow.inference.estimators import save_estimator
from mitoflow.storage import read_json

SHAPE_THE_FOLDS = {"protocol", "features", "selection_c", "repeats", "trees", "seed"}


def _setting(settings: ModelSettings) -> Setting:
    return {name: getattr(settings, name) for name in GRIDS[settings.KIND]}


def _weights(cells: Cells, settings: ModelSettings) -> Array:
    if settings.protocol == "paper":
        return as_the_paper(cells, settings)[0]
    return l1_weights(Scaling.of(cells.values)(cells.values), cells.labels, settings.selection_c)


@lru_cache(1)
def _folds(content: bytes, settings: ModelSettings) -> list[Fold]:
    """Kept between the trials of one worker, so that they share the members of a vote."""
    cells = Cells.read(io.BytesIO(content)).under(settings.protocol)
    values, everyone = cells.values, np.arange(len(cells.labels))
    if settings.protocol == "paper":
        values = Scaling.of(values)(values)[
            :, (_weights(cells, settings) != 0) | (settings.features == "all")
        ]
    seeds = range(settings.seed, settings.seed + settings.repeats)
    return [fold for seed in seeds for fold in five_folds(cells, values, everyone, settings, seed)]


def score(patches: Path, settings: ModelSettings) -> dict[str, float]:
    path, kind, setting = patches / "cells.npz", settings.KIND, _setting(settings)
    with unchecked():
        folds = _folds(
            path.read_bytes(), ModelSettings(**settings.model_dump(include=SHAPE_THE_FOLDS))
        )
        areas = np.array([mean_auc(fold.answers, fold.evidence(kind, setting)) for fold in folds])
        accuracy = float(np.mean([fold.accuracy(kind, setting) for fold in folds]))
    return {"score": accuracy} | (
        {"auc": float(np.nanmean(areas))} if np.isfinite(areas).any() else {}
    )


def estimate(patches: Path, settings: ModelSettings, folder: Path) -> dict[str, Any]:
    cells = Cells.read(patches / "cells.npz").under(settings.protocol)
    with unchecked():
        weights = _weights(cells, settings)
        used = (weights != 0) | (settings.features == "all")
        scaling, kind = Scaling.of(cells.values[:, used]), settings.KIND
        model = build(
            "calibrated_svm" if kind == "svm" else kind,
            _setting(settings),
            cells.labels,
            settings.trees,
            settings.seed,
        )
        save_estimator(model.fit(scaling(cells.values[:, used]), cells.labels), folder)
    return {
        "classes": cells.classes.tolist(),
        "features": cells.names[used].tolist(),
        "scaling": {name: values.tolist() for name, values in vars(scaling).items()},
        "weights": cells.active(weights),
        "outlining": read_json(patches / "outlining.json"),
        "validation": score(patches, settings),
    }
