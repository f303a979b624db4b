import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.mitosis.linking import Linker
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.assays.mitosis.tracking import as_tracks, keep_true_divisions


def tracked(rows):
    """From rows of frame, x, y, DNA and stage."""
    nuclei = np.array([(*row[:4], 0) for row in rows], float)
    probabilities = np.eye(6)[[SIX.index(row[4]) for row in rows]]
    following = Linker(30, 5, TrackSettings()).successors(nuclei, probabilities, SIX)
    tracks = as_tracks(len(nuclei), following)
    for track in tracks:
        track.probabilities = probabilities[track.rows]
    return keep_true_divisions(tracks, nuclei, SIX)


def lineage(before, after):
    """A cell splits beside one that is missed in a frame."""
    rows = []
    for frame in range(12):
        rows += [(frame, 300, 100, 9, "interphase")] * (frame != 6)
        if frame < 7:
            rows.append((frame, 100, 100, 8, before))
        else:
            rows += [(frame, x, 100, 4, after) for x in (80, 120)]
    return [(len(track.rows), track.parent) for track in tracked(rows)]


def test_a_division_and_a_gap_are_linked():
    assert lineage("metaphase", "anaphase") == [(11, -1), (7, -1), (5, 1), (5, 1)]


def test_interphase_nuclei_that_come_apart_have_not_divided():
    assert {parent for _, parent in lineage("interphase", "interphase")} == {-1}


@pytest.mark.parametrize("dark", [(), (3, 4, 5), range(2, 9)])
def test_a_shaken_stage_a_flickering_lamp_and_dark_frames_break_no_track(dark):
    random = np.random.default_rng(1)
    cells = np.array([*np.ndindex(5, 5)]) * 45 + random.uniform(-8, 8, (25, 2))
    amounts, rows = random.uniform(5, 15, 25), []
    for frame in sorted(set(range(10)) - set(dark)):
        shift, gain = random.normal(0, 22, 2), random.uniform(0.4, 1)
        for place, amount in zip(cells + shift, amounts * gain, strict=True):
            rows.append((frame, *place, amount, "interphase"))
    tracks = tracked(rows)
    assert len(tracks) == 25 and all(len(set(track.rows % 25)) == 1 for track in tracks)


@given(st.integers(0, 10**6))
def test_each_nucleus_is_in_one_track_that_runs_forwards(seed):
    random = np.random.default_rng(seed)
    frames = np.sort(random.integers(0, 5, 30))
    rows = [(frame, *random.uniform(1, 90, 3), random.choice(SIX)) for frame in frames]
    tracks = tracked(rows)
    assert sorted(np.concatenate([track.rows for track in tracks])) == list(range(30))
    for track in tracks:
        before = tracks[track.parent].rows[-1:] if track.parent >= 0 else []
        assert (np.diff(frames[[*before, *track.rows]]) > 0).all()
