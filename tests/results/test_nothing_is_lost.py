"""A results folder keeps what a person did to it, and is never left half old and half new."""

import json
import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import mitoflow
from mitoflow.errors import MitoflowError
from mitoflow.storage import read_files
from tests.drawing import draw_field, save
from tests.revising import revise
from tests.running import run

REJECT_B02 = "well,decision\nB02,reject"


def plate(folder="plate", seed=0):
    for number, well in enumerate(["B02", "B03", "B04"]):
        save(Path(folder, f"{well}_s1.tif"), draw_field(seed + number, (192, 192)).image)
    return folder


def results(folder="out"):
    return {name: content for name, content in read_files(Path(folder)).items() if name[0] != "."}


def test_a_corrected_design_and_control_outlast_the_same_count():
    mitoflow.count(plate(), "out")
    Path("corrected.csv").write_text("field,condition\nB02_s1,DMSO\nB03_s1,drug\nB04_s1,drug")
    revise("out", sheet="corrected.csv", control="DMSO")
    for _ in range(2):
        counts = mitoflow.count("plate", "out")
        assert counts.fields["condition"].tolist() == ["DMSO", "drug", "drug"]
        assert counts.conditions["fold_change"].notna().any()

    Path("map.csv").write_text("well,condition\nB02,a\nB03,b\nB04,c")
    newer = mitoflow.count("plate", "out", plate_map="map.csv")
    assert newer.fields["condition"].tolist() == ["a", "b", "c"]


def test_another_plate_does_not_inherit_a_correction():
    mitoflow.count(plate(), "out")
    Path("corrected.csv").write_text("field,condition\nB02_s1,DMSO\nB03_s1,drug\nB04_s1,drug")
    revise("out", sheet="corrected.csv", control="DMSO")
    assert set(mitoflow.count(plate("other", 10), "out").fields["condition"]) == {"all"}


def test_a_decision_follows_its_place_or_is_refused_and_a_typed_one_its_number():
    nuclei = mitoflow.count(plate(), "out").nuclei
    x, y = nuclei.loc[4, ["x", "y"]]

    def rejected(review):
        revise("out", review)
        return pd.read_csv("out/nuclei.csv").query("`class` == 'rejected'")["nucleus"].tolist()

    assert rejected("field,nucleus,decision\nB02_s1,2,reject") == [2]
    assert rejected(f"field,nucleus,x,y,decision\nB02_s1,2,{x + 1},{y},reject") == [2, 5]
    with pytest.raises(MitoflowError, match="line 2: B02_s1 has no nucleus at x"):
        rejected(f"field,nucleus,x,y,decision\nB02_s1,5,{x + 12},{y},reject")
    elsewhere = json.loads(Path("out/run.json").read_text())["fields"][1]["fingerprint"]
    with pytest.raises(MitoflowError, match="made on another image"):
        rejected(f"field,nucleus,fingerprint,decision\nB02_s1,5,{elsewhere},reject")
    with pytest.raises(MitoflowError, match="B02_s1 was reviewed"):
        mitoflow.count("plate", "out", diameter=22)


@pytest.mark.parametrize("replaced", ["B0?_s1.tif", "B02_s1.tif"])
def test_other_images_in_a_rejected_well_stop_the_count(replaced):
    mitoflow.count(plate(), "out")
    revise("out", REJECT_B02)
    before = results()
    for path in Path(plate("other", 10)).glob(replaced):
        shutil.copy(path, "plate")
    with pytest.raises(MitoflowError, match="well B02 was reviewed"):
        mitoflow.count("plate", "out")
    assert results() == before


def test_a_rejected_well_may_be_deleted_and_is_still_rejected_if_it_comes_back():
    mitoflow.count(plate(), "out")
    revise("out", REJECT_B02)
    Path("plate/B02_s1.tif").unlink()
    assert mitoflow.count("plate", "out").fields["left_out"].tolist() == ["", ""]
    assert len(revise("out").tables["fields"]) == 2
    left_out = mitoflow.count(plate(), "out").fields["left_out"]
    assert left_out.tolist() == ["well rejected in review", "", ""]


