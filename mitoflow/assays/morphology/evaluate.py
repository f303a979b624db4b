"""A model on the test cells."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.classifier import Classifier
from mitoflow.assays.morphology.dataset import labelled_cells
from mitoflow.assays.morphology.delong import delong
from mitoflow.assays.morphology.figures import draw_weights
from mitoflow.assays.morphology.folds import mean_auc
from mitoflow.assays.morphology.layouts import CLASS
from mitoflow.assays.morphology.params import Params
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.reports import agreement
from mitoflow.training.comparison import Outcomes, outcomes_of
from mitoflow.training.scores import class_scores

HEADLINE = ("balanced_accuracy",)


def outcomes(model: Model, manifest: pd.DataFrame, params: Params, labeller: Model) -> Outcomes:
    classifier, cells = Classifier.load(model), labelled_cells(manifest)
    if missing := set(classifier.features) - set(cells):
        raise MitoflowError(f"{model.origin} needs `{missing.pop()}`, which the test cells lack")
    probabilities = classifier.probabilities(cells[list(classifier.features)].to_numpy(float))
    called = np.array(classifier.classes)[probabilities.argmax(1)]
    return outcomes_of(zip(cells["item"], cells[CLASS], called, strict=True))


def evaluate(model: Model, manifest: pd.DataFrame, params: Params, out: Path) -> dict[str, Any]:
    classifier = Classifier.load(model)
    metrics = dict[str, Any]()
    counts = dict[str, tuple[int, int]]()
    classes = list(classifier.classes)
    with_class = manifest.filter(regex="^count_").astype(float).sum(axis=1) > 0
    for dataset, items in manifest[with_class].groupby("dataset"):
        cells = labelled_cells(items)
        if unknown := set(cells[CLASS]) - set(classes) or set(classifier.features) - set(cells):
            raise MitoflowError(
                f"{dataset}: `{unknown.pop()}` is not in both the training and the test cells"
            )
        labels = cells[CLASS].map(classes.index).to_numpy()
        probabilities = classifier.probabilities(cells[list(classifier.features)].to_numpy(float))
        present = np.unique(labels).tolist() if len(set(labels)) > 1 else []
        present = present[-1:] if len(classes) == 2 else present  # two classes share one curve
        curves = {classes[n]: (labels == n, probabilities[:, n]) for n in present}
        tests = {name: p for name, curve in curves.items() if np.isfinite(p := delong(*curve))}
        metrics[dataset] = class_scores(labels, called := probabilities.argmax(1), classes)
        metrics[dataset] |= (
            {"auc": mean_auc(labels, probabilities), "delong_p": tests} if curves else {}
        )
        matrix = out / f"{dataset}_confusion.png"
        counts |= agreement.confusion_matrix(matrix, labels, called, classes, dataset)
        agreement.roc_curves(out / f"{dataset}_roc.png", curves, dataset)
    agreement.write_counts(out, counts)
    draw_weights(
        out / "weights.png",
        model.description["weights"],
        ", ".join(model.description["data"]["datasets"]),
    )
    return metrics
