"""What release 0.3.0 stored opens whole. It is made here by that release's own code."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest

import mitoflow
from mitoflow.assays.divisions.importer import import_labels as import_divisions
from mitoflow.assays.micronuclei.importer import import_labels as import_fields
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.mlops.trace import trace
from mitoflow.storage import read_files, read_json
from tests.drawing import draw_field
from tests.results.releases import assert_same_tables, copied, stored_by
from tests.revising import revise
from tests.running import run


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return stored_by("004d7e2", "made_by_0_3_0.py.txt", tmp_path_factory)


def test_a_count_gives_the_same_tables_with_its_review_and_corrections(stored):
    folder = copied(stored, "counted")
    changes = revise(folder).changes
    assert "field B02_s1: well rejected in review" in changes
    assert "field B04_s1: condition from all to drug" in changes
    assert_same_tables(stored / "counted", folder, "nuclei", "micronuclei", "fields", "wells")
    before, after = (
        pd.read_csv(place / "conditions.csv") for place in (stored / "counted", folder)
    )
    after = after[after["measure"].isin(before["measure"])]
    for column in ("nuclei", "fraction", "fold_change"):
        assert after[column].tolist() == pytest.approx(before[column].tolist(), nan_ok=True)
    assert read_files(folder / "masks") == read_files(stored / "counted/masks")
    assert "data:image/jpeg" in (folder / "report.html").read_text("utf-8")
    assert import_fields(folder, Path("set"), ImportOptions(everything=True))[0].startswith(
        "Imported 2"  # its rejected well is no label
    )


def test_counting_into_it_again_loses_no_decision(stored):
    folder = copied(stored, "counted")
    with pytest.raises(MitoflowError, match="B03_s1 was reviewed"):
        mitoflow.count(stored / "plate", folder)
    revise(folder, "field,nucleus,decision\nB03_s1,2,undo")
    fields = mitoflow.count(stored / "plate", folder).fields
    assert fields["condition"].tolist() == ["DMSO", "DMSO", "drug"]
    assert fields["left_out"].tolist() == ["well rejected in review", "", ""]


def test_a_folder_that_it_left_unusable_is_usable_again(stored):
    folder = copied(stored, "stuck")
    assert not read_json(folder / "run.json")["complete"]
    mitoflow.count([stored / "plate/B03_s1.tif", stored / "plate/B04_s1.tif"], folder)
    assert len(revise(folder).tables["fields"]) == 2


def test_report_leaves_a_prediction_as_it_is_and_says_how_to_revise_it(stored):
    folder = copied(stored, "predicted")
    assert f"Report: {folder / 'report.html'}" in run("mitoflow", "report", folder)
    with pytest.raises(MitoflowError, match="kept no records to revise"):
        revise(folder, control="all")
    assert read_files(stored / "predicted").items() <= read_files(folder).items()


def test_a_prediction_is_traced_imported_and_made_again_with_its_model(stored):
    folder, before = copied(stored, "predicted"), pd.read_csv(stored / "predicted/divisions.csv")
    assert trace(folder)["counted_with"] == "0.3.0"
    notes = import_divisions(folder, Path("set"), ImportOptions(everything=True))
    assert notes[0] == f"Imported 1 movie(s), with {len(before)} division(s)."
    given = {"model": stored / "models/divisions", "scoring": {"least_score": 0.4}}
    mitoflow.predict("divisions", stored / "movie.tif", folder, **given)
    after = pd.read_csv(folder / "divisions.csv")
    assert len(before) and after[before.columns].equals(before)
    assert revise(folder, "field,division,decision\nmovie,1,reject").changes


@pytest.mark.parametrize("name", ["micronuclei", "micronuclei-clsa"])
def test_its_models_count(stored, name):
    assert len(mitoflow.count(draw_field().image, model=stored / "models" / name).nuclei) == 16


def test_its_workspace_and_registered_version(stored, monkeypatch):
    """Its `params.yaml` sets every scoring parameter that there then was."""
    monkeypatch.chdir(stored / "lab")
    counts = mitoflow.count(draw_field().image, out := stored / "in_the_lab")
    assert counts.model == "micronuclei version 1 (production)"
    assert read_json(out / "run.json")["parameters"]["scoring"]["farthest_micronucleus"] == 0.9
    run("mitoflow", "resolve")
    version = next(Path(".mitoflow/mlflow").rglob("MLmodel")).parent
    assert len(mlflow.pyfunc.load_model(str(version)).predict(draw_field().image)) == 16
