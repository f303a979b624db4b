"""What other labs bring: the number is right, or it is withheld with its cause."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import mitoflow
from mitoflow.assays.divisions.events import Extent, tally
from mitoflow.assays.divisions.plausibility import contradiction
from mitoflow.assays.divisions.simulation import culture
from mitoflow.assays.divisions.synthetic.movies import Mark, simulated_movie
from mitoflow.errors import MitoflowError
from mitoflow.imaging.matching import Tally
from mitoflow.imaging.stacks import write_stack
from pipelines import hacat


@pytest.fixture(scope="module")
def drawn():
    return culture(np.random.default_rng(5), 20, (224, 320), chance=0.03, speed=20)


@pytest.fixture(scope="module")
def steady(drawn):
    return movie_row(drawn.frames)


def movie_row(frames, interval=12, **options):
    return mitoflow.predict("divisions", frames, interval=interval, **options)["fields"].iloc[0]


def test_a_colony_of_another_lab(public):
    frames = hacat.frames(public("hacat"), "PhC")
    tables = mitoflow.predict("divisions", frames, interval=hacat.INTERVAL)
    assert tables["fields"]["diameter"][0] == pytest.approx(55, rel=0.25)
    events = tables["divisions"][["frame", "x", "y"]].to_numpy(float)
    assert tally(hacat.DIVISIONS, events, Extent(range(112), frames.shape[1:], 54)).f1 >= 0.8


@pytest.mark.parametrize("optics", ["ring", "brightfield", "dic"])
def test_other_optics(optics):
    total = Tally()
    for seed in range(2):
        movie = simulated_movie(np.random.default_rng(seed), 16, 224, optics=optics)
        events = mitoflow.predict("divisions", movie.frames, interval=12, diameter=24)["divisions"]
        labels = movie.marks[movie.marks[:, 3] == Mark.DIVISION]
        points = events[["frame", "x", "y"]].to_numpy(float)
        total += tally(labels, points, Extent(range(16), (224, 224)))
    assert total.f1 > 0.75


@pytest.mark.parametrize("zoom", [0.6, 2.5])
def test_the_size_follows_the_magnification(drawn, steady, zoom):
    row = movie_row(np.stack([cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in drawn.frames]))
    assert row["diameter"] == pytest.approx(zoom * steady["diameter"], rel=0.25)
    assert row["found"] == pytest.approx(steady["found"], rel=0.15)


def test_a_shaking_stage_and_a_flickering_lamp_leave_the_rate(drawn, steady):
    random = np.random.default_rng(0)
    frames = [
        np.roll(frame, random.normal(0, 10, 2).astype(int), (0, 1)) * random.uniform(60, 110)
        for frame in drawn.frames
    ]
    rate = movie_row(np.array(frames, np.uint16))["division_rate"]
    assert rate == pytest.approx(steady["division_rate"], rel=0.15)


def test_dark_frames_leave_both_the_count_and_the_time(drawn):
    frames = drawn.frames.copy()
    frames[8:11] = np.random.default_rng(0).poisson(3, frames[8:11].shape)
    tables = mitoflow.predict("divisions", frames, interval=12)
    judged = tables["frames"]["frame"][tables["frames"]["judged"]]
    assert judged.tolist() == [3, 4, 5, 6, 11, 12, 13, 14, 15, 16]
    assert tables["divisions"].query("counted")["frame"].isin(judged).all()
    frames[::2] = 0
    assert "dark or out of focus" in movie_row(frames, diameter=24)["left_out"]


def test_without_divisions_the_diameter_is_asked_for_with_a_picture(drawn):
    write_stack(Path("still.tif"), drawn.frames[[5] * 8], 8, 12)
    with pytest.raises(MitoflowError, match=r"still.tif.*give --diameter.*out.diameter.jpg"):
        mitoflow.predict("divisions", "still.tif", "out")
    assert cv2.imread("out/diameter.jpg").std() > 10
    row = mitoflow.predict("divisions", "still.tif", "out", diameter=24)["fields"].iloc[0]
    assert (row["divisions"], row["division_rate"]) == (0, 0)


def test_a_movie_without_divisions_takes_its_size_from_the_others(drawn):
    write_stack(Path("a.tif"), drawn.frames[[5] * 8], 8, 12)
    write_stack(Path("b.tif"), drawn.frames[:10], 10, 12)
    fields = mitoflow.predict("divisions", ["a.tif", "b.tif"])["fields"]
    assert fields["division_rate"][0] == 0 < fields["division_rate"][1]


def test_a_diameter_that_the_cells_contradict_gives_no_rate(drawn):
    assert "but --diameter is 70" in movie_row(drawn.frames[:10], diameter=70)["left_out"]


def test_an_interval_in_hours_gives_no_rate(drawn):
    assert (
        "check --interval"
        in movie_row(drawn.frames, 0.2, scoring={"frame_step": 1}, diameter=24)["left_out"]
    )


def test_more_divisions_than_there_is_room_for():
    cover = np.full(500, 100 * 24.0**2)
    assert not contradiction(120, cover, 24, 0.25)
    assert "growth" in contradiction(271, cover, 24, 0.25)


def test_fields_in_place_of_frames_give_no_rate():
    fields = [simulated_movie(np.random.default_rng(n), 1, 256).frames[0] for n in range(9)]
    assert "frames do not match" in movie_row(np.stack(fields), diameter=24)["left_out"]


def test_fluorescence_is_named():
    frame = np.zeros((200, 200), np.float32)
    for x, y in np.random.default_rng(0).integers(15, 185, (20, 2)).tolist():
        cv2.circle(frame, (x, y), 8, 300, -1)
    frames = np.random.default_rng(0).poisson(cv2.blur(frame, (3, 3)) + 100, (9, 200, 200))
    tifffile.imwrite("h2b.tif", frames.astype(np.uint16), imagej=True, metadata={"axes": "TYX"})
    with pytest.raises(MitoflowError, match=r"h2b.tif.*fluorescence.*predict mitosis"):
        mitoflow.predict("divisions", "h2b.tif", interval=10)
    assert "fluorescence" in movie_row("h2b.tif", diameter=24)["left_out"]
