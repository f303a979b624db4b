"""The shipped model, from movies to tables."""

from pathlib import Path

import cv2
import geff
import numpy as np
import pandas as pd
import pytest
from geff.validate.data import ValidationConfig

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.mitosis.importer import import_labels
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.simulation import ANAPHASE, culture
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.resample import squares
from mitoflow.imaging.stacks import write_stack
from mitoflow.mlops.pyfunc import ImageModel
from mitoflow.storage import read_json, write_json
from tests.assays.mitosis.movies import PITCH, arrested, dividing, movie
from tests.revising import revise

SCRIPTS = [dividing(60), dividing(-20), arrested(30, 120), arrested(60, 90, "dead"), arrested(90)]
SCRIPTS += [{"dead": 100}, {"dead": 0}, {}]
# Of the first five: start and end in minutes, fate, and whether the start was seen.
TRUTH = [(60, 100, "divided", True), (0, 20, "divided", False), (30, 150, "slipped", True)]
TRUTH += [(60, 150, "died", True), (90, 200, "unfinished", True)]


def by_cell(mitoses):
    return mitoses.set_index((mitoses["y"] - 20) // PITCH * 4 + (mitoses["x"] - 20) // PITCH)


@pytest.mark.parametrize(("interval", "drift"), [(2, 0), (5, 12), (15, 0), (30, 0)])
def test_each_fate_at_any_interval(interval, drift):
    frames = movie(SCRIPTS, 200, interval, drift=drift)
    if drift:
        frames[14:17] = 200
    tables = mitoflow.predict("mitosis", frames, interval=interval)
    found = by_cell(tables["mitoses"]).sort_index()
    assert found.index.tolist() == [0, 1, 2, 3, 4]
    assert [*zip(found["fate"], found["start_seen"], strict=True)] == [row[2:] for row in TRUTH]
    errors = interval * found[["start", "end"]].to_numpy() - [row[:2] for row in TRUTH]
    assert np.abs(errors).max() <= max(interval, 6)
    assert found["daughters"].tolist() == [2, 2, 0, 0, 0]
    assert tables["fields"]["dark_frames"][0] == (3 if drift else 0)


def test_frames_out_of_focus_end_no_arrest():
    frames = movie([arrested(20), arrested(30), {}, {}], 120, 5)
    frames[12:16] = [cv2.GaussianBlur(frame, (0, 0), 4) for frame in frames[12:16]]
    found = mitoflow.predict("mitosis", frames, interval=5)["mitoses"]
    assert found["fate"].tolist() == ["unfinished"] * 2


def test_a_screen_states_the_ratio_of_durations_and_keeps_every_condition():
    rows, lengths = ["image,condition,replicate"], np.array([30, 40, 40, 50])
    for name, arrest in {"dmso": 1, "slow": 3, "taxol": 20, "starved": 0}.items():
        scripts = [dividing(20, arrest * length) if arrest else {} for length in lengths]
        for replicate in (1, 2):
            frames = movie(scripts, 220 if arrest else 40, 10, replicate)
            write_stack(Path(f"{name}{replicate}.tif"), frames, len(frames), 10)
            rows.append(f"{name}{replicate}.tif,{name},{replicate}")
    Path("sheet.csv").write_text("\n".join(rows))
    tables = mitoflow.predict("mitosis", "sheet.csv", "out", control="dmso")
    control, slow, starved, taxol = tables["durations"].to_dict("records")
    assert control["median_low"] < control["median_minutes"] == 40 < control["median_high"]
    assert slow["duration_ratio_low"] < slow["duration_ratio"] == 3 < slow["duration_ratio_high"]
    assert (starved["mitoses"], starved["flags"]) == (0, "no mitosis was seen")
    assert np.isnan(taxol["median_minutes"]) and taxol["unfinished"] == 8
    assert tables["conditions"].set_index("condition")["fold_change"]["taxol"] < 0.2
    page = Path("out/report.html").read_text()
    assert "3.00 times as long" in page and "but at least" in page


def test_the_simulated_movie_gives_each_mitosis_once_and_its_lineages_as_geff():
    drawn = culture(np.random.default_rng(77))
    write_stack(Path("m.tif"), drawn.frames, len(drawn.frames), 5)
    tables = mitoflow.predict("mitosis", "m.tif", "out")
    found, divided = tables["mitoses"], [c for c in drawn.cells if ANAPHASE in c.stages]
    assert found["fate"].tolist() == ["divided"] * len(divided)
    for cell in divided:
        start, end = (int(np.argmax(cell.stages == stage)) for stage in (2, ANAPHASE))
        x, y = cell.places[start, 0]
        row = found.loc[np.hypot(found["x"] - x, found["y"] - y).idxmin()]
        assert abs(row["start"] - start) <= 1 and abs(row["end"] - end) <= 1
        assert row["minutes"] == 5 * (row["end"] - row["start"])
        assert row["minutes"] == row["prometaphase_minutes"] + row["metaphase_minutes"]
    assert found.filter(regex="^(pro|ana|telo)phase_").isna().all(axis=None)
    page = Path("out/report.html").read_text()
    assert "prophase, anaphase, telophase are withheld" in page
    assert page.count('<a href="#field=m&amp;object=1"') == 3  # the rows of a mother and daughters

    checks = ValidationConfig(graph=True, tracklet=True, lineage=True)
    graph, _ = geff.read("out/lineages/m.geff", data_validation=checks)
    assert [node["x"] for node in graph.nodes.values()] == tables["stages"]["x"].tolist()
    assert sum(count == 2 for _, count in graph.out_degree) == len(divided)
    assert sum(count == 0 for _, count in graph.in_degree) == len(drawn.cells)

    import_labels(Path("out"), Path("set"), ImportOptions(everything=True))
    imported = sequences(Path("set"))
    assert len(imported) == len(drawn.cells) + len(divided)
    assert len({sequence.group for sequence in imported}) == len(drawn.cells)
    assert min(len(sequence.load().stages) for sequence in imported) >= len(drawn.frames) - 1


@pytest.mark.parametrize(("script", "side"), [(0, 96), (0, 40), (2, 96), (3, 96), (7, 96)])
def test_a_stack_of_one_cell(script, side):
    middle = np.full((1, 2), PITCH / 2 + 20)
    frames = [squares(frame, middle, 60)[0] for frame in movie([SCRIPTS[script]], 200, 10)]
    stack = np.array([cv2.resize(frame, (side, side)) for frame in frames])
    tables = mitoflow.predict("mitosis", stack, crops=True, interval=10)
    found = tables["mitoses"][["start", "end", "fate"]].to_numpy().tolist()
    assert found == [[row[0] / 10, row[1] / 10, row[2]] for row in TRUTH[script : script + 1]]
    assert len(ImageModel(Method.named("mitosis").shipped).predict(stack)) == len(stack)


def test_equalised_crops_that_divide_have_not_slipped(public):
    def real(stage, count):
        paths = sorted(public(f"h2b-crops/**/{stage}").iterdir())
        return [cv2.imread(str(path))[..., 2] for path in random.choice(paths, count)]

    random = np.random.default_rng(1)
    script = [("inter", 4), ("pro", 2), ("prometa", 3), ("meta", 4), ("lateana", 2), ("telo", 3)]
    stacks = [np.concatenate([real(*step) for step in [*script, ("inter", 4)]]) for _ in range(8)]
    row = mitoflow.predict("mitosis", stacks, crops=True, interval=5)["durations"].loc[0]
    assert row["divided"] >= 7 and abs(row["median_minutes"] - 35) <= 10


def test_an_empty_movie_is_left_out_with_its_cause():
    tables = mitoflow.predict("mitosis", np.random.default_rng(0).normal(100, 3, (3, 200, 200)))
    assert tables["stages"].empty and tables["mitoses"].empty
    assert "no nucleus" in tables["fields"]["left_out"][0]
    assert tables["durations"]["flags"][0].startswith("withheld")


def test_transmitted_light_is_refused(public):
    with pytest.raises(MitoflowError, match=r"no fluorescent nuclei.*predict divisions"):
        mitoflow.predict("mitosis", public("hacat/**/PhC"), interval=15)


def imported_stages():
    import_labels(Path("out"), Path("set"), ImportOptions())
    return [sequence.load().stages for sequence in sequences(Path("set"))]


def test_figures_and_labels_follow_the_decisions():
    frames = movie(SCRIPTS, 200, 10)
    for name, stack in (("kept", frames), ("spoilt", frames[:12, ::-1])):
        write_stack(Path(f"movies/{name}.tif"), stack, len(stack), 10)
    found = mitoflow.predict("mitosis", "movies", "out")["mitoses"]
    number = by_cell(found.query("field == 'kept'"))["mitosis"]
    with pytest.raises(MitoflowError, match="nothing was reviewed"):
        imported_stages()
    decisions = {number[2]: "reject", number[4]: "died", number[0]: "divided"}
    lines = [f"kept,{mitosis},{decision}" for mitosis, decision in decisions.items()]
    lines += ["spoilt,1,died", "spoilt,,reject"]
    after = revise("out", "\n".join(["field,mitosis,decision", *lines])).tables
    counts = after["durations"].loc[0, ["mitoses", "divided", "slipped", "died", "censored"]]
    assert counts.tolist() == [4, 2, 0, 2, 1]
    assert after["fields"]["exits"][0] == 4
    stages = pd.read_csv("out/stages.csv").query("field == 'kept'")
    assert set(by_cell(stages)["stage"][2]) == {"interphase"}

    taught = imported_stages()
    assert sum(set(stages) == {"interphase"} and len(stages) > 10 for stages in taught) == 1
    assert sum("anaphase" in stages for stages in taught) == 2  # the two daughters of one
    assert sum(stages.count("dead") for stages in taught) == 1
    assert not list(Path("set").rglob("spoilt*"))


def test_a_record_of_release_0_4_0_is_revised():
    mitoflow.predict("mitosis", movie([dividing(20), {}], 120, 10), "out", interval=10)
    record = read_json(path := Path("out/records/array_1.json"))
    del record["strips"], record["view"], record["dark_frames"], record["mitoses"]["score"]
    write_json(path, record)
    tables = revise("out", "field,mitosis,decision\narray_1,1,slipped").tables
    assert tables["durations"].loc[0, ["slipped", "median_minutes"]].tolist() == [1, 40]
