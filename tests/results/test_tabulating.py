"""Rows that a field's worker makes are those that its record gives."""

from pathlib import Path

import numpy as np
import pandas as pd

import mitoflow
from mitoflow.mlops.prediction import requested
from mitoflow.results.decisions import COLUMNS
from mitoflow.results.engine import run_into
from mitoflow.results.records import RecordFiles
from mitoflow.results.review_log import ReviewLog
from mitoflow.storage import read_files
from tests.drawing import draw_field, save
from tests.revising import revise


def count(progress=lambda done, total: None, **options):
    model, options = mitoflow.load_model("micronuclei"), {"diameter": 30, **options}
    with requested(model, ["samples.csv"], options, {}, None, progress) as request:
        return run_into(Path("out"), request)


def sheet(names, **columns):
    for seed, name in enumerate(names):
        image = draw_field(seed, (192, 192)).image
        stack = np.stack([image, image // 2])
        save(Path(f"{name}.tif"), stack, imagej=True, metadata={"axes": "CYX"})
    images = [f"{name}.tif" for name in names]
    pd.DataFrame({"image": images, **columns}).to_csv("samples.csv", index=False)


def test_a_count_reads_no_record_back_and_writes_what_they_would_give(monkeypatch):
    """The fields that fail have their doses in mM, which would have been the unit of all."""
    doses = ["1 mM", "2 mM", "5 µM", "0"]
    sheet(["bad", "worse", "=b,c", "d"], condition='a "drug"', dose=doses)
    for name in ("bad", "worse"):
        save(Path(f"{name}.tif"), np.full((2, 192, 192), np.nan, np.float32), imagej=True)
    with monkeypatch.context() as patch:
        patch.delattr(RecordFiles, "load")
        outcome = count(dna=1, cytoskeleton=2)
    assert len(outcome.run["errors"]) == 2
    assert set(pd.read_csv("out/nuclei.csv")["dose_unit"]) == {"µM"}
    counted = read_files(Path("out"))
    revise("out")
    assert read_files(Path("out")) == counted


def test_a_decision_that_is_logged_during_a_count_is_in_its_tables():
    sheet(["a"])
    rejected = dict.fromkeys(COLUMNS, "") | {"field": "a", "number": "2", "decision": "reject"}
    count(lambda done, total: ReviewLog(Path("out"), {"review": []}).add([rejected]), dna=1)
    assert pd.read_csv("out/nuclei.csv").query("`class` == 'rejected'")["nucleus"].tolist() == [2]
