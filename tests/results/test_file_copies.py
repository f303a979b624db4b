"""A worker decodes copies of its files, and never those that it has at the same paths."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import zarr

from mitoflow import disk
from mitoflow.errors import MitoflowError
from mitoflow.inputs import headers
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from mitoflow.results.file_copies import on_copies
from mitoflow.results.given import given_mask
from tests.drawing import save
from tests.imaging import writers

IMAGE = np.random.default_rng(0).integers(0, 60000, (300, 400), np.uint16)


class Driver(disk.Disk):
    """Only inside its calls does `plate` hold the real files; otherwise they are empty."""

    remote, decoded = True, 0

    def __init__(self):
        shutil.copytree("plate", "other", copy_function=lambda _, path: Path(path).touch())
        self.swap()

    def swap(self):
        for old, new in [("plate", "aside"), ("other", "plate"), ("aside", "other")]:
            Path(old).rename(new)

    @contextmanager
    def there(self):
        worker, disk.home = disk.home, disk.Disk()
        self.swap()
        try:
            yield
        finally:
            self.swap()
            disk.home = worker

    def call(self, function, *arguments):
        with self.there():
            return function(*arguments)

    @contextmanager
    def opened(self, opening, path=None, opening_copy=None):
        self.decoded += 1
        with self.there(), opening() as read:
            yield read


def read(source):
    return source.read_dna()


@pytest.fixture
def decodings_by_the_driver(monkeypatch):
    def run(work=read, masks=None, **wanted):
        selection = Selection(**wanted)
        sources = discover(["plate/images"], selection, masks).sources
        expected = list(map(work, sources))
        monkeypatch.setattr(disk, "home", driver := Driver())
        for source, pixels in zip(sources, expected, strict=True):
            assert np.array_equal(on_copies(work, selection.movies, source), pixels)
        assert sources and disk.home is driver
        return driver.decoded

    Path("plate/images").mkdir(parents=True)
    return run


def zarr_plate(path):
    plate = zarr.open_group(path, mode="w")
    plate.attrs["plate"] = {"wells": [{"path": "B/02"}, {"path": "C/03"}]}
    for name, pixels in (("B/02", IMAGE), ("C/03", IMAGE // 2)):
        (well := plate.create_group(name)).attrs["well"] = {"images": [{"path": "0"}]}
        (image := well.create_group("0")).attrs["multiscales"] = [{"datasets": [{"path": "0"}]}]
        image.create_array("0", data=pixels)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.png", lambda path: save(path, IMAGE)),
        ("a.jpg", lambda path: save(path, np.dstack([IMAGE.astype(np.uint8)] * 3))),
        ("a.tif", lambda path: save(path, IMAGE, compression="zlib")),
        ("a.ome.tif", lambda path: save(path, np.stack([IMAGE] * 5), metadata={"axes": "ZYX"})),
        ("a.lif", lambda path: writers.lif(path, {"a": IMAGE})),
        ("a.czi", lambda path: writers.zstd_czi(path, IMAGE[None, None, None])),
        ("a.zarr", zarr_plate),
    ],
)
def test_a_file_of_about_one_field_is_decoded_by_the_worker(decodings_by_the_driver, name, write):
    write(Path("plate/images", name))
    assert decodings_by_the_driver() == 0


def test_so_are_files_whose_headers_were_not_read(decodings_by_the_driver, monkeypatch):
    monkeypatch.setattr(headers, "READ_IN_FULL", 0)
    for number in range(1, 7):
        save(Path(f"plate/images/B0{number}_s1.tif"), np.roll(IMAGE, 50 * number, 1))
    assert decodings_by_the_driver() == 0


def test_so_is_a_video(decodings_by_the_driver):
    video = cv2.VideoWriter("plate/images/a.avi", cv2.VideoWriter.fourcc(*"FFV1"), 9, (400, 300))
    for frame in range(6):
        video.write(np.dstack([np.roll(IMAGE, frame).astype(np.uint8)] * 3))
    video.release()

    def frames(source):
        return list(source.movie.frames())

    assert decodings_by_the_driver(frames, movies=True, stain="transmitted") == 0


def test_so_is_a_mask(decodings_by_the_driver, monkeypatch):
    save(Path("plate/images/a.tif"), IMAGE)
    save(Path("plate/masks/a.png"), IMAGE // 30000)
    call, called = Driver.call, []
    monkeypatch.setattr(Driver, "call", lambda *given: called.append(given[1]) or call(*given))
    decodings_by_the_driver(work=given_mask, masks="plate/masks")
    assert [function.__name__ for function in called] == ["_contents"]


def test_a_file_of_many_fields_is_decoded_where_it_lies(decodings_by_the_driver):
    writers.lif(
        Path("plate/images/a.lif"), {name: IMAGE // len(name) for name in ("a", "bb", "ccc")}
    )
    assert decodings_by_the_driver() == 3


def test_so_is_one_that_needs_the_files_beside_it(decodings_by_the_driver):
    writers.ome_set(Path("plate/images"), "Z", [IMAGE, IMAGE[::-1]], companion=True)
    assert decodings_by_the_driver() > 0


@pytest.mark.parametrize("damaged", ["images/a.png", "images/a.tif", "masks/a.png"])
def test_an_error_is_the_same_as_on_one_machine(monkeypatch, damaged):
    save(Path("plate/images/a").with_suffix(Path(damaged).suffix), IMAGE)
    save(Path("plate/masks/a.png"), IMAGE // 30000)
    (source,) = discover(["plate/images"], Selection(), "plate/masks").sources
    Path("plate", damaged).write_bytes(Path("plate", damaged).read_bytes()[:2000])

    def error():
        with pytest.raises(MitoflowError, match=damaged) as raised:
            on_copies(lambda source: (read(source), given_mask(source)), False, source)
        return str(raised.value)

    here = error()
    monkeypatch.setattr(disk, "home", Driver())
    assert error() == here
