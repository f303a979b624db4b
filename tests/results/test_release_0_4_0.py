"""What release 0.4.0 stored opens whole, with its reviews."""

import pandas as pd
import pytest
import tifffile

import mitoflow
from mitoflow.review.auditing import Auditing
from mitoflow.review.results import Results
from mitoflow.storage import read_json
from tests.results.releases import assert_same_tables, copied, stored_by
from tests.revising import revise


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return stored_by("0ed4887", "made_by_0_4_0.py.txt", tmp_path_factory)


def test_a_count_keeps_its_tables_and_takes_more_decisions_an_edit_and_an_audit(stored):
    folder = copied(stored, "counted")
    assert "field B02_s1: well rejected in review" in revise(folder).changes
    assert_same_tables(stored / "counted", folder, "nuclei", "micronuclei", "fields", "wells")
    assert read_json(folder / "run.json")["format"] == 3

    mask = folder / "masks/B04_s1_nuclei.tif"
    tifffile.imwrite(mask, (ids := tifffile.imread(mask)) * (ids != 1))
    revise(folder, "field,nucleus,decision\nB03_s1,2,undo\nB03_s1,4,mitotic")
    calls = pd.read_csv(folder / "nuclei.csv").set_index(["field", "nucleus"])["class"]
    assert calls["B03_s1"][[3, 4]].tolist() == ["irregular", "condensed"]
    assert calls[calls == "rejected"].index.tolist() == [("B04_s1", 1)]

    auditing = Auditing(results := Results(folder))
    auditing.start()
    for draw in auditing.state()["waiting"]:
        auditing.answer(1, draw, "normal")
    assert len(results.rebuild().audit.answers) == 18


def test_a_rejection_that_it_had_set_aside_holds_when_the_image_is_back(stored):
    folder = copied(stored, "counted")
    revise(folder, "field,nucleus,decision\nB03_s1,2,undo\nB03_s1,3,undo")
    fields = mitoflow.count(stored / "plate", folder, diameter=30).fields
    assert fields["left_out"].tolist() == ["well rejected in review", "", "", "rejected in review"]


def test_its_divisions_keep_their_review(stored):
    folder = copied(stored, "divisions")
    assert revise(folder).changes == ["1 division from division to rejected"]
    assert_same_tables(stored / "divisions", folder, "divisions", "fields")
