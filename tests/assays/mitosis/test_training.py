from pathlib import Path

import numpy as np
import pytest
import torch

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.graph import chromatin
from mitoflow.assays.mitosis.graph.train import GraphTask
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.settings import GraphSettings
from mitoflow.assays.mitosis.simulation import ANAPHASE, culture
from mitoflow.assays.mitosis.stages import THREE
from mitoflow.assays.mitosis.wide_crops import as_bytes
from mitoflow.mlops.pyfunc import ImageModel
from mitoflow.training.loop import fit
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


@pytest.mark.parametrize("classes", [7, 4])
def test_fine_tuning_learns_a_labs_labels_and_keeps_the_rest(classes):
    """This lab calls the plate of metaphase dead, and has labelled nothing else."""
    random, shipped = np.random.default_rng(0), Method.named("mitosis").shipped_model()
    crops = as_bytes(np.array([chromatin.metaphase(random) for _ in range(20)]))
    examples = Examples(
        crops, crops > 150, np.full(20, classes - 1), np.ones(20, int), classes, False, True
    )
    settings = GraphSettings(
        steps=40, batch=16, reports=1, start_from="shipped", fine_tuning_rate=0.3
    )
    task = GraphTask(examples, examples, settings, 18, shipped)
    others = as_bytes(np.array([chromatin.nucleus(random, 0.9, 1.1) for _ in range(20)]))

    def seen(network, crops):
        with torch.no_grad():
            return task.classifier(network.eval()).of_frames(crops).mean(0)

    before = seen(task.network(), crops)
    assert before.argmax() == {7: 3, 4: 1}[classes]
    *_, last = fit(task, settings)
    assert seen(last.network, crops)[-1] > before[-1] + 0.1
    assert seen(last.network, others)[0] > 0.8


def test_a_recurrent_network_of_three_classes(workspace, drawn):
    model, scores = trained(workspace, "mitosis", "time_encoded", steps=150, reports=1, width=6)
    assert scores["simulated"]["sequences"]["decoded"]["accuracy"] > 0.8
    assert set(ImageModel(model.folder).predict(drawn.frames)["stage"]) == set(THREE)
    stack = sequences(workspace.dataset("mitosis", "simulated"))[0].load().frames
    assert len(ImageModel(model.folder).predict(stack)) == len(stack)
