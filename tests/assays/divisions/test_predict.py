import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.divisions.clips import CETRES_FIRST, part_of, whole_clip
from mitoflow.assays.divisions.contrast import levelled
from mitoflow.assays.divisions.events import UNSURE, tally
from mitoflow.assays.divisions.importer import import_labels
from mitoflow.assays.divisions.simulation import culture
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.stacks import write_stack
from mitoflow.inference.models import open_model
from tests.revising import revise
from tests.running import run


@pytest.fixture(scope="module")
def drawn():
    return culture(np.random.default_rng(3), 24, chance=0.01, speed=2)


def test_the_shipped_model_is_the_one_that_the_study_scored():
    results = json.loads(
        (Path(__file__).parents[3] / "pipelines/divisions/results.json").read_text()
    )
    assert open_model(Method.named("divisions").shipped).hash == results["sequence"]["model"]


def test_real_divisions_are_found(public):
    clip = part_of(whole_clip(public("cetres/data/cetres.b")), range(346 - CETRES_FIRST, 80))
    found = mitoflow.predict("divisions", clip.files[clip.extent.frames.start :])["divisions"]
    points = found[["frame", "x", "y"]].to_numpy() + np.array([clip.extent.frames.start, 0, 0])
    assert tally(clip.divisions, points, clip.extent).f1 > 0.9


def test_the_rate_and_the_wound_in_real_units(drawn):
    tables = mitoflow.predict(
        "divisions",
        drawn.frames,
        wound=True,
        interval=12,
        pixel_size=2,
    )
    (movie,) = tables["fields"].to_dict("records")
    assert movie["divisions"] == tables["divisions"]["counted"].sum() > 5
    sheet = (512 - 50 - 2 * drawn.half_gap[3:-3]).sum() * (384 - 50)  # px, over the judged frames
    assert movie["exposure"] == pytest.approx(sheet * 2**2 / 1e6 * 0.2, rel=0.1)
    assert tables["conditions"]["rate"][0] == pytest.approx(movie["divisions"] / movie["exposure"])
    assert movie["edge_speed"] == pytest.approx(2 * 2 / 0.2, rel=0.15)
    assert movie["closure"] == pytest.approx(1 - drawn.half_gap[-1] / drawn.half_gap[0], abs=0.1)
    assert tables["distances"]["divisions"].sum() == movie["divisions"]
    events = tables["divisions"]
    from_edge = abs(events["x"] - 256) - drawn.half_gap[events["frame"]]
    assert np.median(abs(events["distance"] - 2 * from_edge)) < 25


@pytest.mark.parametrize(("interval", "why"), [(60, "60 minutes apart"), (None, "--interval")])
def test_without_close_frames_there_is_no_rate(drawn, interval, why):
    tables = mitoflow.predict("divisions", drawn.frames, interval=interval)
    assert why in tables["fields"]["left_out"][0]
    assert tables["conditions"]["rate"].isna().all()
    assert tables["fields"]["division_rate"].isna().all()
    assert tables["conditions"]["divisions"][0] == tables["divisions"]["counted"].sum() > 5


@pytest.mark.parametrize("blank", [False, True])
def test_a_movie_without_divisions_gives_an_empty_table(drawn, blank):
    noise = np.random.default_rng(0).normal(0, 1.5, (12, 384, 512))
    still = (noise + (50 if blank else drawn.frames[8])).clip(0, 255).astype(np.uint8)
    events = mitoflow.predict("divisions", still, wound=True, interval=10)["divisions"]
    assert list(events.columns[:4]) == ["frame", "x", "y", "score"]
    assert events.empty


def test_levels_follow_the_cells_and_not_the_camera(drawn):
    frame = drawn.frames[5]
    deep = levelled(frame.astype(np.uint16) * 100 + 900, 24).grey
    assert abs(deep.astype(int) - levelled(frame, 24).grey).mean() < 1


