"""CLSA as its paper ran it: first boxes on every nucleus that looks round, then feedback."""

import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mitoflow.assays.micronuclei.clsa import train
from mitoflow.assays.micronuclei.clsa.detector import ClsaDetector, load
from mitoflow.assays.micronuclei.clsa.evaluate import evaluate
from mitoflow.assays.micronuclei.clsa.prepare import prepare
from mitoflow.assays.micronuclei.clsa.settings import BoxRule, ClsaSettings
from mitoflow.assays.micronuclei.labels.confusion import Confusion
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.micronuclei.params import Params
from mitoflow.imaging import Array
from mitoflow.imaging.levels import level
from mitoflow.inference.models import Model, open_model, seal
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.training.loop import fit

ROUNDS = (0, 1, 2)
STEPS = 2000
DATASETS = ["mnfinder", "bbbc039"]


def best_analysis(patches: Path) -> dict[str, float]:
    """On validation fields with a box on every nucleus, since that is what CLSA now meets."""
    grid = [{"k": k, "mu": mu} for k, mu in product((15, 20), (4, 5, 6, 8))]
    return max(grid, key=lambda values: train.score(patches, ClsaSettings(**values))["alone"])


def trained(patches: Path, analysis: dict[str, float], rounds: int, folder: Path) -> Model:
    """No micronuclei are drawn in: that would teach what the first boxes leave out."""
    settings = ClsaSettings(**analysis, steps=STEPS, reports=1, feedback_rounds=rounds, paste=0)
    task = train.task(patches, settings, None)
    *_, last = fit(task, settings)
    folder.mkdir()
    with torch.no_grad():
        exported = task.export(last.network, folder)
    about = {"assay": "micronuclei", "method": "clsa", "data": {"datasets": DATASETS}}
    seal(folder, about | exported)
    return open_model(folder)


def is_rejected(detector: ClsaDetector, crop: Array) -> bool:
    """Whether the nucleus at a crop's centre is anything but recognised as normal."""
    diameter = len(crop) / CROP_DIAMETERS
    found = detector.detect(level(crop, diameter), diameter)
    reach, middle = round(diameter / 4), len(crop) // 2
    central = found.nuclei[middle - reach : middle + reach, middle - reach : middle + reach]
    ids = central[central > 0]
    return not (ids.size and found.verdicts["recognised"][np.bincount(ids).argmax()])


def polylobed_against_interphase(detector: ClsaDetector, crops: pd.DataFrame) -> dict[str, float]:
    rejected = [is_rejected(detector, read_truth(row).image) for row in crops.to_dict("records")]
    cases = 2 * (crops["phenotype"] == "interphase") + ~np.array(rejected)
    return Confusion(*np.bincount(cases, minlength=4).tolist()).scores()


def scores(model: Model, tested: pd.DataFrame, params: Params) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        fields = evaluate(model, tested[tested["dataset"] == "mnfinder"], params, Path(out))
    crops = tested[
        (tested["dataset"] == "mitocheck") & tested["phenotype"].isin(["interphase", "polylobed"])
    ]
    detector = load(model, Hardware())
    return {
        "boxes_removed": model.description["boxes_removed_by_feedback"],
        "mnfinder": fields["mnfinder"],
        "mitocheck": {
            "yolo": polylobed_against_interphase(replace(detector, signatures=False), crops),
            "yolo_clsa": polylobed_against_interphase(detector, crops),
        },
    }


def paper_setting(
    development: pd.DataFrame, tested: pd.DataFrame, params: Params
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (patches := Path(folder, "patches")).mkdir()
        fields = development[development["dataset"].isin(DATASETS)]
        prepare(fields, BoxRule(at_a_glance=True), patches)
        analysis = best_analysis(patches)
        models = (trained(patches, analysis, n, Path(folder, str(n))) for n in ROUNDS)
        return {"analysis": analysis, "rounds": [scores(model, tested, params) for model in models]}
