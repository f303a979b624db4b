from pathlib import Path

import pytest

from mitoflow.assays.contract import Method
from mitoflow.inference.models import open_model
from mitoflow.storage import read_json

RESULTS = Path(__file__).parents[3] / "pipelines/micronuclei/results.json"


@pytest.mark.parametrize("name", ["segment", "clsa"])
def test_the_weights_that_ship_are_small_and_are_those_that_the_study_scored(name):
    folder = Method.named("micronuclei", name).shipped
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 3_000_000
    assert open_model(folder).hash == read_json(RESULTS)[name]["model"]
