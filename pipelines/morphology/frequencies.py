"""The frequency of a class among held-out cells of `kothapalli`, as called and as corrected."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.classifier import Classifier
from mitoflow.assays.morphology.layouts import groups
from mitoflow.assays.morphology.settings import FOLDS, Outlining, VotingSettings
from mitoflow.assays.morphology.train import estimate
from mitoflow.inference.models import Model
from mitoflow.statistics.mixture import Calibration, memberships
from mitoflow.storage import write_json

FREQUENCIES, DRAWN = (0.05, 0.2, 0.5, 0.8), 20_000


def composed(raw: Path) -> dict[str, Any]:
    """Each cell is called and calibrated by a model of the other four folds."""
    parts = [group.cells.assign(item=group.name) for group in groups(raw, Outlining(), "class")]
    table = pd.concat(parts).sort_index()
    cells = Cells.of(table)
    calls, likelihoods = np.zeros(len(table)), np.zeros((len(table), 2))
    for inside, held in StratifiedGroupKFold(FOLDS).split(table, cells.labels, cells.groups):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            Cells.of(table.iloc[inside]).write(folder / "cells.npz")
            write_json(folder / "outlining.json", {})
            description = estimate(folder, VotingSettings(repeats=1, trees=100), folder)
            classifier = Classifier.load(Model(folder, description, ""))
        values = table.iloc[held][list(classifier.features)].to_numpy(float)
        probabilities = classifier.probabilities(values)
        calls[held] = probabilities.argmax(1)
        likelihoods[held] = Calibration.of(description["calibration"]).likelihoods(probabilities)
    results, random = {"class": str(cells.classes[1])}, np.random.default_rng(0)
    for true in FREQUENCIES:
        weights = (np.array([1 - true, true]) / np.bincount(cells.labels))[cells.labels]
        drawn = random.choice(len(table), DRAWN, p=weights)
        corrected = memberships(likelihoods[drawn])[:, 1].mean()
        results[f"{true:g}"] = {"called": float(calls[drawn].mean()), "corrected": float(corrected)}
    return results
