"""The method on the test fields, beside calling all abnormal and beside YOLO alone."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mitoflow.assays.micronuclei import evaluation
from mitoflow.assays.micronuclei.clsa.boxes import truth_from_boxes
from mitoflow.assays.micronuclei.clsa.detector import load
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.micronuclei.labels.verdicts import Verdicts
from mitoflow.learning.models import Model

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    def compare(signatures: bool) -> list[evaluation.Comparison]:
        return evaluation.compare(
            manifest[manifest["micronuclei_labelled"]],
            lambda row: truth_from_boxes(read_truth(row, row["root"])),
            lambda hardware: replace(load(model, hardware), signatures=signatures),
            params.scoring,
        )

    both, alone = compare(signatures=True), compare(signatures=False)
    evaluation.write_counts(both, out)
    metrics = {}
    for dataset, own in evaluation.by_dataset(both).items():
        total = sum((one.abnormal for one in own), Verdicts())
        yolo = sum((one.abnormal for one in evaluation.by_dataset(alone)[dataset]), Verdicts())
        everything = Verdicts(total.hits + total.misses, 0, total.false_alarms + total.clear, 0)
        metrics[dataset] = {
            "all_abnormal": everything.scores(),
            "yolo": yolo.scores(),
            "yolo_clsa": total.scores(),
        }
    return metrics
