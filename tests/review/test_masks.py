"""Masks that were edited in another program reach the numbers."""

import cv2
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.review.results import Results
from tests.revising import revise

KEPT = ["nucleus", "x", "y", "area", "class", "micronuclei", "intensity"]


def nuclei(out):
    return pd.read_csv(out / "nuclei.csv").query("field == 'f0'")


@pytest.mark.parametrize(
    "saved_as", [lambda ids: (ids > 0) * np.uint8(255), lambda ids: (ids > 0) * (99 - ids)]
)
def test_a_mask_made_binary_or_renumbered_changes_no_number(out, saved_as):
    before = nuclei(out)
    for path in out.glob("masks/f0_*.tif"):
        tifffile.imwrite(path, saved_as(tifffile.imread(path)))
    assert revise(out).changes == ["field f0: masks edited"]
    pd.testing.assert_frame_equal(nuclei(out)[KEPT], before[KEPT])


def test_erasing_drawing_and_reshaping(out):
    results, before = Results(out), nuclei(out).set_index("nucleus")
    erased, gains, shrunk = before.index[before["class"] == "normal"][:3]
    loses = before.index[before["class"] == "micronucleated"][0]
    results.decide({"field": "f0", "nucleus": n, "decision": "irregular"} for n in (shrunk, erased))
    ids, marks = (results.mask("f0", kind) for kind in results.mask_kinds)
    specks = pd.read_csv(out / "micronuclei.csv").query("field == 'f0'")

    leftover = tuple(np.argwhere(ids == erased)[0])
    ids[ids == erased], ids[leftover] = 0, erased
    ids[:, : round(before["x"][shrunk])][ids[:, : round(before["x"][shrunk])] == shrunk] = 0
    cv2.circle(ids, (126, 126), 9, 77, -1)
    marks[marks == specks.query("nucleus == @loses")["micronucleus"].item()] = 0
    top, left = np.argwhere(ids == gains)[0]
    cv2.circle(marks, (int(left), int(top) - 4), 2, 200, -1)
    results.save_mask("f0", "nuclei", ids)
    tifffile.imwrite(out / "masks/f0_micronuclei.tif", marks.astype(np.uint8))

    fields, after = revise(out).tables["fields"], nuclei(out).set_index("nucleus")
    assert after["class"][[erased, gains, loses, shrunk, 17]].tolist() == [
        *("rejected", "micronucleated", "normal", "irregular", "normal")
    ]
    assert after["original_class"][[erased, loses, 17]].tolist() == [
        *("normal", "micronucleated", "missed")
    ]
    assert after["area"][shrunk] < 0.6 * before["area"][shrunk] and len(after) == 17
    assert fields["nuclei"][0] == 16
    assert fields["micronucleated"][0] == (before["class"] == "micronucleated").sum()
    revise(out, "field,nucleus,decision\nf0,17,mitotic")
    assert nuclei(out)["phenotype"].iloc[-1] == "mitotic"


def test_a_nucleus_that_is_cut_in_two_becomes_two(out):
    results = Results(out)
    ids, row = results.mask("f0", "nuclei"), results.objects("f0")[0]
    ids[round(row["y"])][ids[round(row["y"])] == 1] = 0
    results.save_mask("f0", "nuclei", ids)
    assert results.rebuild().tables["fields"]["nuclei"][0] == 17


@pytest.mark.parametrize(("kind", "left"), [("nuclei", 0), ("micronuclei", 16)])
def test_a_mask_that_is_emptied(out, kind, left):
    tifffile.imwrite(out / f"masks/f0_{kind}.tif", np.zeros((256, 256), np.uint8))
    assert revise(out).tables["fields"].loc[0, ["nuclei", "micronucleated"]].tolist() == [left, 0]


def test_a_set_of_rois_replaces_its_mask(out):
    square = np.array([[20, 20], [45, 20], [45, 45], [20, 45]])
    roifile.roiwrite(out / "masks/f0_nuclei.zip", [roifile.ImagejRoi.frompoints(square)])
    assert revise(out).tables["fields"]["nuclei"].tolist() == [1, 16, 16, 16]


def test_a_mask_of_another_size_is_named_and_changes_nothing(out):
    before = (out / "fields.csv").read_text()
    tifffile.imwrite(out / "masks/f0_nuclei.tif", np.zeros((100, 100), np.uint8))
    with pytest.raises(MitoflowError, match=r"f0_nuclei\.tif: the mask's shape"):
        revise(out)
    assert (out / "fields.csv").read_text() == before
