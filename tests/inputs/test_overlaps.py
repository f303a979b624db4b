"""Sites that overlap count each cell once."""

from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mitoflow
from mitoflow.assays.morphology.simulation import draw_image
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.overlaps import counted_area, counted_here, with_overlaps
from mitoflow.inputs.selection import Selection
from tests.drawing import draw_field, save


def scanned(image, side, corners, seed=0):
    """Each site with noise and an exposure of its own."""
    random = np.random.default_rng(seed)
    sites = (image[y : y + side, x : x + side] * random.uniform(0.9, 1) for x, y in corners)
    return [random.normal(site, 0.02 * image.std()).astype(np.uint16) for site in sites]


def overlaps(inputs):
    sources = discover(inputs, Selection()).sources
    plans = with_overlaps({source.name: {} for source in sources}, sources)
    return {name: sorted(plan.get("overlaps", [])) for name, plan in plans.items()}


@given(st.integers(60, 95), st.integers(-4, 4), st.integers(0, 99))
def test_every_point_of_a_scan_is_counted_in_one_site(step, skew, seed):
    places = np.array([(step * x + skew * y, step * y - skew * x) for x, y in np.ndindex(3, 2)])
    points = np.random.default_rng(seed).integers(10, 150, (200, 2))
    counted = np.zeros(len(points), int)
    for place in places:
        inside = ((points >= place) & (points < place + 100)).all(1)
        others = [corner for corner in (places - place).tolist() if any(corner)]
        counted += inside & counted_here(points - place, (100, 100), others)
    assert (counted == 1).all()
    assert counted_area((100, 100), [[step, 0]]) == pytest.approx(0.5 + step / 200, abs=0.01)


def test_a_scan_in_separate_files_counts_as_its_whole_image_does(tmp_path):
    drawn = draw_field(3, (512, 512))
    for number, site in enumerate(scanned(drawn.image, 304, product((0, 208), repeat=2))):
        save(tmp_path / f"tile{number}.tif", site)
    whole, tiles = (mitoflow.count(x, diameter=30, workers=1) for x in (drawn.image, tmp_path))
    totals = ["nuclei", "scored", "micronucleated", "micronuclei", "pixels"]
    assert list(tiles.fields[totals].sum()) == pytest.approx(list(whole.fields[totals].sum()), 0.01)
    assert len(tiles.nuclei) == 64 == sum(mask.nuclei.max() for mask in tiles.masks.values())
    parents = tiles.micronuclei.merge(tiles.nuclei, on=["field", "nucleus"])
    assert np.hypot(parents["x_x"] - parents["x_y"], parents["y_x"] - parents["y_y"]).max() < 30


def test_only_sites_of_one_well_overlap_and_each_well_has_its_own_offset(tmp_path):
    for seed, (well, step) in enumerate({"A01": 190, "A02": 170, "A03": 256}.items()):
        sites = scanned(draw_field(seed, (300, 512)).image, 256, [(0, 0), (step, 5)])
        for number, site in enumerate(sites, 1):
            save(tmp_path / f"p_{well}_s{number}.tif", site)
    save(tmp_path / "p_B01_s1.tif", scanned(draw_field(0, (300, 512)).image, 256, [(100, 0)])[0])
    expected = [[[190, 5]], [[-190, -5]], [[170, 5]], [[-170, -5]], [], [], []]
    assert list(overlaps([tmp_path]).values()) == expected


def test_like_cells_in_a_regular_array_and_copies_are_no_overlap():
    for seed in range(0, 12, 4):
        assert not any(overlaps([draw_field(seed + n).image for n in range(4)]).values())
    image = draw_field().image
    assert not any(overlaps([image, image, np.roll(image, 100, 1)]).values())


def test_real_sites_overlap_where_they_were_cut(public):
    image = cv2.imread(str(public("lincs/**/*ch1*")), cv2.IMREAD_UNCHANGED)
    sites = scanned(image + 50.0, 560, [(0, 0), (505, 4), (503, 510)])
    for site in sites:
        site[::97, 3::89] = 60_000  # hot pixels
    found = overlaps(sites)
    assert found["array_1"] == [[503, 510], [505, 4]]


def test_cells_of_the_other_assays_are_scored_once():
    image = draw_image(np.random.default_rng(99)).image
    halves = [image[:, : -len(image) // 3], image[:, len(image) // 3 :]]
    width = min(half.shape[1] for half in halves)
    tables = mitoflow.predict("morphology", [h[:, :width] for h in halves], method="outliner")
    assert tables["fields"]["cells"].sum() == 16
