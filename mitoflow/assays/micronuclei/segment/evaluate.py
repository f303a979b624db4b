"""The segmenter on the test fields."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mitoflow.assays.micronuclei import evaluation
from mitoflow.assays.micronuclei.labels.confusion import Confusion
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import Model
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.training.comparison import Outcomes

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params

HEADLINE = ("nuclei.f1",)


def outcomes(model: Model, manifest: pd.DataFrame, params: "Params", labeller: Model) -> Outcomes:
    found: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for field in _compared(model, manifest, params):
        found[field.group] += field.nuclei.outcomes("nuclei")
        if field.micronuclei_labelled:
            found[field.group] += field.micronuclei.outcomes("micronuclei")
            found[field.group] += evaluation.as_outcomes(field.micronucleated, "micronucleated")
    return found


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    compared = _compared(model, manifest, params)
    evaluation.write_counts(compared, out)
    metrics = {}
    for dataset, fields in evaluation.by_dataset(compared).items():
        scores = {"nuclei": sum((field.nuclei for field in fields), Tally()).scores()}
        if whole := [field for field in fields if field.micronuclei_labelled]:
            scores["micronuclei"] = sum((field.micronuclei for field in whole), Tally()).scores()
            scores["micronucleated"] = sum(
                (field.micronucleated for field in whole), Confusion()
            ).scores()
            scores["micronucleated"] |= evaluation.shares(whole)
        metrics[dataset] = scores
    return metrics


def _compared(
    model: Model, manifest: pd.DataFrame, params: "Params"
) -> list[evaluation.Comparison]:
    return evaluation.compare(
        manifest[manifest["nuclei_file"] != ""],
        read_truth,
        lambda hardware: Segmenter.load(model, hardware),
        params.scoring,
    )
