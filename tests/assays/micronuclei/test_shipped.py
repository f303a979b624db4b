from pathlib import Path

import pandas as pd
import pytest

from mitoflow.assays.contract import Method
from mitoflow.assays.micronuclei import dataset
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.datasets.manifest import assemble
from mitoflow.inference.models import open_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json

RESULTS = Path(__file__).parents[3] / "pipelines/micronuclei/results.json"


@pytest.mark.parametrize("name", ["segment", "clsa", "phenotype"])
def test_the_weights_that_ship_are_small_and_are_those_that_the_study_scored(name):
    folder = Method.named("micronuclei", name).shipped
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 3_000_000
    assert open_model(folder).hash == read_json(RESULTS)[name]["model"]


@pytest.mark.parametrize(
    ("name", "source", "scores"),
    [
        ("segment", "mnfinder", ["nuclei.f1", "micronuclei.f1", "micronucleated.recall"]),
        ("segment", "bbbc039", ["nuclei.f1"]),
        ("segment", "dsb2018", ["nuclei.f1"]),
        ("phenotype", "mitocheck", ["mean_recall"]),
    ],
)
def test_the_headline_scores_are_those_recorded(public, tmp_path, name, source, scores):
    folder = public("bbbc039" if source == "mnfinder" else source)
    if source == "mnfinder":
        fetch(CATALOGUE[source], folder := tmp_path / source)
    params, method = Workspace(RESULTS.parent).params("micronuclei"), Method("micronuclei", name)
    data = params.data
    rows = [row | {"dataset": source} for row in dataset.scan(folder, data)]
    items = assemble(rows, data.exclude, [], data.validation_share, data.test_share)
    tested = items[items["split"] == "test"].assign(root=folder.parent)
    measured = method.stages.evaluator.evaluate(method.shipped_model(), tested, params, tmp_path)
    measured, recorded = (
        pd.json_normalize(table[source]).loc[0, scores].tolist()
        for table in (measured, read_json(RESULTS)[name])
    )
    assert measured == pytest.approx(recorded, abs=0.01)  # processors round differently
