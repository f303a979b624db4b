import numpy as np
import pytest

from mitoflow.assays.divisions.contrast import levelled
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.published.candidates import bright_regions, follow
from mitoflow.assays.divisions.published.patches import binarised, centring
from mitoflow.assays.divisions.simulation import culture
from mitoflow.assays.divisions.svm.features import features

CAMERAS = {
    "grey": lambda frame: frame,
    "dark": lambda frame: frame // 3,
    "16 bits": lambda frame: frame.astype(np.uint16) * 200 + 3000,
    "colour": lambda frame: (frame[..., None] * [0.8, 0.85, 1]).astype(np.uint8),
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_candidates_hold_every_rounded_cell(camera):
    drawn = culture(np.random.default_rng(1), 4, chance=0.03)
    number = int(drawn.points[-1, 0])
    marked = drawn.points[drawn.points[:, 0] == number]
    found = bright_regions(levelled(CAMERAS[camera](drawn.frames[number]), 24, with_colour=True))
    points = np.column_stack([np.full(len(found), number), found[:, :2]])
    assert len(set(Extent(range(4), (384, 512)).near(marked, points, 0, 12)[:, 0])) == len(marked)
    assert len(found) < 80


def test_a_place_follows_the_nearest_centroid_within_its_patch():
    following = np.array([[60.0, 50, 1], [54, 52, 1], [117, 100, 1]])
    assert follow(np.array([[50.0, 50], [100, 100]]), following).tolist() == [[54, 52], [100, 100]]


def test_the_brightest_cluster_is_centred():
    y, x = np.indices((32, 32))
    disc = np.hypot(x - 20, y - 12) < 6
    mask = binarised(np.where(disc, 200, 60).astype(np.uint8))
    assert (mask == disc).all()
    assert centring(mask) == pytest.approx((4.5, -3.5))


def test_there_are_211_features_and_gabor_filters_tell_direction():
    stripes = np.tile(np.sin(np.arange(32) * np.pi / 4, dtype=np.float32), (32, 1))
    across, down = features(np.stack([stripes, stripes.T]))
    assert len(across) == 211
    assert (across[3:27].argmax(), down[3:27].argmax()) == (12, 15)
