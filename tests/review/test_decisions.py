"""Decisions add up, can be taken back, and reach the numbers and the labels."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest

import mitoflow
from mitoflow.errors import MitoflowError
from mitoflow.results.decided import reviewed_sources
from mitoflow.review.results import Results
from tests.revising import revise


def calls(out, field="f0"):
    return pd.read_csv(out / "nuclei.csv").query("field == @field").set_index("nucleus")


def first(results, call, field="f0"):
    return next(row for row in results.objects(field) if row["class"] == call)


def test_a_second_file_adds_to_the_first_and_undo_takes_back(out):
    before = (out / "conditions.csv").read_text()
    revise(out, "field,nucleus,decision,by\nf0,1,reject,A. Reviewer")
    outcome = revise(out, "well,replicate,decision\na2,1,Reject")
    assert calls(out)["class"][1] == "rejected"
    assert outcome.tables["fields"]["left_out"].tolist()[3] == "well rejected in review"

    revise(out, "field,nucleus,well,replicate,decision\nf0,1,,,undo\n,,A02,1,undo")
    assert (out / "conditions.csv").read_text() == before
    log = pd.read_csv(out / "review_log.csv")
    assert log["decision"].tolist() == ["reject", "reject", "undo", "undo"]
    assert log["by"][0] == "A. Reviewer" and not log["in_force"].any()
    assert pd.to_datetime(log["at"]).is_monotonic_increasing


def test_an_old_file_that_is_merged_late_or_twice_undoes_nothing_newer(out):
    saved = (
        "field,nucleus,decision,at\nf0,1,reject,2020-01-01T09:00Z\nf0,2,reject,2020-01-01T09:01Z"
    )
    Results(out).decide([{"field": "f0", "nucleus": 1, "decision": "irregular"}])
    for _ in range(2):
        revise(out, saved)
    assert calls(out)["class"][[1, 2]].tolist() == ["irregular", "rejected"]
    assert len(pd.read_csv(out / "review_log.csv")) == 3


def test_a_clock_that_runs_ahead_does_not_outlast_a_later_decision(out):
    revise(out, "field,nucleus,decision,at\nf0,1,reject,2999-01-01T00:00Z")
    revise(out, "field,nucleus,decision\nf0,1,irregular")
    assert calls(out)["class"][1] == "irregular"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("f0,1,,,irregular,", "nucleus 1 of f0 has two different decisions"),
        ("f0,,9000,9,add,", "outside the image"),
        ("f0,,5,,add,", "give the x and y"),
        ("f0,,50,50,remove,", "no micronucleus was added"),
        ("f0,2,,,reject,last week", "time cannot be read"),
    ],
)
def test_a_file_with_one_bad_row_adds_nothing(out, row, cause):
    with pytest.raises(MitoflowError, match=f"review.csv, line 3: .*{cause}"):
        revise(out, f"field,nucleus,x,y,decision,at\nf0,1,,,reject,\n{row}")
    assert not Results(out).log.history()


def test_a_missed_micronucleus_counts_once_and_can_be_taken_back(out):
    results, before = Results(out), pd.read_csv(out / "fields.csv").iloc[0]
    normal, holder = first(results, "normal"), first(results, "micronucleated")
    places = [{"field": "f0", "x": row["x"] + 12, "y": row["y"] + 3} for row in (normal, holder)]
    results.decide([place | {"decision": "add"} for place in (*places, places[0])])
    after = results.rebuild().tables["fields"].iloc[0]
    assert after["micronucleated"] == before["micronucleated"] + 1
    assert calls(out)["micronuclei"][[normal["nucleus"], holder["nucleus"]]].tolist() == [1, 2]
    scored = pd.read_csv(out / "micronuclei.csv").query("field == 'f0' and scored")
    assert len(scored) == calls(out)["micronuclei"].sum()

    results.decide([place | {"decision": "remove"} for place in places])
    assert results.rebuild().changes == []


def test_a_phenotype_is_a_decision_and_agreeing_is_a_label(out):
    results = Results(out)
    normal, holder = (
        first(results, "normal")["nucleus"],
        first(results, "micronucleated")["nucleus"],
    )
    rows = f"f0,{normal},mitotic\nf0,{holder},interphase\nf1,,reject"
    assert revise(out, f"field,nucleus,decision\n{rows}").tables["fields"]["mitotic"][0] == 1
    assert calls(out)["class"][[normal, holder]].tolist() == ["condensed", "micronucleated"]
    page = " ".join((out / "report.html").read_text("utf-8").split())
    assert "1 confirmed, 1 changed and 0 rejected" in page and "manually: 1 field." in page
    _, sources = reviewed_sources(out, results.analyser)
    assert [entry["name"] for entry, *_ in sources] == ["f0", "f2", "f3"]
    assert {row["nucleus"] for row in sources[0][2] if row["decided"]} == {normal, holder}


def test_rejecting_a_well_is_not_called_checking_by_eye(out):
    revise(out, "well,replicate,decision\nA02,1,reject")
    page = " ".join((out / "report.html").read_text("utf-8").split())
    assert "Rejected manually: 1 well. No individual call was reviewed by eye." in page


def test_a_rejected_well_stays_rejected_when_its_replicate_is_renamed(out, counted, tmp_path):
    revise(out, "well,replicate,decision\nA02,1,reject")
    sheet = pd.read_csv(counted[0] / "samples.csv").assign(replicate=["1", "1", "2", "2"])
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    left_out = revise(out, sheet="sheet.csv").tables["fields"]["left_out"]
    assert left_out.tolist() == ["", "", "", "well rejected in review"]


def test_a_decision_that_no_report_has_seen_yet_stops_a_recount(out, counted):
    Results(out).decide([{"field": "f0", "nucleus": 1, "decision": "reject"}])
    with pytest.raises(MitoflowError, match="f0 was reviewed"):
        mitoflow.count(counted[0] / "samples.csv", out, control="DMSO", diameter=26)


def test_writers_at_the_same_time_lose_nothing(out):
    def decide(field):
        results = Results(out)
        for nucleus in range(1, 11):
            results.decide([{"field": field, "nucleus": nucleus, "decision": "reject"}])

    with ThreadPoolExecutor() as pool:
        list(pool.map(decide, ["f0", "f1", "f2", "f3"]))
    assert len(Results(out).in_force()) == 40


def test_a_damaged_log_or_one_of_a_later_release_is_named(out):
    with closing(sqlite3.connect(out / "review.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(MitoflowError, match=r"review\.sqlite is in format 2"):
        revise(out)
    (out / "review.sqlite").write_text("x" * 200)
    with pytest.raises(MitoflowError, match=r"review\.sqlite cannot be used"):
        revise(out)


def test_the_most_instructive_are_the_doubtful_that_nobody_has_decided(out):
    results = Results(out)
    offered = results.most_instructive(100)
    assert len(offered) == 64
    assert {row["class"] for row in offered[:10]} == {"micronucleated"}
    assert len({row["field"] for row in offered[:10]}) > 2
    results.decide([offered[0] | {"decision": "normal"}, {"field": "f3", "decision": "reject"}])
    rest = [row for row in offered[1:] if row["field"] != "f3"]
    assert sorted(map(str, results.most_instructive(100))) == sorted(map(str, rest))
