import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.divisions.events import UNSURE, Extent, strongest, tally
from mitoflow.imaging.matching import Tally

EXTENT = Extent(range(30), (200, 200))


@pytest.mark.parametrize(
    ("labels", "events", "expected"),
    [
        ([(10, 99, 99)], [(13, 119, 99)], Tally(1, 1, 1)),
        ([(10, 99, 99)], [(14, 99, 99)], Tally(0, 1, 1)),
        ([(10, 99, 99)], [(10, 120, 99)], Tally(0, 1, 1)),
        ([(10, 99, 99)], [(10, 99, 99), (11, 99, 99)], Tally(1, 2, 1)),
        ([(10, 90, 99), (10, 120, 99)], [(10, 101, 99), (10, 75, 99)], Tally(2, 2, 2)),
        ([(10, 20, 99)], [(10, 30, 99)], Tally()),
        ([(10, 30, 99)], [(10, 20, 99)], Tally(1, 1, 1)),
        ([(27, 99, 99)], [(2, 99, 99)], Tally()),
        ([], [], Tally()),
    ],
)
def test_the_scoring_rule(labels, events, expected):
    assert tally(np.reshape(labels, (-1, 3)), np.reshape(events, (-1, 3)), EXTENT) == expected


def test_an_event_at_an_unsure_label_is_neither_right_nor_wrong():
    labels = np.array([(10, 99, 99, UNSURE), (20, 99, 99, UNSURE)])
    assert tally(labels, labels[:1, :3], EXTENT) == Tally()


@given(st.integers(0, 10**6))
def test_events_stand_apart_and_stand_for_every_candidate(seed):
    random = np.random.default_rng(seed)
    points, scores = random.integers(0, [30, 90, 90], (60, 3)), random.random(60)
    kept = strongest(points, scores, 0.4, EXTENT)
    close = (abs(points[:, None, 0] - points[kept, 0]) <= 4) & (
        np.linalg.norm(points[:, None, 1:] - points[kept, 1:], axis=2) <= 20
    )
    assert (close[kept] == np.eye(len(kept))).all()
    assert (close & (scores[kept] >= scores[:, None]))[scores >= 0.4].any(1).all()
