"""The segmenter on the test fields."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mitoflow.assays.micronuclei import evaluation
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.micronuclei.labels.verdicts import Verdicts
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import Model
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.training.comparison import Outcomes

if TYPE_CHECKING:
    from mitoflow.assays.micronuclei.params import Params

HEADLINE = ("nuclei.f1",)


def outcomes(model: Model, manifest: pd.DataFrame, params: "Params", labeller: Model) -> Outcomes:
    found: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for one in _compared(model, manifest, params):
        found[one.group] += one.nuclei.outcomes("nuclei")
        if one.micronuclei_labelled:
            found[one.group] += one.micronuclei.outcomes("micronuclei")
            found[one.group] += evaluation.as_outcomes(one.micronucleated, "micronucleated")
    return found


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    compared = _compared(model, manifest, params)
    evaluation.write_counts(compared, out)
    metrics = {}
    for dataset, own in evaluation.by_dataset(compared).items():
        scores = {"nuclei": sum((one.nuclei for one in own), Tally()).scores()}
        if whole := [one for one in own if one.micronuclei_labelled]:
            scores["micronuclei"] = sum((one.micronuclei for one in whole), Tally()).scores()
            scores["micronucleated"] = sum(
                (one.micronucleated for one in whole), Verdicts()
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
