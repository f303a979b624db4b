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
from mitoflow.statistics.mixture import Calibration
from mitoflow.storage import read_json

USUAL = (5, 50, 95)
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


def _calibration(cells: Cells, kind: str, settings: ModelSettings) -> Calibration:
    """From each cell's probabilities in the fold that held it out, under the default protocol."""
    honest = settings.model_copy(update={"protocol": "default"})
    folds = five_folds(cells, cells.values, np.arange(len(cells.labels)), honest, settings.seed)
    probabilities = np.concatenate([fold.evidence(kind, _setting(settings)) for fold in folds])
    answers = np.concatenate([fold.answers for fold in folds])
    return Calibration.fitted(probabilities, answers, np.bincount(answers) / len(answers))


def _ranges(cells: Cells, columns: list[int]) -> dict[str, dict[str, list[float]]]:
    """For each feature and class, the `USUAL` centiles of the training cells that have it."""
    return {
        str(cells.names[column]): {
            str(name): np.nanpercentile(values, USUAL).tolist()
            for label, name in enumerate(cells.classes)
            if np.isfinite(values := cells.values[cells.labels == label, column]).any()
        }
        for column in columns
    }


def estimate(patches: Path, settings: ModelSettings, folder: Path) -> dict[str, Any]:
    cells = Cells.read(patches / "cells.npz").under(settings.protocol)
    with unchecked():
        weights = _weights(cells, settings)
        used = (weights != 0) | (settings.features == "all")
        scaling, kind = Scaling.of(cells.values[:, used]), settings.KIND
        kind = "calibrated_svm" if kind == "svm" else kind
        model = build(
            kind,
            _setting(settings),
            cells.labels,
            settings.trees,
            settings.seed,
        )
        save_estimator(model.fit(scaling(cells.values[:, used]), cells.labels), folder)
        calibration = _calibration(cells, kind, settings)
    return {
        "classes": cells.classes.tolist(),
        "features": cells.names[used].tolist(),
        "scaling": {name: values.tolist() for name, values in vars(scaling).items()},
        "weights": cells.active(weights),
        "ranges": _ranges(
            cells, [n for n in np.argsort(-np.abs(weights), kind="stable") if used[n]]
        ),
        "calibration": calibration.stored(),
        "outlining": read_json(patches / "outlining.json"),
        "validation": score(patches, settings),
    }
