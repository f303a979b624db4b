"""Axes, the meaning of pixels, damage and metadata in TIFF files."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from mitoflow.imaging.formats.units import wells_named
from tests.drawing import save
from tests.imaging.writers import PLANES, STACK, lsm, metaseries, stk

FIVE = PLANES[:5]
HARMONY = 65500, "s", 0, "<TiffImageDescription/>", True
BYTES = (PLANES >> 8).astype(np.uint8)


def test_fijis_slices_can_be_anything(tmp_path):
    path = save(tmp_path / "a.tif", FIVE, imagej=True, metadata={"axes": "ZYX"})
    assert open_scenes(path)[0].assumed_z == 5
    assert np.array_equal(open_scenes(path)[0].read(0, 0), FIVE.max(0))
    assert np.array_equal(open_scenes(path, "time")[0].read(3, 0), FIVE[3])
    assert np.array_equal(open_scenes(path, "channels")[0].read(0, 4), FIVE[4])


@pytest.mark.parametrize("count", [2, 4, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"photometric": "minisblack"},
        {"photometric": "minisblack", "compression": "zlib", "metadata": None},
        {"photometric": "minisblack", "planarconfig": "contig"},
        {"photometric": "minisblack", "metadata": {"axes": "YXC"}},
    ],
)
def test_channels_last(tmp_path, count, options):
    (scene,) = open_scenes(save(tmp_path / "a.tif", np.dstack(FIVE[:count]), **options))
    assert (scene.shape, len(scene.channels)) == ((40, 50), count)
    assert np.array_equal(scene.read(0, count - 1), FIVE[count - 1])


@pytest.mark.parametrize("red", [0, 1])
def test_a_palette_gives_the_colours_that_it_shows(tmp_path, red):
    picture = Image.fromarray(np.dstack([red * BYTES[1], 0 * BYTES[1], BYTES[0]])).quantize(200)
    picture.save(tmp_path / "a.tif")
    (scene,) = open_scenes(tmp_path / "a.tif")
    assert scene.channels[-1].colour == "blue" and scene.photograph == bool(red)
    assert np.array_equal(scene.read(0, 2 * red), np.asarray(picture.convert("RGB"))[..., 2])


def test_imagejs_look_up_table_changes_no_value(tmp_path):
    ramp = np.arange(256)
    table = np.array([ramp, ramp[::-1], np.abs(2 * ramp - 255)], np.uint16) << 8
    (scene,) = open_scenes(save(tmp_path / "a.tif", BYTES[0], imagej=True, colormap=table))
    assert np.array_equal(scene.read(0, 0), BYTES[0])


@pytest.mark.parametrize("ome", [False, True])
def test_white_as_zero_is_undone_before_the_projection(tmp_path, ome):
    options = {"photometric": "miniswhite", "metadata": {"axes": "ZYX"}, "ome": ome}
    (scene,) = open_scenes(save(tmp_path / "a.tif", ~FIVE, **options))
    assert np.array_equal(scene.read(0, 0), FIVE.max(0))


@pytest.mark.parametrize("kept", [0.15, 0.3, 0.5, 0.8, 0.93])
@pytest.mark.parametrize("compression", [None, "zlib", "packbits"])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"metadata": None},
        {"tile": (16, 16)},
        {},
    ],
)
def test_a_cut_stack_is_refused(tmp_path, options, compression, kept):
    whole = save(tmp_path / "cut.tif", FIVE, compression=compression, **options).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(MitoflowError, match=r"cut\.tif"):
        open_scenes(tmp_path / "cut.tif", "z")[0].read(0, 0)


@pytest.mark.parametrize("compression", [None, "lzw", "packbits"])
@pytest.mark.parametrize("shortened", [False, True])
def test_a_cut_strip_is_never_padded(tmp_path, compression, shortened):
    path = save(tmp_path / "cut.tif", PLANES[0], compression=compression, rowsperstrip=8)
    if shortened:
        with tifffile.TiffFile(path, mode="r+") as file:
            counts = file.pages[0].tags["StripByteCounts"]
            counts.overwrite([*counts.value[:-1], counts.value[-1] - 300])
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(MitoflowError, match=r"cut\.tif"):
        open_scenes(path)[0].read(0, 0)


@pytest.mark.parametrize(
    ("options", "microns"),
    [
        ({"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}, 0.5),
        ({"resolution": (50_800, 50_800), "resolutionunit": "inch"}, 0.5),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (1550, 1550), "resolutionunit": "centimeter"}, None),
        ({"resolution": (3100, 3100), "resolutionunit": 3, "extratags": [HARMONY]}, None),
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, None),
        *(
            ({"imagej": True, "resolution": (per, per), "metadata": {"unit": unit}}, 0.5)
            for unit, per in {"micrometer": 2, "\\u00B5m": 2, "cm": 2e4, "m": 2e6}.items()
        ),
        *(
            ({"ome": True, "metadata": {"PhysicalSizeX": size, "PhysicalSizeXUnit": unit}}, 0.5)
            for unit, size in {"cm": 5e-5, "m": 5e-7, "nm": 500}.items()
        ),
    ],
)
def test_pixel_size_in_any_unit(tmp_path, options, microns):
    (scene,) = open_scenes(save(tmp_path / "a.tif", PLANES[0], **options))
    assert scene.pixel_size == pytest.approx(microns)


@pytest.mark.parametrize(
    ("unit", "step"), [("minutes", 30), ("hour", 0.5), ("seconds", 1800), ("Sec", 1800)]
)
def test_imagejs_interval_in_any_unit(tmp_path, unit, step):
    metadata = {"axes": "TYX", "finterval": step, "tunit": unit}
    (scene,) = open_scenes(save(tmp_path / "a.tif", FIVE, imagej=True, metadata=metadata))
    assert scene.interval == pytest.approx(30)


def test_metaseries_names_its_channels_and_well(tmp_path):
    common = {"spatial-calibration-x": 0.7, "spatial-calibration-units": "um"}
    common["stage-label"] = "B02 : Site 1"
    planes = [common | {"_IllumSetting_": name} for name in ("FITC", "DAPI")]
    (scene,) = open_scenes(metaseries(tmp_path / "a.tif", FIVE[:2], planes))
    assert [channel.name for channel in scene.channels] == ["FITC", "DAPI"]
    assert (scene.pixel_size, scene.well) == (0.7, "B02")
    assert np.array_equal(scene.read(0, 1), FIVE[1])


def test_micro_manager_names_the_channel_of_a_single_image(tmp_path):
    note = json.dumps({"Channel": "DAPI", "PixelSizeUm": 0.3, "ZPositionUm": 7})
    (scene,) = open_scenes(save(tmp_path / "a.tif", FIVE[0], imagej=True, metadata={"Info": note}))
    assert (scene.channels[0].name, scene.pixel_size, scene.focus) == ("DAPI", 0.3, 7)


def test_stk(tmp_path):
    (scene,) = open_scenes(stk(tmp_path / "z.stk", FIVE, z_step=2))
    assert scene.channels[0].name == "DAPI" and np.array_equal(scene.read(0, 0), FIVE.max(0))
    (scene,) = open_scenes(stk(tmp_path / "t.stk", FIVE, z_step=0))
    assert scene.interval == pytest.approx(1) and np.array_equal(scene.read(3, 0), FIVE[3])


def test_lsm(tmp_path):
    (scene,) = open_scenes(lsm(tmp_path / "a.lsm", STACK[:, :, 0], 2e-7))
    assert (len(scene.channels), scene.pixel_size) == (3, pytest.approx(0.2))
    assert np.array_equal(scene.read(0, 1), STACK[:, 1, 0].max(0))


def test_qptiff(tmp_path):
    pages = {"Opal 520": FIVE[0], "DAPI": FIVE[1], "Thumbnail": np.zeros((30, 30, 3), np.uint8)}
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as file:
        for name, pixels in pages.items():
            tag = "PerkinElmer-QPI-ImageDescription"
            xml = f'<?xml version="1.0" encoding="utf-16"?><{tag}><Name>{name}</Name></{tag}>'
            file.write(pixels, description=xml, software="PerkinElmer-QPI", metadata=None)
    (scene,) = open_scenes(tmp_path / "a.qptiff")
    assert [channel.name for channel in scene.channels] == ["Opal 520", "DAPI"]
    assert np.array_equal(scene.read(0, 1), FIVE[1])


@pytest.mark.parametrize("name", ["a.btf", "a.tf8", "a.ome.btf"])
def test_bigtiff(tmp_path, name):
    tifffile.imwrite(tmp_path / name, FIVE[0], bigtiff=True, byteorder=">")
    assert np.array_equal(open_scenes(tmp_path / name)[0].read(0, 0), FIVE[0])


@pytest.mark.parametrize(
    ("names", "wells"),
    [(["A1", "P2"], ["A1", "P2"]), (["P1", "P2"], ["", ""]), (["A1", "edge"], ["", ""])],
)
def test_positions_are_wells_only_if_all_are_named_so(names, wells):
    assert wells_named(names) == wells
