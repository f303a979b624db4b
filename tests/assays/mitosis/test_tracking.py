import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.mitosis.linking import Linker
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.assays.mitosis.tracking import as_tracks, keep_true_divisions, rejoin


def tracked(rows):
    """From rows of frame, x, y, DNA and stage."""
    nuclei = np.array([(*row[:4], 0) for row in rows], float)
    probabilities = np.eye(6)[[SIX.index(row[4]) for row in rows]]
    following = Linker(30, 5, TrackSettings()).successors(nuclei, probabilities, SIX)
    tracks = as_tracks(len(nuclei), following)
    for track in tracks:
        track.probabilities = probabilities[track.rows]
    return rejoin(keep_true_divisions(tracks, nuclei, SIX, 30, 5), nuclei, SIX, 30, 5)


def lineage(before, after, places=(80, 120)):
    """A cell splits beside one that is missed in a frame."""
    rows = []
    for frame in range(12):
        rows += [(frame, 300, 100, 9, "interphase")] * (frame != 6)
        if frame < 7:
            rows.append((frame, 100, 100, 8, before))
        else:
            rows += [(frame, x, 100, 4, after) for x in places]
    return [(len(track.rows), track.parent) for track in tracked(rows)]


def test_a_division_and_a_gap_are_linked():
    assert lineage("metaphase", "anaphase") == [(11, -1), (7, -1), (5, 1), (5, 1)]


def test_interphase_nuclei_that_come_apart_have_not_divided():
    assert {parent for _, parent in lineage("interphase", "interphase")} == {-1}


def test_the_lobes_of_a_slipped_cell_are_no_daughters():
    assert {parent for _, parent in lineage("metaphase", "interphase", (91, 109))} == {-1}
    assert lineage("metaphase", "interphase")[2:] == [(5, 1), (5, 1)]


def test_an_arrest_that_is_missed_for_a_while_is_one_track():
    rows = [(frame, 300, 100, 9, "interphase") for frame in range(15)]
    rows += [(frame, 100, 100, 8, "prometaphase") for frame in (*range(5), *range(9, 15))]
    assert sorted(len(track.rows) for track in tracked(sorted(rows))) == [11, 15]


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
def test_each_nucleus_is_in_at_most_one_track_which_runs_forwards(seed):
    random = np.random.default_rng(seed)
    frames = np.sort(random.integers(0, 5, 30))
    rows = [(frame, *random.uniform(1, 90, 3), random.choice(SIX)) for frame in frames]
    tracks = tracked(rows)
    rows = np.concatenate([track.rows for track in tracks])
    assert len(set(rows)) == len(rows)
    for track in tracks:
        before = tracks[track.parent].rows[-1:] if track.parent >= 0 else []
        assert (np.diff(frames[[*before, *track.rows]]) > 0).all()
