import cv2
import numpy as np
import pytest

import mitoflow
from mitoflow.assays.micronuclei.counting.classes import classify
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.confusion import Confusion, confusion_of
from tests.drawing import draw_field, save

NUCLEUS = {
    "area": 900,
    "intensity": 100.0,
    "phenotype": "interphase",
    "border": False,
    "cytoskeleton": 1.0,
}
MICRONUCLEUS = {
    "area": 30,
    "intensity": 70.0,
    "gap": 2.0,
    "nucleus": 1,
    "confidence": 1.0,
    "least_confidence": 0.98,
}
MITOTIC = {"phenotype": "mitotic"}
LOBED = {"phenotype": "polylobed"}


def columns(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize(
    ("nucleus", "micronucleus", "call", "reason"),
    [
        ({}, {}, "micronucleated", ""),
        (LOBED, {}, "micronucleated", ""),
        (LOBED, {"gap": 31.0}, "irregular", "no parent"),
        (LOBED, {"area": 101}, "irregular", "too large"),
        ({}, {"intensity": 160.0}, "normal", "too bright"),
        ({}, {"intensity": 15.0}, "normal", "too faint"),
        ({}, {"area": 3}, "normal", "too small"),
        ({"intensity": 400.0, "area": 500}, {}, "micronucleated", ""),  # much H2B
        ({"intensity": 30.0, "area": 250}, {}, "micronucleated", ""),  # a poor parent is no measure
        ({}, {"confidence": 0.9}, "normal", "unsure"),
        (MITOTIC, {}, "condensed", "parent condensed"),
        ({"phenotype": "apoptotic"}, {}, "condensed", "parent condensed"),
        (MITOTIC | {"cytoskeleton": 0.0}, {}, "no_cytoskeleton", "parent no_cytoskeleton"),
        (MITOTIC | {"cytoskeleton": 0.0, "border": True}, {}, "border", "parent border"),
    ],
)
def test_a_nucleus_takes_the_first_class_that_fits(nucleus, micronucleus, call, reason):
    tables = columns([NUCLEUS | nucleus, NUCLEUS, NUCLEUS]), columns([MICRONUCLEUS | micronucleus])
    nuclei, micronuclei = classify(*tables, 30, CountSettings())
    assert nuclei["class"].tolist() == [call, "normal", "normal"]
    assert (micronuclei["not_scored"][0], micronuclei["scored"][0]) == (reason, not reason)


def test_two_likely_micronuclei_are_enough_together_but_not_with_one_that_breaks_a_rule():
    likely = MICRONUCLEUS | {"confidence": 0.9}
    specks = [likely, likely, likely | {"nucleus": 2}, likely | {"nucleus": 2, "area": 300}]
    nuclei, _ = classify(columns([NUCLEUS] * 2), columns(specks), 30, CountSettings())
    assert nuclei["micronuclei"].tolist() == [2, 0]


@pytest.mark.parametrize("method", ["segment", "clsa"])
def test_nuclei_outside_the_cytoskeleton_or_on_the_border_are_not_scored(tmp_path, method):
    dna = draw_field(micronucleated=0).image[28:]
    actin = np.random.default_rng(0).normal(100, 5, dna.shape).astype(np.uint16)
    actin[:, :126] += 400
    metadata = {"axes": "CYX", "Channel": {"Name": ["actin", "DAPI"]}, "PhysicalSizeX": 0.5}
    path = save(tmp_path / "a.ome.tif", np.stack([actin, dna]), metadata=metadata)
    nuclei = mitoflow.count(path, cytoskeleton="actin", method=method).nuclei
    assert nuclei["class"].value_counts().to_dict() == {
        "normal": 6,
        "no_cytoskeleton": 6,
        "border": 4,
    }
    assert (nuclei["area_um2"] == nuclei["area"] / 4).all()


def test_blurred_and_saturated_fields_are_left_out_of_the_pools():
    images = [draw_field(seed).image for seed in range(4)]
    images.append(cv2.GaussianBlur(images[0], (0, 0), 4))
    images.append(np.minimum(images[1] * 3, 4095))
    counts = mitoflow.count(images)
    assert counts.fields["left_out"].tolist() == ["", "", "", "", "blurred", "saturated"]
    assert counts.conditions["nuclei"][0] == 4 * 16


def test_the_scale_comes_from_the_controls(tmp_path):
    save(tmp_path / "DMSO/a.tif", draw_field(0, diameter=24).image)
    for seed in range(3):
        save(tmp_path / f"drug/{seed}.tif", draw_field(seed, diameter=36).image)
    assert mitoflow.count(tmp_path, control="DMSO").fields["diameter"].tolist() == pytest.approx(
        [24] * 4, rel=0.12
    )


def test_verdicts_leave_out_the_border_and_count_a_missed_nucleus_as_not_called():
    true = np.pad([[1, 0, 2, 0, 3, 0, 4, 5]], ((1, 1), (1, 0)))
    found = np.pad([[9, 0, 8, 0, 0, 0, 7, 6]], ((1, 1), (1, 0)))
    assert confusion_of(true, np.array([1, 3, 5]), found, np.array([9, 8, 6])) == Confusion(
        1, 1, 1, 1
    )
