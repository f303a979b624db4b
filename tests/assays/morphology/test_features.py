import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from mitoflow.assays.morphology import foreground
from mitoflow.assays.morphology.delong import delong
from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.outlines import measure
from mitoflow.assays.morphology.simulation import draw_image
from pipelines.morphology.outlines import against_cp_measure, dice, outlined


@given(st.integers(0, 10**6))
def test_features_agree_with_cp_measure(seed):
    random = np.random.default_rng(seed)
    blobs = cv2.GaussianBlur(random.standard_normal((60, 60)), (0, 0), 2) > 0.02
    blobs = foreground.without_small(np.pad(blobs, 1), 12)
    cells = cv2.connectedComponents(blobs.view(np.uint8))[1]
    difference = against_cp_measure([(random.random(cells.shape, np.float32), cells)])["difference"]
    del difference["AreaShape_Orientation"]  # a symmetrical blob has none
    assert len(FEATURES) == 31
    assert max(difference.values()) < 0.01, max(difference, key=difference.get)


def test_real_outlines(public):
    fields = outlined(public("usiigaci"))
    assert max(against_cp_measure(fields[:1])["difference"].values()) < 0.01


def test_border_and_overlapping_cells_are_left_out():
    labels = np.zeros((100, 200), np.int32)
    for number, centre in [(1, (5, 50)), (2, (60, 50)), (3, (120, 50)), (3, (150, 50))]:
        cv2.circle(labels, centre, 15, number, -1)
    image = np.ones(labels.shape, np.float32)
    assert measure(image, labels, True).left_out == ["border", "", "overlapping"]


def test_the_papers_thresholds_find_cells_and_a_blank_image_has_none():
    drawn = draw_image(np.random.default_rng(0))
    assert dice(foreground.as_published(drawn.image, 100) > 0, drawn.labels > 0) > 0.6
    assert not foreground.as_published(np.full((64, 64), 9), 100).any()


def test_delong_by_hand():
    true, scores = np.array([1, 1, 1, 0, 0, 0], bool), np.array([9.0, 8, 3, 4, 2, 1])
    # The AUC is 8/9; each side's placements are 1, 1 and 2/3, whose variance is 1/27.
    assert delong(true, scores) == pytest.approx(2 * norm.sf((8 / 9 - 0.5) / (2 / 81) ** 0.5))
    assert delong(true, scores, 2 * scores) == 1
