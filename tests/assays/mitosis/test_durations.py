import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.mitosis import false_arrests
from mitoflow.assays.mitosis.durations import duration_table, with_groups
from mitoflow.statistics.survival import Durations, kaplan_meier, median_duration, median_limits


@given(st.integers(0, 10**6))
def test_kaplan_meier_agrees_with_scipy(seed):
    from scipy.stats import CensoredData, ecdf

    random = np.random.default_rng(seed)
    durations, ended = random.integers(1, 9, 20), random.random(20) < 0.6
    times, lasting = kaplan_meier(durations, ended)
    assert lasting == pytest.approx(
        ecdf(CensoredData.right_censored(durations, ~ended)).sf.evaluate(times)
    )


@given(st.lists(st.integers(1, 30), min_size=1, max_size=30))
def test_without_censoring_it_is_the_plain_median(durations):
    ended = np.ones(len(durations), bool)
    assert median_duration(np.array(durations), ended) == np.median(durations)


def test_the_limits_of_the_leukaemia_trial():
    """The 6-MP arm of Freireich et al. 1963, whose log-log limits are 13 weeks and none."""
    ended, censored = (
        [6, 6, 6, 7, 10, 13, 16, 22, 23],
        [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35],
    )
    weeks, relapsed = np.array(ended + censored), np.arange(21) < 9
    assert median_duration(weeks, relapsed) == 23
    assert median_limits(weeks, relapsed) == pytest.approx((13, np.nan), nan_ok=True)


@pytest.mark.parametrize(("cells", "between"), [(8, 0), (40, 0), (40, 0.2)])
def test_the_intervals_hold_the_truth(cells, between):
    random, held = np.random.default_rng(0), []

    def timed(median):
        cultures = np.repeat(random.normal(0, between, 3), cells)
        minutes = median * np.exp(cultures + random.normal(0, 0.35, 3 * cells))
        seen = random.uniform(0, 600, 3 * cells)
        frames = np.floor(np.minimum(minutes, seen) / 5 + random.random(3 * cells))
        return Durations(5 * frames, minutes < seen, np.repeat([*"abc"], cells), 5)

    for _ in range(120):
        control, treated = timed(42.5), timed(127.5)
        median, ratio = control.median(), treated.ratio_to(control)
        held.append([median.low <= 42.5 <= median.high, 1 < ratio.low <= 3 and not ratio.high < 3])
    assert (np.mean(held, 0) >= 0.9).all()


def table(**conditions):
    """Each condition is one movie, with (minutes, fate, start seen) for each mitosis."""
    names = list(conditions)
    blank = dict.fromkeys(["arm", "time", "dose", "replicate", "role", "left_out"], "")
    fields = pd.DataFrame({"field": names, "condition": names, "interval": 5.0} | blank)
    fields = fields.assign(control=names[0], is_control=fields["field"] == names[0])
    rows = [
        {"field": name, "minutes": minutes, "fate": fate, "start_seen": seen}
        for name, mitoses in conditions.items()
        for minutes, fate, seen in mitoses
    ]
    return duration_table(with_groups(rows, fields, "minutes"), fields, "minutes").set_index(
        "condition"
    )


def divided(*minutes):
    return [(length, "divided", True) for length in minutes]


USUAL = divided(30, 35, 40, 40, 45, 45, 50, 55)


def test_mitoses_under_way_at_first_do_not_move_the_median():
    row = table(dmso=USUAL + [(45, "divided", False)] * 5).loc["dmso"]
    assert row[["mitoses", "timed", "censored", "median_minutes"]].tolist() == [13, 8, 5, 42.5]
    assert row["median_low"] < 42.5 < row["median_high"]


@pytest.mark.parametrize(
    ("diameter", "deaths", "fate", "decided", "withheld"),
    [
        (12, 15, "unfinished", None, True),
        (30, 90, "unfinished", None, True),
        (30, 15, "unfinished", None, False),
        (12, 0, "unfinished", None, False),
        (12, 15, "divided", None, False),
        (12, 15, "unfinished", True, False),
    ],
)
def test_an_arrest_is_withheld_where_dead_cells_could_be_it(
    diameter, deaths, fate, decided, withheld
):
    movie = dict.fromkeys(["arm", "time", "dose", "replicate", "role", "left_out"], "")
    movie |= dict.fromkeys(["field", "condition", "control"], "drug") | {"is_control": True}
    fields = pd.DataFrame([movie]).assign(interval=5, diameter=diameter, interphase_deaths=deaths)
    mitosis = {"field": "drug", "minutes": 40, "fate": "divided", "start_seen": True}
    rows = [mitosis] * 8 + [mitosis | {"minutes": 300, "fate": fate, "decided": decided}] * 9
    counted = with_groups(rows, fields, "minutes")
    row = duration_table(counted, fields, "minutes", false_arrests.causes(counted, fields)).loc[0]
    assert ("for a mitotic arrest" in row["flags"]) == withheld == np.isnan(row["median_low"])


def test_the_ratio_is_of_durations_and_a_death_ends_one():
    slow = [(3 * minutes, "died", True) for minutes, *_ in USUAL]
    row = table(dmso=USUAL, slow=slow).loc["slow"]
    assert 1.5 < row["duration_ratio_low"] < row["duration_ratio"] == 3 < row["duration_ratio_high"]


@pytest.mark.parametrize(
    ("mitoses", "cause"),
    [
        ([], "no mitosis was seen"),
        ([(200, "unfinished", False)] * 9, "already begun"),
        ([(200, "unfinished", True)] * 9, "not reached"),
        ([(20, "lost", True)] * 9 + USUAL, "lost by the tracker"),
        (divided(0, 0, 0, 0, 5), "between two frames"),
    ],
)
def test_a_condition_without_a_median_keeps_its_row_and_says_why(mitoses, cause):
    row = table(dmso=USUAL, drug=mitoses).loc["drug"]
    assert row[["median_minutes", "duration_ratio"]].isna().all() and cause in row["flags"]
    assert (row["duration_ratio_low"] > 3) == (cause == "not reached")