def test_inputs_that_were_cut_short_leave_the_earlier_results_whole():
    mitoflow.count(plate(), "out")
    before = results()
    for path in Path("plate").iterdir():
        path.write_bytes(path.read_bytes()[:2000])
    assert "B02_s1.tif" in run("mitoflow", "count", "plate", "--out", "out", status=2)
    assert results() == before and "masks/B02_s1_nuclei.tif" in before


@pytest.mark.parametrize("length", [0, 2000], ids=["in discovery", "in decoding"])
def test_a_field_that_can_no_longer_be_read_keeps_its_files_and_its_correction(length):
    mitoflow.count(plate(), "out", diameter=30)
    Path("corrected.csv").write_text("field,condition\nB02_s1,DMSO\nB03_s1,drug\nB04_s1,drug")
    revise("out", sheet="corrected.csv")
    before, image = results(), Path("plate/B03_s1.tif")
    its_files = {name: content for name, content in before.items() if "B03" in name}
    assert {"masks/B03_s1_nuclei.tif", "records/B03_s1.json"} < its_files.keys()
    whole, recorded = image.read_bytes(), Path("out/records/B03_s1.json").stat().st_mtime_ns

    image.write_bytes(whole[:length])
    for diameter in (30, 25):
        counts = mitoflow.count("plate", "out", diameter=diameter)
        assert counts.fields["field"].tolist() == ["B02_s1", "B04_s1"] and len(counts.errors) == 1
    revise("out")
    assert its_files.items() <= results().items()

    image.write_bytes(whole)
    mitoflow.count("plate", "out", diameter=30)
    assert results() == before | {"run.json": results()["run.json"]}
    assert Path("out/records/B03_s1.json").stat().st_mtime_ns == recorded


def test_the_files_of_an_unreadable_field_go_once_it_is_no_longer_given():
    mitoflow.count(plate(), "out")
    Path("plate/B03_s1.tif").write_bytes(b"")
    Path("plate/B04_s1.tif").unlink()
    printed = run("mitoflow", "count", "plate", "--out", "out", status=1)
    assert "earlier files of 1 field(s) are kept" in printed
    assert not any("B04" in name for name in results())
    Path("plate/B03_s1.tif").unlink()
    mitoflow.count("plate", "out")
    assert not any("B03" in name for name in results())


@pytest.mark.parametrize("held", ["nuclei.csv", "wells.csv", "masks/B04_s1_nuclei.tif", "run.json"])
def test_a_file_that_cannot_be_replaced_is_named_and_all_stays_as_it_was(held, monkeypatch):
    mitoflow.count(plate(), "out")
    before, replace = results(), Path.replace

    def as_windows_does(path, target):
        if Path("out", held).absolute() in (path.absolute(), target.absolute()):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(MitoflowError, match=f"{held} cannot be"):
        patch.setattr(Path, "replace", as_windows_does)
        mitoflow.count("plate", "out", diameter=25)
    assert results() == before
    waiting = next(Path("out").glob(".partial*/records/B02_s1.json")).stat().st_mtime_ns
    assert set(mitoflow.count("plate", "out", diameter=25).fields["diameter"]) == {25}
    assert Path("out/records/B02_s1.json").stat().st_mtime_ns == waiting


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_process_killed_while_it_replaces_files_is_undone():
    mitoflow.count(plate(), "out")
    before = results()
    script = """
import os, pathlib, mitoflow
replace = pathlib.Path.replace
def dying(path, target):
    if target.parts[-3:] == ("out", "records", "B03_s1.json"):
        os.kill(os.getpid(), 9)
    return replace(path, target)
pathlib.Path.replace = dying
mitoflow.count("plate", "out", diameter=25)
"""
    run("python", "-c", script, status=-signal.SIGKILL)
    assert results() != before
    revise("out")
    assert results() == before
