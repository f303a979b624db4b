import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mitoflow.imaging.labels import Runs
from mitoflow.reports.packing import pack_runs, unpack_runs
from mitoflow.reports.pictures import displayed
from mitoflow.reports.views import Plane, keep_view, render


@given(
    arrays("i4", array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 1, 2, 70_000]))
)
def test_outlines_are_packed_without_loss(labels):
    assert np.array_equal(unpack_runs(pack_runs(Runs.of(labels)), labels.shape).dense(), labels)


@given(arrays("u1", (20, 20)), st.integers(0, 100), st.integers(101, 900))
def test_a_picture_is_the_same_in_any_type(pixels, black, white):
    first, *others = (
        displayed(pixels.astype(kind), black, white) for kind in ("u1", "u2", "i4", "f8")
    )
    assert all(np.array_equal(first, other) for other in others)
    assert not first[pixels <= black].any()


def test_a_served_window_has_the_levels_of_the_kept_picture():
    pixels, kept = np.add.outer(np.arange(64.0), np.arange(96.0)), {}
    view = keep_view(kept.__setitem__, [Plane.of(pixels)], 30)
    served = render(pixels, view["planes"][0], (10, 20, 30, 40))
    window, whole = (
        cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE).astype(int)
        for content in (served, kept["plane1"])
    )
    assert np.abs(window - whole[20:60, 10:40]).max() <= 3
