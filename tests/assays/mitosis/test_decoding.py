from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.mitosis.decoder import DOUBT, UNLIKELY_START, decode, log_odds
from mitoflow.assays.mitosis.mitoses import mitoses
from mitoflow.assays.mitosis.stages import SIX, with_recovery, without_recovery
from mitoflow.errors import MitoflowError
from mitoflow.statistics.survival import kaplan_meier, median_duration


def digits(text):
    return np.array(list(map(int, text)))


def decoded(*tracks, parents=(-1,), graph=None):
    found = decode([np.eye(6)[digits(one)] for one in tracks], parents, SIX, graph)
    return ["".join(map(str, one)) for one in found]


@pytest.mark.parametrize(
    "path", ["000000", "00122334455000", "0012" + "3" * 500, "0012333222333445", "00122333330000"]
)
def test_what_cells_really_do_is_kept(path):
    assert decoded(path) == [path]


def test_an_impossible_frame_is_mended():
    assert decoded("000400011223353344550") == ["000000011223333344550"]


def test_daughters_carry_their_mother_on():
    assert decoded("0012233", "34550", "44550", parents=(-1, 0, 0))[1:] == ["44550"] * 2


def test_the_graph_is_a_parameter():
    assert decoded("000333", graph={"interphase": {"metaphase": 0.5}}) == ["000333"]
    with pytest.raises(MitoflowError, match="no stage 'rest'"):
        decoded("0", graph={"interphase": {"rest": 0.5}})


@given(st.integers(0, 10**6))
def test_no_path_is_likelier(seed):
    chances, steps = np.random.default_rng(seed).dirichlet([0.2] * 6, 4), log_odds(SIX)

    def worth(path):
        seen = np.log((1 - DOUBT) * chances[range(4), path] + DOUBT / 6).sum()
        return (
            seen
            + sum(steps[a, b] for a, b in pairwise(path))
            + np.log(UNLIKELY_START) * (path[0] > 0)
        )

    (path,) = decode([chances], [-1], SIX)
    assert worth(path) == pytest.approx(max(map(worth, product(range(6), repeat=4))))


@pytest.mark.parametrize(
    ("path", "length", "dna_after", "expected"),
    [
        ("0122334450", 10, 0.5, (2, 6, "divided", False)),
        ("0122334450", 10, 1.0, (2, 6, "slipped", False)),
        ("01223300", 8, 1.0, (2, 6, "slipped", False)),
        ("0122333", 7, 1.0, (2, 6, "unfinished", True)),
        ("0122333", 20, 1.0, (2, 6, "lost", True)),
        ("33344550", 8, 0.5, (0, 3, "divided", True)),
    ],
)
def test_fates(path, length, dna_after, expected):
    dna = np.append(np.ones(len(path) - 1), dna_after)
    (one,) = mitoses(np.arange(len(path)), digits(path), dna, len(path), SIX, length)
    assert (one.start, one.end, one.fate, one.censored) == expected
    assert one.frames_in["prometaphase"] + one.frames_in["metaphase"] == one.end - one.start


def test_the_recovery_to_interphase_is_mapped_back():
    labelled = digits("00112222221122")
    assert with_recovery(labelled, 3).tolist() == digits("00112220001122").tolist()
    assert without_recovery(with_recovery(labelled, 3)).tolist() == labelled.tolist()


@given(st.integers(0, 10**6))
def test_kaplan_meier_agrees_with_scipy(seed):
    from scipy.stats import CensoredData, ecdf

    random = np.random.default_rng(seed)
    durations, ended = random.integers(1, 9, 20), random.random(20) < 0.6
    times, lasting = kaplan_meier(durations, ended)
    assert lasting == pytest.approx(
        ecdf(CensoredData.right_censored(durations, ~ended)).sf.evaluate(times)
    )


def test_an_arrest_has_no_median():
    assert np.isnan(median_duration(np.array([5, 40, 40]), np.array([True, False, False])))
