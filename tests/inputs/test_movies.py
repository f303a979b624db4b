import cv2
import numpy as np
import pytest
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging.stacks import write_stack
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection


def frames(folder, names, shape=(32, 48)):
    """Each frame's pixels are its place in `names`."""
    for value, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), np.full(shape, value, np.uint8))


def movies_in(inputs, **options):
    plan = discover(inputs, Selection("transmitted", movies=True, **options))
    return plan.sources, plan.failures


def planned(*inputs, **options):
    found, failures = movies_in(inputs, **options)
    assert not failures
    return {movie.name: [int(frame.max()) for frame in movie.movie.frames()] for movie in found}


def fault(*inputs):
    found, (failure,) = movies_in(inputs)
    assert not found
    return failure.error


@pytest.mark.parametrize(
    "names",
    [
        ["8.png", "9.png", "10.png"],
        ["a_t9_s1.png", "a_t10_s1.png", "a_t11_s1.png"],
        ["m0.png", "m5.png", "m10.png"],
        ["A01.png", "A02.png", "A03.png"],
        ["x_00d23h45m.png", "x_01d00h00m.png", "x_01d00h15m.png"],
        ["x_2026y12m31d_23h50m.png", "x_2027y01m01d_00h00m.png", "x_2027y01m01d_00h11m.png"],
        ["TimePoint_9/a.png", "TimePoint_10/a.png", "TimePoint_11/a.png"],
    ],
)
def test_frames_are_put_in_order(tmp_path, names):
    frames(tmp_path / "movie", names)
    assert planned(tmp_path / "movie") == {"movie": [0, 1, 2]}


def test_positions_channels_and_planes_in_one_folder(tmp_path):
    names = [
        f"t{t}_p{p}_z{z}_ch{c}.png" for t in (1, 2) for p in (1, 2) for z in (1, 2) for c in (1, 2)
    ]
    frames(tmp_path, names)
    assert planned(tmp_path, channel="ch2") == {"p1_ch2": [3, 11], "p2_ch2": [7, 15]}
    with pytest.raises(MitoflowError, match="--channel ch1"):
        planned(tmp_path)


def test_planes_that_are_each_a_stack_of_frames_are_projected(tmp_path):
    for z, values in enumerate([(1, 9), (5, 2)]):
        stack = np.uint8(values)[:, None, None] * np.ones((32, 48), np.uint8)
        tifffile.imwrite(tmp_path / f"a_z{z}.tif", stack)
    assert planned(tmp_path) == {"a": [5, 9]}


def test_folders_above_movies_are_conditions(tmp_path):
    for folder in ("dmso/1", "taxol/1"):
        frames(tmp_path / folder, ["0.png", "1.png"])
    found, _ = movies_in([tmp_path])
    assert {movie.name: movie.design["folder"] for movie in found} == {
        "dmso_1": "dmso",
        "taxol_1": "taxol",
    }


def test_stacks_and_videos_with_their_intervals(tmp_path):
    stack = np.repeat(np.arange(0, 200, 40, dtype=np.uint8), 32 * 48).reshape(5, 32, 48)
    tifffile.imwrite(tmp_path / "plain.tif", stack)
    facts = {"axes": "TYX", "finterval": 5, "tunit": "min"}
    tifffile.imwrite(tmp_path / "imagej.tif", stack, imagej=True, metadata=facts)
    write_stack(tmp_path / "ome.tif", stack, 5, 2.5, 0.65)
    video = cv2.VideoWriter(
        str(tmp_path / "video.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 9, (48, 32)
    )
    for frame in stack:
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    video.release()
    assert list(planned(tmp_path).values()) == [[0, 40, 80, 120, 160]] * 4
    found, _ = movies_in([tmp_path])
    assert [(movie.interval, movie.pixel_size) for movie in found] == [
        (5, None),
        (2.5, 0.65),
        (None, None),
        (None, None),
    ]
    assert [int(frame.max()) for frame in found[-1].movie.frames([4, 1])] == [160, 40]


def test_a_nikon_time_lapse(public):
    (movie,), _ = movies_in([public("formats/arcadia/**/example-timelapse.nd2")])
    assert len(list(movie.movie.frames())) == 53
    assert movie.interval > 0


def test_faults_are_named(tmp_path):
    frames(tmp_path / "one", ["1.png"])
    assert "1.png: this is one frame" in fault(tmp_path / "one")
    frames(tmp_path / "gap", ["1.png", "2.png", "4.png"])
    assert "missing between 2.png and 4.png" in fault(tmp_path / "gap")
    frames(tmp_path / "gap", ["3.png"], (30, 48))
    assert "3.png: its size differs from that of 1.png: 48 x 30 px" in fault(tmp_path / "gap")
    (tmp_path / "gap/3.png").write_bytes(b"")
    assert "3.png: cannot be read" in fault(tmp_path / "gap")
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    assert "bad.mp4: cannot be read as a video" in fault(tmp_path / "bad.mp4")
