"""Results folders: what is in them, what protects them, and revising them."""

import json
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
import tifffile

import mitoflow
from mitoflow.errors import MitoflowError
from mitoflow.results.folder import locked
from mitoflow.storage import file_hash
from tests.drawing import draw_field, save
from tests.revising import revise
from tests.running import run

TABLES = ("nuclei.csv", "micronuclei.csv", "fields.csv", "wells.csv", "conditions.csv")


@pytest.fixture
def screen(tmp_path):
    lines = ["image,condition,replicate,well,note"]
    for seed in range(6):
        save(
            tmp_path / f"images/f{seed}.tif",
            draw_field(seed, micronucleated=0.2 + 0.6 * (seed % 2)).image,
        )
        lines.append(
            f"images/f{seed}.tif,{'drug' if seed % 2 else 'DMSO'},{seed // 2},A{seed % 2 + 1},mine"
        )
    (tmp_path / "samples.csv").write_text("\n".join(lines))
    return tmp_path / "samples.csv"


def tables(folder):
    return {name: (folder / name).read_text() for name in TABLES}


def test_the_files_agree_with_one_another_and_with_python(screen, tmp_path):
    printed = run("mitoflow", "count", screen, "--out", "out", "--control", "DMSO")
    assert "Model: the shipped weights" in printed
    nuclei, micronuclei, fields, _, conditions = (
        pd.read_csv(tmp_path / "out" / name) for name in TABLES
    )
    assert list(nuclei)[:7] == ["field", "nucleus", "x", "y", "area", "class", "micronuclei"]
    assert (
        nuclei["micronuclei"].sum()
        == micronuclei["scored"].sum()
        == fields["micronucleated"].sum()
        > 0
    )
    assert set(fields["sheet_note"]) == {"mine"}
    assert conditions["p_value"].notna().tolist() == [False, True] * 5
    mask = tifffile.imread(tmp_path / "out/masks/f1_nuclei.tif")
    assert (
        np.bincount(mask.ravel())[1:].tolist() == nuclei["area"][nuclei["field"] == "f1"].tolist()
    )
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert list(record["fields"][1]["inputs"].values()) == [file_hash(tmp_path / "images/f1.tif")]
    assert all(
        (tmp_path / "out" / name).is_file()
        for name in (
            "errors.csv",
            "report.html",
            "figures/micronucleated.svg",
            "prism_abnormal.csv",
            "overlays/f1.jpg",
        )
    )

    for out in (None, "again"):
        counts = mitoflow.count(screen, out, control="DMSO")
        assert np.array_equal(counts.masks["f1"].nuclei, mask)
        assert (
            counts.nuclei[list(nuclei)[:7]].to_numpy().tolist()
            == nuclei.iloc[:, :7].to_numpy().tolist()
        )
        assert np.allclose(counts.conditions["fraction"], conditions["fraction"], equal_nan=True)


def test_a_broken_file_is_listed_and_the_batch_goes_on(screen, tmp_path):
    (tmp_path / "images/f0.tif").write_bytes((tmp_path / "images/f0.tif").read_bytes()[:5000])
    (tmp_path / "images/notes.png").write_text("text")
    run("mitoflow", "count", "images", "--out", "out", status=1)
    assert sorted(pd.read_csv("out/errors.csv")["field"]) == ["f0", "notes"]
    assert len(pd.read_csv("out/fields.csv")) == 5
    assert "notes.png" in run("mitoflow", "count", "images/notes.png", "--out", "none", status=2)


KILLED_AT_A_RECORD = """
import os, signal, sys
from mitoflow.cli.app import main

def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("records/5.json"):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
main()
"""


def test_a_killed_run_resumes_and_ends_with_the_same_tables(tmp_path):
    for seed in range(8):
        save(tmp_path / f"images/{seed}.tif", draw_field(seed, (400, 400)).image)
    command = "count", "images", "--out", "out", "--workers", "1"
    run("python", "-c", KILLED_AT_A_RECORD, *command, status=-signal.SIGKILL)
    assert not (tmp_path / "out/nuclei.csv").exists()
    kept = (tmp_path / "out/records/1.json").stat().st_mtime_ns
    mitoflow.count("images", "out")
    mitoflow.count("images", "whole")
    assert tables(tmp_path / "out") == tables(tmp_path / "whole")
    assert (tmp_path / "out/records/1.json").stat().st_mtime_ns == kept
    assert not list((tmp_path / "out").rglob("*partial*"))


