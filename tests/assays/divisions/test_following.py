import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mitoflow.assays.divisions.contrast import levelled
from mitoflow.assays.divisions.following import Follower, once_each
from mitoflow.assays.divisions.registration import Stage, spectrum
from mitoflow.assays.divisions.synthetic.movies import Mark, simulated_movie


@pytest.fixture(scope="module")
def movie():
    return simulated_movie(np.random.default_rng(2), 14, 256, optics="ring")


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=4, max_size=4))
def test_the_stage_is_followed_across_a_dark_frame(movie, corners):
    views = [frame[y : y + 190, x : x + 190] for frame, (x, y) in zip(movie.frames, corners)]  # noqa: B905
    views[2] = np.zeros_like(views[2])
    stage = Stage()
    offsets = np.array([stage.register(spectrum(levelled(view, 24)))[0] for view in views])
    expected = corners[0] - np.array(corners)
    assert np.abs(offsets - expected)[[1, 3]].max() < 4


def test_one_cell_that_moves_does_not_move_the_stage(movie):
    stage, bright = Stage(), 2 * int(movie.frames.max())
    for number in range(4):
        frame = cv2.circle(movie.frames[0].copy(), (60 + 15 * number, 99), 12, bright, -1)
        assert not stage.register(spectrum(levelled(frame, 24)))[0].any()


def test_a_cell_keeps_its_track_while_it_wanders_and_its_neighbour_has_another():
    follower = Follower(1)
    tracks = [
        follower.follow(frame, np.array([[50.0 + 5 * frame, 50], [50 + 5 * frame, 72]])).tolist()
        for frame in range(20)
        if frame != 7
    ]
    assert tracks == [[0, 1]] * 19
    assert follower.follow(40, np.array([[145.0, 50]])).tolist() == [2]


def test_a_cell_divides_once_however_long_it_waits_but_its_daughter_may_a_cycle_later():
    frames, tracks = np.array([2, 9, 20, 20, 90]), np.array([0, 0, 0, 1, 0])
    assert once_each(frames, tracks, np.array([0.6, 0.7, 0.9, 0.6, 0.6]), 1).tolist() == [2, 3, 4]


def test_a_simulated_division_is_one_round_cell_and_then_two(movie):
    divisions = movie.marks[movie.marks[:, 3] == Mark.DIVISION]
    inner = divisions[(divisions[:, 0] < 13) & (np.abs(divisions[:, 1:3] - 128) < 100).all(1)]
    assert len(inner) > 3
    for frame, x, y, _, diameter in inner:
        after = movie.marks[movie.marks[:, 0] == frame + 1]
        near = after[np.hypot(after[:, 1] - x, after[:, 2] - y) < 0.8 * diameter]
        assert np.sum(np.abs(near[:, 4] / diameter - 0.79) < 0.06) >= 2
