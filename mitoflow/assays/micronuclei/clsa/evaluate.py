"""The method on the test fields, beside calling all abnormal and beside YOLO alone."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mitoflow.assays.micronuclei import evaluation
from mitoflow.assays.micronuclei.clsa.boxes import truth_from_boxes
from mitoflow.assays.micronuclei.clsa.detector import load
from mitoflow.assays.micronuclei.labels.confusion import Confusion
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.inference.models import Model
from mitoflow.training.comparison import Outcomes

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params

HEADLINE = ("yolo_clsa.balanced_accuracy",)


def outcomes(model: Model, manifest: pd.DataFrame, params: "Params", labeller: Model) -> Outcomes:
    found: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for field in _compared(model, manifest, params, signatures=True):
        found[field.group] += evaluation.as_outcomes(field.abnormal, "abnormal", "normal")
    return found


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    both, alone = (_compared(model, manifest, params, signatures) for signatures in (True, False))
    evaluation.write_counts(both, out)
    metrics = {}
    for dataset, fields in evaluation.by_dataset(both).items():
        total = sum((field.abnormal for field in fields), Confusion())
        yolo = sum((field.abnormal for field in evaluation.by_dataset(alone)[dataset]), Confusion())
        everything = Confusion(total.tp + total.fn, 0, total.fp + total.tn, 0)
        metrics[dataset] = {
            "all_abnormal": everything.scores(),
            "yolo": yolo.scores(),
            "yolo_clsa": total.scores(),
        }
    return metrics


def _compared(
    model: Model, manifest: pd.DataFrame, params: "Params", signatures: bool
) -> list[evaluation.Comparison]:
    return evaluation.compare(
        manifest[manifest["micronuclei_labelled"]],
        lambda row: truth_from_boxes(read_truth(row)),
        lambda hardware: replace(load(model, hardware), signatures=signatures),
        params.scoring,
    )
