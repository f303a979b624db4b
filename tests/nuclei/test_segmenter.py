"""The shipped weights, through `mitoflow.count`, on drawn fields and on real ones."""

import cv2
import numpy as np
import onnxruntime
import pytest
import tifffile

import mitoflow
from mitoflow.imaging.matching import Tally, overlaps
from mitoflow.nuclei import scans
from pipelines.micronuclei import checks
from tests.drawing import draw_field


@pytest.mark.parametrize("diameter", [20, 30, 60, 150])
def test_objects_are_found_at_any_scale(diameter):
    drawn = draw_field(1, (int(8.5 * diameter),) * 2, diameter)
    counts = mitoflow.count(drawn.image)
    masks, marks = counts.masks["array_1"], drawn.micronuclei.max()
    assert overlaps(drawn.nuclei, masks.nuclei).tally(0.7) == Tally(16, 16, 16)
    assert overlaps(drawn.micronuclei, masks.micronuclei).tally(0.3) == Tally(marks, marks, marks)
    assert counts.fields["micronucleated"][0] == marks
    assert counts.fields["diameter"][0] == pytest.approx(diameter, rel=0.15)


def test_nuclei_too_small_for_micronuclei_are_counted_and_the_share_left_empty():
    counts = mitoflow.count(draw_field(1, (170, 170), 10, micronucleated=0).image)
    field = counts.fields.iloc[0]
    assert field["nuclei"] == 64 and "cannot be detected" in field["note"]
    assert (
        np.isnan(field["micronucleated_fraction"])
        and counts.conditions["fraction"][:2].isna().all()
    )
    assert counts.nuclei["micronuclei"].isna().all()


@pytest.mark.parametrize("method", ["segment", "clsa"])
@pytest.mark.parametrize("diameter", [None, 30])
def test_empty_fields_have_no_nuclei(method, diameter):
    random, shape = np.random.default_rng(0), (500, 600)
    noise = random.normal(500, 20, shape)
    fields = [
        noise,
        noise + np.linspace(0, 200, shape[1]),
        cv2.resize(noise[:170, :200], shape[::-1]),
        random.poisson(0.3, shape).astype(np.uint8),
        random.poisson(0.02, shape).astype(np.uint8),
        random.integers(0, 65536, shape, np.uint16),
        np.zeros(shape, np.uint8),
        np.full((1, 1), 7.0),
    ]
    counts = mitoflow.count(fields, method=method, diameter=diameter)
    assert counts.fields["nuclei"].tolist() == [0] * len(fields)


def test_one_nucleus_is_one():
    image = np.random.default_rng(0).normal(300, 30, (1080, 1080))
    image[500:563, 700:763] = draw_field(0, (63, 63), micronucleated=0).image
    assert mitoflow.count(image).nuclei["class"].tolist() == ["normal"]


def test_tiles_lose_nothing_and_count_nothing_twice(monkeypatch):
    drawn = draw_field(2, (950, 950))
    whole = mitoflow.count(drawn.image, diameter=30)
    monkeypatch.setattr(scans, "WORKING_SIDE", 160)  # seams through nuclei, and at their centres
    tiled = mitoflow.count(drawn.image, diameter=30)
    for table, labels in (("nuclei", drawn.nuclei), ("micronuclei", drawn.micronuclei)):
        mask, rows = getattr(tiled.masks["array_1"], table), getattr(tiled, table)
        assert overlaps(labels, mask).tally(0.3) == Tally(*[labels.max()] * 3)
        assert mask[rows["y"].round().astype(int), rows["x"].round().astype(int)].tolist() == list(
            range(1, len(rows) + 1)
        )
    assert tiled.fields[["normal", "micronucleated", "border"]].equals(
        whole.fields[["normal", "micronucleated", "border"]]
    )
    parents = tiled.micronuclei.merge(tiled.nuclei, on="nucleus")
    assert np.hypot(parents["x_x"] - parents["x_y"], parents["y_x"] - parents["y_y"]).max() < 30


def test_the_count_of_a_real_field_survives_a_change_of_camera(public):
    image = tifffile.imread(public("bbbc039/*/images/*J15_s9*"))
    changes = checks.count_changes([image], "shipped")
    assert max(map(abs, changes.values())) < 0.05, changes  # slivers at the border come and go


def test_mitotic_figures_are_condensed(public):
    found = checks.against_ph3(public("ht29"), "shipped")
    assert 290 <= found["nuclei"] <= 345
    assert found["ph3_positive_condensed"] >= 0.8 * found["ph3_positive"] > 10


@pytest.mark.skipif(
    "CUDAExecutionProvider" not in onnxruntime.get_available_providers(), reason="needs a CUDA GPU"
)
def test_a_gpu_gives_the_same_counts():
    images = [draw_field(seed).image for seed in range(8)]
    cpu, gpu = (mitoflow.count(images, device=device).fields for device in ("cpu", "cuda"))
    assert cpu[["nuclei", "micronucleated"]].equals(gpu[["nuclei", "micronucleated"]])


def test_a_packed_colony_is_not_taken_for_one_nucleus(public):
    """An embryo's nuclei, 13 px across, in a glow 370 px across."""
    images = sorted(public("dsb2018").glob("*/*[6-9a-f]/images/*.png"))
    embryo = next(path for path in images if cv2.imread(str(path)).shape[:2] == (603, 1272))
    assert mitoflow.count(embryo).fields["diameter"][0] < 25
