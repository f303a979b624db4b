"""Fitting the baseline."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mitoflow.assays.divisions.examples import read_examples
from mitoflow.assays.divisions.published.patches import balanced_set
from mitoflow.assays.divisions.scores import described
from mitoflow.assays.divisions.settings import SvmSettings
from mitoflow.assays.divisions.svm.detector import as_input, judge
from mitoflow.assays.divisions.svm.features import features
from mitoflow.inference.estimators import save_estimator
from mitoflow.inference.runtime import in_batches


def _fitted(patches: Path, settings: SvmSettings) -> tuple[Any, dict[str, Any]]:
    training, values = read_examples(patches, "train"), settings.model_dump()
    items = balanced_set(training, settings.rotation, settings.seed)
    views = np.stack([as_input(training.patches[index], values, turn) for index, turn, _ in items])
    machine = make_pipeline(StandardScaler(), PCA(settings.components, svd_solver="full"), SVC())
    machine.fit(in_batches(features, views), [divides for *_, divides in items])
    validation = read_examples(patches, "validation")
    return machine, described(partial(judge, machine, values), validation)


def score(patches: Path, settings: SvmSettings) -> dict[str, float]:
    return _fitted(patches, settings)[1]["validation"]


def estimate(patches: Path, settings: SvmSettings, folder: Path) -> dict[str, Any]:
    machine, described = _fitted(patches, settings)
    save_estimator(machine, folder)
    return described