def test_a_screen_its_failures_and_its_corrections(tmp_path, drawn):
    rows = ["movie,condition,replicate"]
    for number in range(4):
        write_stack(tmp_path / f"{number}.tif", drawn.frames[4 * number :][:12], 12, 10)
        rows.append(f"{number}.tif,{['DMSO', '<b>drug'][number % 2]},{number // 2}")
    (tmp_path / "cut").mkdir()
    for number in range(9):
        cv2.imwrite(f"cut/{number}.png", drawn.frames[number])
    Path("cut/4.png").write_bytes(Path("cut/4.png").read_bytes()[:5000])
    Path("sheet.csv").write_text("\n".join([*rows, "cut,DMSO,0"]))
    command = "mitoflow", "predict", "divisions", "sheet.csv", "--out", "out", "--control", "dmso"
    assert "4.png: cannot be read" in run(*command, status=1)
    assert 0 < pd.read_csv("out/conditions.csv")["p_value"][1] <= 1
    page = Path("out/report.html").read_text()
    assert page.count('alt="map of divisions"') == 4
    assert "<b>drug" not in page

    with pytest.raises(MitoflowError, match="has not been changed"):
        import_labels(tmp_path / "out", tmp_path / "set", ImportOptions())
    with Path("out/labels.csv").open("a") as labels:
        labels.write("2,6,101,102,other\n")
    assert "labels.csv was edited" in run(*command, status=2)
    run("mitoflow", "report", "out")
    assert "holds results of divisions" in run(
        "mitoflow", "count", "0.tif", "--out", "out", status=2
    )
    import_labels(tmp_path / "out", tmp_path / "set", ImportOptions())
    clip = whole_clip(tmp_path / "set/2")
    assert [6, 101, 102, 0] in clip.points.tolist()
    assert (clip.interval, len(clip.movie)) == (10, 12)


def test_an_option_of_another_assay_is_refused(drawn):
    with pytest.raises(MitoflowError, match="does not use --crops"):
        mitoflow.predict("divisions", drawn.frames, crops=True)


def test_a_drifting_stage_does_not_close_the_wound():
    still = culture(np.random.default_rng(4), 6, speed=0).frames
    drifting = np.stack([frame[:, 12 * n : 12 * n + 430] for n, frame in enumerate(still)])
    assert (
        abs(mitoflow.predict("divisions", drifting, wound=True)["frames"]["closure"]).max() < 0.06
    )


def test_a_rejected_division_leaves_the_rate_and_a_second_run_resumes(drawn):
    write_stack(Path("m.tif"), drawn.frames[:12], 12, 10)
    before = mitoflow.predict("divisions", "m.tif", "out")
    written = Path("out/records/m.json").stat().st_mtime_ns
    number = before["divisions"]["counted"].idxmax() + 1
    outcome = revise("out", f"field,division,decision\nm,{number},reject")
    assert outcome.changes == ["1 division from division to rejected"]
    after = mitoflow.predict("divisions", "m.tif", "out")
    assert Path("out/records/m.json").stat().st_mtime_ns == written
    counted, exposure = before["fields"].loc[0, ["divisions", "exposure"]]
    assert after["conditions"]["rate"][0] == pytest.approx((counted - 1) / exposure)
    assert len(after["labels"]) == len(before["labels"]) - 1
    with pytest.raises(MitoflowError, match="these results have no nucleus; name a division"):
        revise("out", "field,nucleus,decision\nm,1,reject")


def test_a_review_moves_the_rate_and_becomes_labels(drawn):
    write_stack(Path("m.tif"), drawn.frames[:12], 12, 10)
    write_stack(Path("bad.tif"), drawn.frames[12:], 12, 10)
    before = mitoflow.predict("divisions", ["m.tif", "bad.tif"], "out")
    calls = before["divisions"].query("field == 'm' and counted")
    wrong, right = calls.iloc[0], calls.iloc[1]
    heading = "field,division,frame,x,y,decision\n"
    lines = f"m,{wrong['division']},,,,reject", f"m,{right['division']},,,,division"
    revise(
        "out",
        heading + "\n".join([*lines, "m,,5,250,99,add", "m,,6,256,200,add", "bad,,,,,reject"]),
    )
    exposure = before["fields"].set_index("field")["exposure"]["m"]
    assert pd.read_csv("out/conditions.csv")["rate"][0] == pytest.approx(
        (len(calls) + 1) / exposure, rel=1e-3
    )
    for line, cause in {
        "m,,50,250,99,add": "outside its movie",
        f"m,,{right['frame'] + 1},{right['x'] + 5},{right['y']},add": "there already",
    }.items():
        with pytest.raises(MitoflowError, match=cause):
            revise("out", heading + line)

    import_labels(Path("out"), Path("set"), ImportOptions())
    (folder,) = (path.parent for path in Path("set").rglob("movie.json"))
    classes = {tuple(point[:3]): point[3] for point in whole_clip(folder).points.tolist()}
    assert classes.pop(tuple(wrong[["frame", "x", "y"]])) == 0
    assert classes.pop(tuple(right[["frame", "x", "y"]])) == 1
    assert classes.pop((5, 250, 99)) == classes.pop((6, 256, 200)) == 1
    assert set(classes.values()) == {UNSURE}
