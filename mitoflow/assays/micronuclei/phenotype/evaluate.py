"""The classifier on the test crops."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import CROP_LABELS
from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings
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
    """On a lab's data, only a person's labels count."""
    judged = manifest[(manifest["phenotype"] != "") | ~manifest.get("lab", np.False_)]
    return outcomes_of(_called(model, judged)[["group", "phenotype", "call"]].to_numpy())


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
    """Where no crop is labelled, the plainly resting nuclei of masked fields stand in."""
    classifier, labelled = PhenotypeClassifier.load(model, Hardware()), manifest["phenotype"]
    if len(rows := manifest[labelled.isin(CROP_LABELS)]):
        called = rows.assign(call=Crops.of(rows).calls(classifier))
    else:
        called = pd.DataFrame(_resting(manifest[labelled == ""], classifier))
    if called.empty:
        raise MitoflowError("no test crop has a phenotype")
    pairs = zip(called["phenotype"], called["call"], strict=True)
    return called.assign(
        call=[label if call in CROP_LABELS[label] else call for label, call in pairs]
    )


def _resting(fields: pd.DataFrame, classifier: PhenotypeClassifier) -> Iterator[dict[str, str]]:
    for _, field in fields.groupby("item"):
        crops = Crops.of(field, CropSettings().nuclei_per_field)
        if (plain := crops.kinds == "plain").any():
            row = field[["dataset", "group"]].iloc[0].to_dict() | {"phenotype": "interphase"}
            yield from (row | {"call": call} for call in crops[plain].calls(classifier))
