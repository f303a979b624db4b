"""The shipped model on real movies that it never saw."""

from pathlib import Path

import numpy as np
import pytest

from mitoflow.assays.contract import Method
from mitoflow.storage import read_json
from pipelines import hacat
from pipelines.mitosis import movies


def test_the_recorded_scores_are_the_shipped_models():
    results = read_json(Path(movies.__file__).with_name("results.json"))
    model = Method.named("mitosis").shipped_model()
    assert results["graph"]["model"] == model.hash
    assert model.description["data"]["datasets"] == ["mitocheck-stages", "resting"]


@pytest.mark.parametrize("zoom", [1, 0.5])
def test_the_divisions_of_hacat(public, zoom):
    frames = movies.zoomed(hacat.frames(public("hacat"), "G"), zoom)
    tables = movies.predicted(frames, None, hacat.INTERVAL)
    scores = [movies.against_labels(tables, zoom)]
    if zoom == 1:
        scores.append(movies.as_crops(frames, tables, None))
    for score in scores:
        assert score["found"] == 9 and score["false"] <= 1 and score["interphase"] >= 0.9


def test_the_three_divisions_of_the_mitocheck_movie(public):
    """They were read from its frames by a model, not by a person."""
    found = movies.predicted(public("mitocheck-movie"), None, 30)["mitoses"]
    found = found[found["x"] > 10]  # a fourth is half outside the field
    assert found["fate"].tolist() == ["divided"] * 3
    assert np.abs(found["end"].sort_values() - [4, 8, 8]).max() <= 1
