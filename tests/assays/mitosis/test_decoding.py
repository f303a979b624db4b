from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.mitosis.decoder import DOUBT, UNLIKELY_START, decode, log_odds
from mitoflow.assays.mitosis.mitoses import Lineage, mitoses
from mitoflow.assays.mitosis.stages import DEAD, SIX, with_recovery, without_recovery
from mitoflow.errors import MitoflowError

NAMES = (*SIX, DEAD)


def digits(text):
    return np.array(list(map(int, text)))


def decoded(*tracks, parents=(-1,), graph=None, interval=5):
    found = decode([np.eye(7)[digits(track)] for track in tracks], parents, NAMES, graph, interval)
    return ["".join(map(str, stages)) for stages in found]


@pytest.mark.parametrize(
    "path", ["000000", "00122334455000", "0012" + "3" * 500, "0012333222333445", "00122333330000"]
)
def test_what_cells_really_do_is_kept(path):
    assert decoded(path) == [path]


def test_an_impossible_frame_is_mended():
    assert decoded("000400011223353344550") == ["000000011223333344550"]
    assert decoded("0012262222266666266") == ["0012222222266666666"]


@pytest.mark.parametrize(("interval", "path"), [(10, "001234500"), (15, "0023500"), (30, "003500")])
def test_frames_far_apart_may_skip_stages(interval, path):
    assert decoded(path, interval=interval) == [path]


def test_frames_close_together_may_not():
    assert decoded("0000035000000", interval=1) == ["0" * 13]


@pytest.mark.parametrize("interval", [0.1, 1, 5, 30, 120])
def test_at_any_interval_the_dead_stay_dead_and_anaphase_is_never_undone(interval):
    steps = log_odds(NAMES, minutes=interval)
    assert np.isinf(steps[-1, :-1]).all() and np.isinf(steps[4:6, 1:4]).all()
    assert np.isfinite(steps[range(5), range(1, 6)]).all()


def test_daughters_carry_their_mother_on():
    assert decoded("0012233", "34550", "44550", parents=(-1, 0, 0))[1:] == ["44550"] * 2


def test_the_graph_is_a_parameter():
    assert decoded("000333", graph={"interphase": {"metaphase": 0.5}}) == ["000333"]
    with pytest.raises(MitoflowError, match="no stage 'rest'"):
        decoded("0", graph={"interphase": {"rest": 0.5}})


@given(st.integers(0, 10**6))
def test_no_path_is_likelier(seed):
    probabilities, steps = np.random.default_rng(seed).dirichlet([0.2] * 6, 4), log_odds(SIX)

    def worth(path):
        seen = np.log((1 - DOUBT) * probabilities[range(4), path] + DOUBT / 6).sum()
        return (
            seen
            + sum(steps[a, b] for a, b in pairwise(path))
            + np.log(UNLIKELY_START) * (path[0] > 0)
        )

    (path,) = decode([probabilities], [-1], SIX)
    assert worth(path) == pytest.approx(max(map(worth, product(range(6), repeat=4))))


@pytest.mark.parametrize(
    ("path", "length", "dna_after", "expected"),
    [
        ("0122334450", 10, 0.5, (2, 6, "divided", False)),
        ("0122335550", 10, 1.0, (2, 6, "slipped", False)),
        ("01223300", 8, 1.0, (2, 6, "slipped", False)),
        ("012233000", 9, 0.5, (2, 6, "divided", False)),
        ("01223366", 8, 1.0, (2, 6, "died", False)),
        ("0122333", 7, 1.0, (2, 6, "unfinished", True)),
        ("0122333", 20, 1.0, (2, 6, "lost", True)),
        ("33344550", 8, 0.5, (0, 3, "divided", True)),
    ],
)
def test_fates(path, length, dna_after, expected):
    frames, stages = np.arange(len(path)), digits(path)
    dna = np.where(frames < expected[1], 1, dna_after)
    lineage = Lineage(frames, stages, np.eye(7)[stages], dna, len(path))
    (found,) = mitoses(lineage, NAMES, length - 1)
    assert (found.start, found.end, found.fate, found.censored) == expected
    assert sum(map(found.frames_in.get, SIX[2:4])) == found.end - found.start


def test_a_mitosis_between_two_frames_is_a_division_of_no_frames():
    stages = digits("000500")
    (found,) = mitoses(Lineage(np.arange(6), stages, np.eye(7)[stages], np.ones(6), 3), NAMES, 5)
    assert (found.start, found.end, found.fate, found.censored) == (3, 3, "divided", False)


@pytest.mark.parametrize(
    ("gap_before", "expected"),
    [(2, ("divided", False, 10)), (4, ("lost", True, 3)), (6, ("divided", True, 4))],
)
def test_a_start_or_an_end_in_the_dark_has_no_time(gap_before, expected):
    stages, frames = digits("0123450"), np.arange(7) + 6 * (np.arange(7) >= gap_before)
    (found,) = mitoses(Lineage(frames, stages, np.eye(7)[stages], np.ones(7), 7), NAMES, 12)
    assert (found.fate, found.start_seen, found.end) == expected


def test_at_the_edge_neither_a_start_nor_a_slippage_is_seen():
    stages = digits("0123300")
    lineage = Lineage(np.arange(7), stages, np.eye(7)[stages], np.ones(7), 7, cut=True)
    (found,) = mitoses(lineage, NAMES, 6)
    assert (found.fate, found.start_seen) == ("lost", False)


def test_the_recovery_to_interphase_is_mapped_back():
    labelled = digits("00112222221122")
    assert with_recovery(labelled, 3).tolist() == digits("00112220001122").tolist()
    assert without_recovery(with_recovery(labelled, 3)).tolist() == labelled.tolist()
