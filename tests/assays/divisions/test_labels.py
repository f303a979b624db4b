import numpy as np
import pytest
import tifffile

from mitoflow.assays.divisions import dataset
from mitoflow.assays.divisions.clips import whole_clip
from mitoflow.assays.divisions.importer import import_labels
from mitoflow.assays.divisions.settings import ClipChecks
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError

MOVIE = np.random.default_rng(0).integers(0, 99, (60, 40, 50), dtype=np.uint8)
COUNTER = """<CellCounter_Marker_File><Marker_Data>
<Marker_Type><Type>1</Type><Marker><MarkerX>12</MarkerX><MarkerY>30</MarkerY><MarkerZ>5</MarkerZ>
</Marker></Marker_Type></Marker_Data></CellCounter_Marker_File>"""


def imported(tmp_path):
    import_labels(tmp_path / "in", tmp_path / "set", ImportOptions())
    (folder,) = (tmp_path / "set").iterdir()
    clip = whole_clip(folder)
    assert (np.stack(list(clip.movie.frames())) == MOVIE).all()
    return clip.points.tolist()


def with_labels(tmp_path, name, text):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/a.tif", MOVIE)
    (tmp_path / "in" / name).write_text(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "frame,x,y\n4,12,30\n"),
        ("labels.csv", "My divisions\n\nMovie;Frame;X;Y;Class\nA;4;12,0;30,0;Division\n"),
        ("Results.csv", " ,Area,X,Y,Slice\n1,0,12,30,5\n"),
        ("CellCounter_a.xml", COUNTER),
    ],
)
def test_points_as_people_save_them(tmp_path, name, text):
    with_labels(tmp_path, name, text)
    assert imported(tmp_path) == [[4, 12, 30, 1]]


def test_a_lineage(tmp_path):
    for folder in ("in/01", "in/01_GT/TRA"):
        (tmp_path / folder).mkdir(parents=True)
    marker = np.zeros((40, 50), np.uint16)
    marker[29:32, 11:14], marker[5, 5] = 1, 4
    for number, frame in enumerate(MOVIE):
        tifffile.imwrite(tmp_path / f"in/01/t{number:03}.tif", frame)
        tifffile.imwrite(tmp_path / f"in/01_GT/TRA/man_track{number:03}.tif", marker)
    tracks = "1 0 4 0\n2 5 9 1\n3 5 9 1\n4 0 2 0\n5 4 9 4\n"  # track 5 only closes a gap
    (tmp_path / "in/01_GT/TRA/man_track.txt").write_text(tracks)
    assert imported(tmp_path) == [[4, 12, 30, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y\n60,12,30\n", "outside its movie"),
        ("frame,x,y\n4,left,30\n", "line 2, column `x`"),
        ("x,y\n4,30\n", "no column `frame`"),
        ("frame,x,y,class\n4,12,30,maybe\n", "'maybe' is neither"),
    ],
)
def test_bad_labels_are_refused(tmp_path, text, message):
    with_labels(tmp_path, "a.csv", text)
    with pytest.raises(MitoflowError, match=f"a.csv.*{message}"):
        imported(tmp_path)


def test_a_movie_is_split_in_time_with_gaps(tmp_path):
    with_labels(tmp_path, "a.csv", "frame,x,y\n4,12,30\n")
    imported(tmp_path)
    rows = dataset.scan(tmp_path / "set", ClipChecks(datasets=["set"]))
    assert [(row["split"], row["start"], row["stop"]) for row in rows] == [
        ("train", 0, 28),
        ("validation", 33, 43),
        ("test", 48, 60),
    ]
