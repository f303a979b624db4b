"""Scans are mapped, and must read as they would whole."""

import numpy as np
import pytest
import tifffile

import mitoflow
from mitoflow.errors import MitoflowError
from mitoflow.imaging import mapped
from mitoflow.imaging.formats import tiff_pages
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei import scans
from mitoflow.reports import views
from tests.drawing import draw_field

PIXELS = np.random.default_rng(0).integers(0, 60_000, (301, 215), np.uint16)
LAYOUTS = {
    "plain": {},
    "big-endian": {"byteorder": ">"},
    "strips": {"compression": "zlib", "rowsperstrip": 16, "predictor": True},
    "tiles": {"tile": (64, 48)},
    "compressed tiles": {"tile": (64, 48), "compression": "lzw"},
    "OME": {"ome": True, "tile": (64, 48)},
    "ImageJ": {"imagej": True},
}


@pytest.fixture(autouse=True)
def small_scans(monkeypatch):
    monkeypatch.setattr(tiff_pages, "SCAN_PIXELS", 10_000)
    monkeypatch.setattr(mapped, "BAND_ROWS", 37)


def read(path):
    plan = discover([path], Selection())
    if plan.failures:
        raise MitoflowError(plan.failures[0].error)
    return plan.sources[0].read_dna()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mapped_scan_has_the_files_pixels(tmp_path, layout):
    tifffile.imwrite(path := tmp_path / "scan.tif", PIXELS, **LAYOUTS[layout])
    scan = read(path)
    assert len(list(mapped.bands(scan))) == 9
    assert np.array_equal(scan, PIXELS) and mapped.brightest(scan) == PIXELS.max()
    assert np.array_equal(mapped.every(scan, 3), PIXELS[::3, ::3])
    window = np.s_[20:290, 100:400]
    assert np.array_equal(mapped.window_of(scan, window), PIXELS[window])


def test_the_tiles_that_a_scan_leaves_out_are_black(tmp_path):
    tiles = [PIXELS[:64, :64], None, None, PIXELS[64:128, 64:128]]
    path = tmp_path / "scan.tif"
    tifffile.imwrite(path, iter(tiles), shape=(128, 128), dtype="uint16", tile=(64, 64))
    assert np.array_equal(read(path), PIXELS[:128, :128] * np.kron(np.eye(2), np.ones((64, 64))))


def test_a_truncated_scan_is_refused_by_name(tmp_path):
    tifffile.imwrite(path := tmp_path / "scan.tif", PIXELS)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(MitoflowError, match=r"scan\.tif.*truncated"):
        read(path)


def test_a_mapped_scan_is_counted_as_its_array_is(tmp_path, monkeypatch):
    monkeypatch.setattr(scans, "WORKING_SIDE", 200)
    monkeypatch.setattr(views, "LARGEST_WHOLE", 200)
    image = np.pad(draw_field(1).image, ((0, 60), (0, 0)))
    tifffile.imwrite(path := tmp_path / "scan.tif", image, tile=(64, 64), compression="zlib")
    on_disk = mitoflow.count(path, out=tmp_path / "results", workers=2)
    in_memory = mitoflow.count(image, workers=1)
    columns = ["x", "y", "area", "class", "intensity"]
    assert len(on_disk.nuclei) > 10 and on_disk.nuclei[columns].equals(in_memory.nuclei[columns])