def test_a_changed_image_or_criterion_is_counted_again(screen, tmp_path):
    mitoflow.count(screen, "out")
    save(tmp_path / "images/f1.tif", draw_field(1, micronucleated=0).image)
    assert mitoflow.count(screen, "out").fields["micronucleated"][1] == 0
    assert (
        not mitoflow.count(screen, "out", scoring={"largest_micronucleus": 0.01})
        .fields["micronucleated"]
        .any()
    )


@pytest.mark.parametrize("out", ["images", "images/results"])
def test_earlier_results_among_the_images_are_not_counted(screen, out):
    assert [len(mitoflow.count("images", out).fields) for _ in range(2)] == [6, 6]


def test_files_that_are_not_ours_are_never_overwritten(screen, tmp_path):
    shutil.copy(screen, tmp_path / "fields.csv")
    with pytest.raises(MitoflowError, match=r"fields\.csv was not written by mitoflow"):
        mitoflow.count("fields.csv", ".")
    assert (tmp_path / "fields.csv").read_text() == screen.read_text()

    mitoflow.count(screen, "out")
    edited = save(tmp_path / "out/masks/f2_nuclei.tif", np.eye(256, dtype=np.uint16))
    with pytest.raises(MitoflowError, match=r"f2_nuclei\.tif was edited"):
        mitoflow.count(screen, "out", diameter=25)
    assert tifffile.imread(edited).sum() == 256


def test_two_runs_do_not_share_a_folder(screen, tmp_path):
    with locked(tmp_path / "out"), pytest.raises(MitoflowError, match="another mitoflow"):
        mitoflow.count(screen, "out")


def test_a_review_needs_no_image_and_keeps_the_original_calls(screen, tmp_path):
    before = mitoflow.count(screen, "out", control="DMSO")
    original = tables(tmp_path / "out")
    shutil.rmtree(tmp_path / "images")
    first, second = before.nuclei.query("field == 'f1' and `class` == 'micronucleated'")["nucleus"][
        :2
    ]
    decisions = (
        f"field;nucleus;replicate;well;Decision\nf1;{first};;;Normal\nf1;{second};;;reject\n"
        "f2;;;;reject\n;;2;a2;reject\n"
    )
    (tmp_path / "review.csv").write_text(decisions)
    printed = run("mitoflow", "report", "out", "--review", "review.csv")
    assert "1 nucleus from micronucleated to normal" in printed
    nuclei = pd.read_csv("out/nuclei.csv").set_index(["field", "nucleus"])
    assert nuclei.loc[("f1", first), ["class", "original_class", "micronuclei"]].tolist() == [
        "normal",
        "micronucleated",
        0,
    ]
    fields = pd.read_csv("out/fields.csv", keep_default_na=False)
    assert fields["micronucleated"][1] == before.fields["micronucleated"][1] - 2
    assert [name for name, why in zip(fields["field"], fields["left_out"], strict=True) if why] == [
        "f2",
        "f5",
    ]
    assert pd.read_csv("out/conditions.csv")["nuclei"].tolist()[:2] == [32, 31]

    (tmp_path / "review.csv").write_text(
        decisions.replace("Normal", "undo").replace("reject", "undo")
    )
    revise(tmp_path / "out", tmp_path / "review.csv")
    assert tables(tmp_path / "out") == original


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("f1,99,,normal", "no nucleus 99"),
        ("f9,,,reject", "no field"),
        ("f1,1,,odd", "not one of"),
        (",,A01,reject", "several plates"),
    ],
)
def test_a_review_that_does_not_fit_changes_nothing(screen, tmp_path, row, cause):
    mitoflow.count(screen, "out")
    original = tables(tmp_path / "out")
    (tmp_path / "review.csv").write_text(f"field,nucleus,well,decision\n{row}\n")
    with pytest.raises(MitoflowError, match=f"review.csv, line 2: .*{cause}"):
        revise(tmp_path / "out", tmp_path / "review.csv")
    assert tables(tmp_path / "out") == original


def test_a_corrected_sheet_gives_what_a_new_count_would(screen, tmp_path):
    mitoflow.count(screen, "out", control="DMSO", diameter=30)
    screen.write_text(screen.read_text().replace("f5.tif,drug", "f5.tif,other"))
    outcome = revise(tmp_path / "out", sheet=screen)
    assert outcome.changes == ["field f5: condition from drug to other"]
    mitoflow.count(screen, "fresh", control="DMSO", diameter=30)
    assert tables(tmp_path / "out") == tables(tmp_path / "fresh")
