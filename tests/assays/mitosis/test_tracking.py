import numpy as np

from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.assays.mitosis.tracking import STRETCH, keep_true_divisions, link


def lineage(stage_before, stage_after):
    """A cell splits where two stretches meet, beside one that is missed in a frame."""
    rows = []
    for frame in range(STRETCH + 20):
        rows += [(frame, 300, 100, 9, 0)] * (frame != STRETCH - 1)
        rows += (
            [(frame, 100, 100, 8, 0)]
            if frame < STRETCH
            else [(frame, x, 100, 4, 0) for x in (80, 120)]
        )
    nuclei = np.array(rows, float)
    tracks = link(nuclei, 30, TrackSettings())
    for track in tracks:
        tracks_stage = stage_after if track.parent >= 0 else stage_before
        track.probabilities = np.eye(6)[[SIX.index(tracks_stage)] * len(track.rows)]
    return [(len(one.rows), one.parent) for one in keep_true_divisions(tracks, nuclei, SIX)]


def test_a_division_and_a_gap_are_linked_across_stretches():
    assert lineage("metaphase", "anaphase") == [(69, -1), (50, -1), (20, 1), (20, 1)]


def test_interphase_nuclei_that_come_apart_have_not_divided():
    assert lineage("interphase", "interphase") == [(69, -1), (70, -1), (20, -1)]
