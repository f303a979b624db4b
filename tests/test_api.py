"""What the Python API takes, and what it leaves alone."""

import inspect
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.inputs.options import PredictOptions
from mitoflow.storage import read_json
from tests.drawing import draw_field, save
from tests.running import run


def test_a_data_frame_is_a_sheet_and_arrays_are_masks():
    fields = [draw_field(seed) for seed in range(2)]
    images = [str(save(Path(f"{seed}.tif"), field.image)) for seed, field in enumerate(fields)]
    masks = [np.where(field.nuclei <= 3, field.nuclei, 0) for field in fields]
    sheet = pd.DataFrame({"image": images, "condition": ["DMSO", "drug"]})
    for out in (None, "out"):
        counts = mitoflow.count(sheet, out, masks=masks, control="DMSO", pixel_size=0.5)
        assert counts.fields[["condition", "nuclei"]].to_numpy().tolist() == [
            ["DMSO", 3],
            ["drug", 3],
        ]
        assert np.allclose(counts.nuclei["area_um2"], counts.nuclei["area"] / 4)
    others = [field.nuclei for field in fields]
    assert mitoflow.count(sheet, "out", masks=others).fields["nuclei"].tolist() == [16, 16]


def test_a_loaded_model_is_not_read_again():
    shutil.copytree(Method.named("micronuclei").shipped, "model")
    model, image = mitoflow.load_model("micronuclei", "model"), draw_field().image
    first = mitoflow.count(image, model=model).nuclei
    shutil.rmtree("model")
    assert mitoflow.count(image, model=model).nuclei.equals(first)
    with pytest.raises(MitoflowError, match="a model of micronuclei"):
        mitoflow.predict("divisions", image, model=model)


def test_a_companion_is_recorded_and_a_new_one_is_run_anew():
    def counted(model):
        mitoflow.count(draw_field().image, "out", model=model)
        return read_json(Path("out/run.json"))

    model = mitoflow.load_model("micronuclei", method="phenotype")
    companion, first = model.companions["phenotype"], counted(model)
    assert first["model"]["method"] == "segment"
    assert first["companions"]["phenotype"]["hash"] == companion.hash
    newer = replace(companion, description=companion.description | {"note": "retrained"})
    second = counted(replace(model, companions={"phenotype": newer}))
    assert second["fields"][0]["key"] != first["fields"][0]["key"]


def test_every_keyword_is_documented():
    keywords = {*inspect.signature(mitoflow.count).parameters, *PredictOptions.model_fields}
    documented = mitoflow.count.__doc__ + mitoflow.predict.__doc__
    assert [name for name in keywords if f"{name}: " not in documented] == []


def test_the_callers_process_is_left_as_it_was():
    for seed, condition in enumerate(["DMSO", "drug"]):
        save(Path(f"images/{condition}/a.tif"), draw_field(seed).image)
    script = """
import gc, logging, os, cv2, matplotlib, numpy, pandas
def state():
    style = {name: value for name, value in dict.items(matplotlib.rcParams) if name != "backend"}
    return (dict(os.environ), cv2.getNumThreads(), gc.isenabled(), style, numpy.geterr(),
            logging.root.handlers[:], os.getcwd())
for name in [name for name in os.environ if name.startswith("MLFLOW")]:
    del os.environ[name]
before = state()
import mitoflow
mitoflow.count("images", "out", control="DMSO", workers=2)
assert state() == before, [(a, b) for a, b in zip(before, state()) if a != b]
"""
    run("python", "-c", script)
