"""Reviewed results of the assays that release 0.4.0 had to train open whole."""

import pandas as pd
import pytest

from tests.results.releases import copied, stored_by
from tests.revising import revise


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return stored_by("0ed4887", "trained_by_0_4_0.py.txt", tmp_path_factory)


@pytest.mark.parametrize(
    ("assay", "table"), [("morphology", "cells"), ("cell_cycle", "cells"), ("mitosis", "mitoses")]
)
def test_they_keep_their_objects_and_their_review(stored, assay, table):
    folder = copied(stored, assay)
    assert [change[-11:] for change in revise(folder).changes] == ["to rejected"]
    kept = (pd.read_csv(place / f"{table}.csv").drop(index=1) for place in (stored / assay, folder))
    before, after = kept
    pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-5)
