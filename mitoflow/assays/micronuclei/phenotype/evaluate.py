"""The classifier on the test crops."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.phenotypes import PHENOTYPES, PhenotypeClassifier
from mitoflow.tables import write_table
from mitoflow.training.comparison import Outcomes, outcomes_of

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params

HEADLINE = ("mean_recall",)


def outcomes(model: Model, manifest: pd.DataFrame, params: "Params", labeller: Model) -> Outcomes:
    return outcomes_of(_called(model, manifest)[["group", "phenotype", "call"]].to_numpy())


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    metrics, counts = {}, []
    for dataset, crops in _called(model, manifest).groupby("dataset"):
        recalls = (crops["call"] == crops["phenotype"]).groupby(crops["phenotype"]).mean()
        metrics[dataset] = {"recall": recalls.to_dict(), "mean_recall": recalls.mean()}
        counts += [
            {"item": f"{dataset} {name}"}
            | {
                "labelled": np.sum(crops["phenotype"] == name),
                "counted": np.sum(crops["call"] == name),
            }
            for name in PHENOTYPES
        ]
    write_table(out / "counts.csv", ["item", "labelled", "counted"], counts)
    return metrics


def _called(model: Model, manifest: pd.DataFrame) -> pd.DataFrame:
    crops = manifest[manifest["phenotype"].isin(PHENOTYPES)]
    if crops.empty:
        raise MitoflowError("no test crop has a phenotype")
    return crops.assign(call=Crops.of(crops).calls(PhenotypeClassifier.load(model, Hardware())))
