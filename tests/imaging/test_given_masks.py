import json

import numpy as np
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.masks import read_mask
from tests.drawing import save

LABELS = np.zeros((40, 50), np.uint8)
LABELS[5:15, 10:20], LABELS[20:40, 30:45] = 1, 2


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize(
    "mask",
    [
        np.where(LABELS, 0, 255),
        np.where(LABELS, 0, 1),
        np.where(LABELS, 255, 0),
        np.where(LABELS, LABELS, 255),
        np.dstack([np.where(LABELS, 0, 255)] * 3),
    ],
)
def test_the_ground_may_be_white(tmp_path, name, mask):
    ids = read_mask(save(tmp_path / name, mask.astype(np.uint8)), LABELS.shape)
    assert np.array_equal(ids > 0, LABELS > 0)


def test_cells_that_fill_the_field_are_not_its_ground(tmp_path):
    cells = np.full((40, 50), 255, np.uint8)
    cells[10::10], cells[:, 10::10] = 0, 0
    assert np.array_equal(read_mask(save(tmp_path / "a.png", cells), cells.shape), cells)


def box(left, top, right, bottom):
    corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
    return {"type": "Polygon", "coordinates": [corners]}


def geojson(path, features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("kind", ["annotation", "detection"])
def test_qupaths_objects_without_the_region_around_them(tmp_path, kind):
    features = [
        {"geometry": box(10, 5, 20, 15), "properties": {"objectType": kind}},
        {"geometry": box(30, 20, 45, 40), "properties": {"objectType": kind}},
        {"geometry": box(0, 0, 50, 40), "properties": {"objectType": "annotation"}},
    ]
    assert np.array_equal(read_mask(geojson(tmp_path / "a.geojson", features), (40, 50)), LABELS)


def test_a_qupath_cell_has_two_outlines(tmp_path):
    cell = {"geometry": box(5, 0, 25, 20), "nucleusGeometry": box(10, 5, 20, 15)}
    path = geojson(tmp_path / "a.geojson", [cell | {"properties": {"objectType": "cell"}}])
    assert [read_mask(path, (40, 50), part).sum() for part in ("nuclei", "cells")] == [100, 400]


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [(box(900, 0, 910, 9), "outside the image"), ({"type": "Point"}, "encloses nothing")],
)
def test_geojson_that_does_not_fit_is_refused(tmp_path, geometry, cause):
    with pytest.raises(MitoflowError, match=rf"a\.geojson.*{cause}"):
        read_mask(geojson(tmp_path / "a.geojson", [{"geometry": geometry}]), (40, 50))


def test_cellposes_pickle_is_refused_with_the_remedy(tmp_path):
    np.save(tmp_path / "a_seg.npy", {"masks": LABELS})
    with pytest.raises(MitoflowError, match=r"a_seg\.npy.*pickle.*Save masks as"):
        read_mask(tmp_path / "a_seg.npy", LABELS.shape)


@pytest.mark.parametrize("microns", [0.3234, None])
def test_a_written_mask_keeps_the_pixel_size(tmp_path, microns):
    (tmp_path / "a.tif").write_bytes(Runs.of(LABELS).tiff(microns))
    assert open_scenes(tmp_path / "a.tif")[0].pixel_size == pytest.approx(microns)
