"""The in vitro micronucleus test: verdicts from counts, histories, and once from images."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mitoflow
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints.conclusions import conclude
from mitoflow.assays.micronuclei.endpoints.history import Culture, read_history
from mitoflow.errors import MitoflowError
from mitoflow.statistics.experiment import with_controls
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise
from mitoflow.tables import read_frame
from tests.drawing import draw_field, save
from tests.running import run

MEASURES = [Measure("micronucleated", "micronucleated", "judged")]
RUN = {"model": {"hash": "abcdef0123456789"}, "control": "DMSO"}
DOSES = ["1 µM", "2 µM", "4 µM", "8 µM"]
FLAT, RISING = (1.0, 1.1, 0.9, 1.0), (1.1, 1.6, 2.5, 4.0)


def history(count=12, percent=1.0, arm="", time=""):
    events = [20 * percent * factor for factor in np.linspace(0.7, 1.3, count)]
    named = {"source": "", "culture": "", "image": "", "arm": arm, "time": time}
    return [Culture(**named, micronucleated=found, scored=2000) for found in events]


def judge(percents, ricc=(0.9, 0.8, 0.6, 0.45), withheld=(), without=(), **changes):
    """The tables of three replicates in which the vehicle has 1%, and has tripled."""
    groups = [("DMSO", "", "vehicle", 1.0, 1.0), ("MMC", "1 µM", "positive", 6.0, 0.7)]
    groups += [("DMSO", "", "start", 1.0, 0.0)]
    groups += [("X", dose, "", *rest) for dose, *rest in zip(DOSES, percents, ricc, strict=True)]
    given = {"cells": 2000, "days": 3, "history": history(), "vehicle": 1.0, "positive": 6.0}
    given |= {name: changes.pop(name) for name in given.keys() & changes}
    rows = [
        {"condition": condition, "dose": dose, "role": role, "replicate": str(day), "arm": "+S9"}
        | {"micronucleated": round(given["cells"] * given.get(role, percent) / 100) + day}
        | {"judged": given["cells"], "nuclei": 1000 + 2000 * growth}
        for condition, dose, role, percent, growth in groups
        for day in range(given["days"])
        if role not in without
    ]
    fields = pd.DataFrame(rows).assign(pixels=10**6, pixel_size=None, left_out="")
    fields, settings = with_controls(fields, None), CountSettings(**changes)
    causes = {
        key: {"micronucleated": ["focus is worse"]}
        for key in fields[["arm", "time", "condition", "dose"]].itertuples(False, None)
        if " ".join(key[2:]) in withheld
    }
    summary = summarise(fields, MEASURES, None, settings, withheld=causes)
    entries = [{"design": row, "fingerprint": ""} for row in rows]
    run = RUN | {"fields": entries, "history": given["history"]}
    return conclude(run, fields, summary, settings)[1]


def verdict(*arguments, **options):
    return judge(*arguments, **options)["verdicts"].iloc[0]


UNCLEAR = {
    "no history": ({"history": None}, "give --history"),
    "another arm's history": ({"history": history(arm="-S9")}, "only of: -S9"),
    "a vehicle outside its history": ({"history": history(percent=0.2)}, "Vehicle control within"),
    "no positive control": ({"without": ["positive"]}, "role `positive`"),
    "a failed positive control": ({"positive": 1.0}, "Positive control significantly"),
    "a withheld positive control": ({"withheld": ["MMC 1 µM"]}, "withheld (focus is worse)"),
    "too few cells": ({"cells": 600}, "1,800 in the control"),
    "two usable concentrations": ({"ricc": (0.9, 0.5, 0.3, 0.1)}, "4 µM, 8 µM (cytotoxic)"),
    "one culture": ({"days": 1}, "replicates or a control are missing"),
    "too little growth": ({"fewest_doublings": 2}, "1.58 population doublings"),
}


@pytest.mark.parametrize("case", UNCLEAR)
@pytest.mark.parametrize("percents", [FLAT, RISING])
def test_an_unacceptable_test_is_neither_and_says_what_was_missing(case, percents):
    options, cause = UNCLEAR[case]
    found = verdict(percents, **options)
    assert found["verdict"] == "neither" and cause in found["missing"]


def test_all_criteria_make_a_positive_none_a_negative_and_some_neither():
    assert verdict(RISING)["verdict"] == "clearly positive"
    assert (
        verdict(FLAT, history=history(arm="with S9", time="4 h"))["verdict"] == "clearly negative"
    )
    lone = verdict((1.0, 3.0, 1.0, 1.0))
    assert list(lone[["verdict", "significant_rise", "trend"]]) == ["neither", True, False]
    small = verdict((1.1, 1.2, 1.3, 1.4), cells=20_000)
    assert list(small[["verdict", "trend", "above_history"]]) == ["neither", True, False]
    assert verdict((1.0, 0.6, 0.3, 0.1))["verdict"] == "clearly negative"


def test_a_rise_at_a_cytotoxic_concentration_counts_for_nothing():
    tables = judge((1.0, 1.0, 1.0, 8.0), ricc=(0.9, 0.8, 0.7, 0.3))
    assert tables["verdicts"]["verdict"][0] == "clearly negative"
    curve = tables["benchmarks"].iloc[0]
    assert np.isnan(curve["bmc"]) and "cytotoxic: 8 µM" in curve["flags"]


def test_a_limit_dose_needs_no_cytotoxicity(monkeypatch):
    monkeypatch.setitem(globals(), "DOSES", ["250 µg/mL", "0.5 mg/mL", "1 mg/mL", "2000 µg/mL"])
    assert verdict(FLAT, ricc=(1, 1, 1, 1))["verdict"] == "clearly negative"


def test_a_plate_with_a_high_baseline_makes_no_trend_and_no_benchmark():
    wells = [("DMSO", "", "1", 20, 3000), ("DMSO", "", "2", 100, 3000)]
    wells += [("X", dose, "2", 100, 3000) for dose in DOSES[:3]] + [("X", DOSES[3], "2", 100, 300)]
    columns = ["condition", "dose", "plate", "micronucleated", "nuclei"]
    fields = pd.concat(pd.DataFrame(wells, columns=columns).assign(replicate=day) for day in "abc")
    fields = fields.reset_index().assign(judged=2000, pixels=10**6, pixel_size=None, left_out="")
    fields, settings = with_controls(fields, "DMSO"), CountSettings()
    run = RUN | {"fields": [{"design": {}, "fingerprint": ""}] * len(fields), "history": history()}
    _, tables = conclude(run, fields, summarise(fields, MEASURES, None, settings), settings)
    assert not tables["verdicts"]["trend"][0] and np.isnan(tables["benchmarks"]["bmc"][0])


def test_only_a_negative_needs_a_high_enough_dose_a_long_history_and_a_start():
    harmless = {"ricc": (1, 1, 1, 1)}
    for options in (harmless, {"history": history(5)}, {"without": ["start"]}):
        assert verdict(RISING, **options)["verdict"] == "clearly positive"
        assert verdict(FLAT, **options)["verdict"] == "neither"
    justified = verdict(FLAT, top_concentration_justified=True, **harmless)
    assert justified["verdict"] == "clearly negative"
    unknown = verdict((1, 1, 1, 4), ricc=(1, 1, 1, 0.2), without=["start"])
    assert unknown["verdict"] == "neither" and "loss of 53%" in unknown["missing"]


@given(st.integers(0, 3), st.sampled_from([FLAT, RISING]), st.sampled_from([0.0, 1.0, 30.0]))
def test_no_verdict_rests_on_a_withheld_comparison(place, percents, spoilt):
    changed = [spoilt if index == place else value for index, value in enumerate(percents)]
    tables = judge(changed, withheld=[f"X {DOSES[place]}"])
    expected = "neither" if percents == FLAT else "clearly positive"
    assert tables["verdicts"]["verdict"][0] == expected
    assert np.isnan(tables["benchmarks"]["bmc"][0]) == (percents == FLAT)


TABLES = {
    "counts": "experiment,micronucleated,scored\na,20,2000\nb,30,2000\nTotal,50,4000",
    "as typed": "Controls 2026\n\nDate;MN cells;Cells scored\na;20;2.000\nb;30;2 000",
    "percentages": "Study\tMicronucleated (%)\na\t1,0\nb\t1,5\nMean\t1,25",
    "signs": "frequency\n1%\n1.5 %",
    "fractions": "condition,measure,fraction\nDMSO,micronucleated,0.01\nDMSO,mitotic,0.04\n"
    "dmso,micronucleated,0.015\nMMC,micronucleated,0.08",
    "doses": "compound,dose,percent\nX,0,1\nX,5 µM,9\nX,,1.5",
    "roles": "role,mn,cells,model\nvehicle,20,2000,abcdef\npositive,99,2000,\nvehicle,30,2000,",
}
REFUSED = {
    "micronucleated\n20": "could be a count",
    "frequency\n0.8": "could be a count",
    "micronucleated,scored\n1.2,2000": "is not a count",
    "micronucleated,scored\n30,20": "line 2: 30 of 20",
    "micronucleated,scored,model\n20,2000,999999": "another model",
    "condition,percent\nA,1\nB,5": "several conditions",
    "day,value\n1,2": "no header row has a column `micronucleated`",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_history_is_read_as_laboratories_type_it(tmp_path, name):
    (path := tmp_path / "history.csv").write_text(TABLES[name], "utf-8")
    cultures = read_history([path, path], RUN)
    assert [culture["micronucleated"] for culture in cultures] == pytest.approx([20, 30])
    assert [culture["scored"] for culture in cultures] == [2000, 2000]


@pytest.mark.parametrize("text", REFUSED)
def test_an_unclear_history_is_refused(tmp_path, text):
    (path := tmp_path / "history.csv").write_text(text)
    with pytest.raises(MitoflowError, match=REFUSED[text]):
        read_history([path], RUN)


def culture(path, seed, frequency, tenths):
    """Up to 100 nuclei in ten rows, of which so many are filled."""
    image = draw_field(seed, (420, 420), 20, frequency).image
    image[42 * tenths :] = np.random.default_rng(seed).normal(300, 30, image[42 * tenths :].shape)
    return str(save(path, image))


def test_a_two_arm_dose_series_goes_from_images_to_its_verdicts(tmp_path):
    earlier = [
        {"image": culture(tmp_path / f"old/{day}.tif", 100 + day, 0.05, 10), "replicate": day}
        for day in range(10)
    ]
    mitoflow.count(pd.DataFrame(earlier), tmp_path / "earlier/spring", workers=1)

    # The dose, the density, and the frequency with S9. At 27 µM RICC is 17%, and the loss 50%.
    series = [(1, 10, 0.08), (3, 9, 0.2), (9, 7, 0.4), (27, 5, 0.6)]
    groups = [("DMSO", "", "start", "", 4, 0.05)]
    for s9 in ("yes", "no"):
        groups += [("DMSO", "", "vehicle", s9, 10, 0.05), ("MMC", 0.1, "positive", s9, 8, 0.4)]
        groups += [
            ("CP", dose, "", s9, density, raised if s9 == "yes" or dose == 27 else 0.05)
            for dose, density, raised in series
        ]
    rows = [
        (culture(tmp_path / f"{number}_{day}.tif", 7 * number + day, rate, density), day, *design)
        for number, (*design, density, rate) in enumerate(groups)
        for day in range(3)
    ]
    header = ["image", "Rep", "Compound", "Dose (µM)", "role", "S9"]
    pd.DataFrame(rows, columns=header).to_csv(sheet := tmp_path / "sheet.csv", index=False)
    out, few = tmp_path / "earlier/now", ["--set", "fewest_nuclei=200", "--workers", "1"]
    printed = run("mitoflow", "count", sheet, "--out", out, "--history", tmp_path / "earlier", *few)
    assert "CP (with S9): clearly positive" in printed
    assert "CP (without S9): clearly negative, up to 9 µM" in printed
    page = (out / "report.html").read_text("utf-8")
    assert (
        "clearly negative, up to 9 µM" in page and "Control chart: 10 historical cultures" in page
    )

    top = read_frame(out / "conditions.csv").query(
        "dose == '27 µM' and measure == 'micronucleated'"
    )
    assert top["ricc"].between(0.1, 0.25).all() and top["flags"].str.contains("cytotoxic").all()
    with_s9, without = read_frame(out / "benchmarks.csv").itertuples()
    assert with_s9.bmc_low < 0.9 < with_s9.bmc_high < 3 and np.isnan(without.bmc)

    # The history now holds these results too, which must not be judged against themselves.
    run("mitoflow", "report", out, "--history", tmp_path / "earlier")
    assert len(read_frame(out / "history.csv")) == 10
    other = shutil.copytree(tmp_path / "earlier/spring", tmp_path / "other")
    stored, current = (json.loads((folder / "run.json").read_bytes()) for folder in (other, out))
    assert len(read_history([other / "fields.csv", tmp_path / "earlier/spring"], current)) == 10
    assert len(read_history([out / "history.csv"], current)) == 10
    stored["parameters"]["scoring"]["largest_micronucleus"] = 0.5
    for cause in ("largest_micronucleus 0.5", "another model"):
        (other / "run.json").write_text(json.dumps(stored))
        with pytest.raises(MitoflowError, match=cause):
            mitoflow.count(sheet, history=other)
        stored["model"]["hash"] = "0" * 64
