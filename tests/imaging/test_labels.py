import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.ndimage import find_objects
from skimage.measure import label

from mitoflow.errors import MitoflowError
from mitoflow.imaging.labels import Runs, pieces
from mitoflow.imaging.masks import read_mask
from mitoflow.imaging.matching import Tally, overlaps
from mitoflow.imaging.tiles import tiles
from tests.drawing import save

LABELS = arrays(
    np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 4)
)


@given(LABELS)
def test_runs_lose_nothing(labels):
    runs = Runs.of(labels)
    assert np.array_equal(runs.dense(), labels)
    boxes = [[y.start, x.start, y.stop, x.stop] for y, x in filter(None, find_objects(labels))]
    assert runs.boxes().tolist() == boxes
    assert np.array_equal(runs.covered(), labels > 0)
    ids, (y, x) = np.unique(labels[labels > 0]), np.indices(labels.shape)
    centres = [[x[labels == i].mean(), y[labels == i].mean()] for i in ids]
    assert np.allclose(runs.centres(), np.reshape(centres, (-1, 2)))
    assert runs.sums(x)[0][ids].tolist() == [x[labels == i].sum() for i in ids]


def test_a_mask_may_hold_more_than_65535_objects(tmp_path):
    labels = np.zeros((2100, 2100), np.int32)  # more than one strip
    labels[::7, ::7] = np.arange(1, 90_001).reshape(300, 300)
    (tmp_path / "m.tif").write_bytes(Runs.of(labels).tiff())
    assert np.array_equal(tifffile.imread(tmp_path / "m.tif"), labels)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(5, 40), st.integers(0, 9))
def test_the_cores_of_tiles_cover_each_pixel_once(height, width, side, margin):
    covered = np.zeros((height, width), int)
    for tile in tiles(covered.shape, side, margin):
        covered[tile.core] += 1
    assert (covered == 1).all()


@pytest.mark.parametrize(
    ("true", "found", "tally"),
    [
        ([1, 1, 0, 2], [7, 7, 0, 3], Tally(2, 2, 2)),  # ids do not matter
        ([1, 1, 2, 2], [1, 1, 1, 1], Tally(1, 1, 2)),  # a merge matches once
        ([1, 1, 1, 1], [1, 1, 2, 2], Tally(1, 2, 1)),  # so does a split
        ([1, 1, 1, 0], [0, 0, 1, 1], Tally(0, 1, 1)),  # too little overlap
        ([0, 0, 0, 0], [0, 0, 0, 0], Tally(0, 0, 0)),
    ],
)
def test_matching_is_one_to_one(true, found, tally):
    assert overlaps(np.array([true]), np.array([found])).tally(0.5) == tally


def test_rois_become_labels(tmp_path):
    polygon = roifile.ImagejRoi.frompoints([[2, 2], [8, 2], [8, 6], [2, 6]], name="a")
    oval = roifile.ImagejRoi(
        roitype=roifile.ROI_TYPE.OVAL, left=10, top=10, right=20, bottom=20, name="b"
    )
    roifile.roiwrite(tmp_path / "RoiSet.zip", [polygon, oval])
    mask = read_mask(tmp_path / "RoiSet.zip", (24, 24))
    assert (mask[2:6, 2:8] == 1).all() and (mask == 1).sum() == 24
    assert (mask == 2).sum() == pytest.approx(78.5, abs=3)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((5, 9)), "shape"),
        (np.eye(8) / 2, "whole numbers"),
        (np.ones((8, 8)), "background"),
    ],
)
def test_what_is_no_mask_is_refused(tmp_path, mask, cause):
    with pytest.raises(MitoflowError, match=f"m.tif.*{cause}"):
        read_mask(save(tmp_path / "m.tif", mask), (8, 8))


@given(st.integers(0, 1000), st.booleans())
def test_pieces_agree_with_scikit_image(seed, diagonal):
    ids = np.random.default_rng(seed).integers(0, seed % 4 + 1, (9, 12)) * 5
    assert (pieces(ids, diagonal) == label(ids, connectivity=1 + diagonal)).all()
