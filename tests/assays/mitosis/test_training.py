from pathlib import Path

import numpy as np
import pytest

import mitoflow
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.simulation import ANAPHASE, culture
from mitoflow.assays.mitosis.stages import THREE
from mitoflow.mlops.pyfunc import ImageModel
from tests.stages import trained, workspace_with


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    three = {"prepare": {"classes": 3, "recovery": 4}, "tune": {}, "train": {}}
    folder = tmp_path_factory.mktemp("mitosis")
    return workspace_with(folder, "mitosis", simulation={"movies": 4}, time_encoded=three)


@pytest.fixture(scope="module")
def drawn():
    return culture(np.random.default_rng(77))


def test_the_default_learns_from_sequences_and_decoding_lowers_its_errors(workspace, drawn):
    model, scores = trained(workspace, "mitosis", steps=300, reports=1, width=8)
    scores = scores["simulated"]["sequences"]
    assert scores["decoded"]["macro_f"] > 0.7
    assert scores["decoded"]["errors"] < scores["undecoded"]["errors"]
    found = mitoflow.predict("mitosis", drawn.frames, "out", model=model.folder)["mitoses"]
    assert (found["fate"] == "divided").sum() == sum(ANAPHASE in c.stages for c in drawn.cells)
    assert "trained on simulated data" in Path("out/report.html").read_text()


def test_a_recurrent_network_of_three_classes(workspace, drawn):
    model, scores = trained(workspace, "mitosis", "time_encoded", steps=150, reports=1, width=6)
    assert scores["simulated"]["sequences"]["decoded"]["accuracy"] > 0.8
    assert set(ImageModel(model.folder).predict(drawn.frames)["stage"]) == set(THREE)
    stack = sequences(workspace.dataset("mitosis", "simulated"))[0].load().frames
    assert len(ImageModel(model.folder).predict(stack)) == len(stack)
