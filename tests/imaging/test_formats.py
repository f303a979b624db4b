import struct
import zlib

import numpy as np
import pytest
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from tests.drawing import save

STACK = np.random.default_rng(0).integers(0, 60000, (2, 3, 2, 20, 30), np.uint16)  # TZCYX


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 4), "metadata": {"axes": "TZCYX", "unit": "um"}},
        {
            "imagej": True,
            "truncate": True,
            "resolution": (4, 4),
            "metadata": {"axes": "TZCYX", "unit": "um"},
        },
        {
            "ome": True,
            "photometric": "minisblack",
            "metadata": {"axes": "TZCYX", "PhysicalSizeX": 0.25},
        },
    ],
)
def test_axes_and_pixel_size_come_from_the_metadata(tmp_path, options):
    (scene,) = open_scenes(save(tmp_path / "a.tif", STACK, **options))
    assert (scene.shape, scene.times, len(scene.channels), scene.pixel_size) == (
        (20, 30),
        2,
        2,
        0.25,
    )
    assert np.array_equal(scene.read(1, 0), STACK[1, :, 0].max(0))


def test_ome_channels_keep_their_names_and_colours(tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"], "Color": [-16776961, 65535]}}
    (scene,) = open_scenes(save(tmp_path / "a.ome.tif", STACK[0, 0], metadata=metadata))
    assert [(c.name, c.colour) for c in scene.channels] == [("GFP", "red"), ("DAPI", "blue")]


@pytest.mark.parametrize("appended", [False, True])
def test_planes_without_a_description_are_never_guessed(tmp_path, appended):
    planes, path = STACK.reshape(-1, 20, 30)[:5], tmp_path / "five.tif"
    for part in planes if appended else [planes]:
        tifffile.imwrite(path, part, append=True)
    with pytest.raises(MitoflowError, match=r"five\.tif: has 5 planes.*--planes"):
        open_scenes(path)
    assert np.array_equal(open_scenes(path, "z")[0].read(0, 0), planes.max(0))
    assert np.array_equal(open_scenes(path, "channels")[0].read(0, 3), planes[3])
    assert np.array_equal(open_scenes(path, "time")[0].read(4, 0), planes[4])


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.png", "u1"), ("a.png", "u2"), ("a.BMP", "u1"), ("a.tif", "u2")]
)
@pytest.mark.parametrize("colour", [False, True])
def test_pictures_keep_their_values(tmp_path, name, dtype, colour):
    picture = np.moveaxis(STACK[0, :, 0], 0, -1).astype(dtype)
    (scene,) = open_scenes(save(tmp_path / name, picture if colour else picture[..., 2]))
    assert scene.photograph == colour
    assert np.array_equal(scene.read(0, 2 * colour), picture[..., 2])


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg", "bmp", "czi", "nd2", "lif"])
def test_a_file_cut_short_is_an_error_that_names_it(tmp_path, suffix):
    picture = np.tile(STACK[0, 0, 0].astype(np.uint8), (5, 5))
    whole = save(tmp_path / f"w.{suffix if suffix in ('png', 'jpg', 'bmp') else 'tif'}", picture)
    (tmp_path / f"cut.{suffix}").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with pytest.raises(MitoflowError, match=f"cut.{suffix}"):
        open_scenes(tmp_path / f"cut.{suffix}")[0].read(0, 0)


def test_too_large_an_image_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.png", np.zeros((4, 4), np.uint8)).read_bytes())
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(MitoflowError, match="50000 x 50000 px is over the limit"):
        open_scenes(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("name", "scenes", "shape", "channels", "times", "microns"),
    [
        ("DAPI_GFP.czi", 1, (640, 640), ["DAPI", "GFP"], 1, None),
        ("WellD6-7_S2.czi", 2, (440, 544), ["AF488"], 1, 0.1),
        ("xyc_16bit__cell_dna_mts_actin.tif", 1, (350, 350), [""] * 3, 1, 0.1325),
        ("xyzc_16bit__spots.tif", 1, (88, 89), [""] * 2, 1, 0.0941),
        (
            "example-multichannel.nd2",
            1,
            (256, 256),
            ["Mono", "DAPI", "FITC BP", "TRITC BP"],
            1,
            0.3234,
        ),
        ("example-timelapse.nd2", 1, (64, 64), ["GFP 488 nm"], 53, 0.325),
    ],
)
def test_real_files(public, name, scenes, shape, channels, times, microns):
    found = open_scenes(public(f"formats/**/{name}"))
    last = found[-1]
    assert (len(found), last.shape, [c.name for c in last.channels], last.times) == (
        scenes,
        shape,
        channels,
        times,
    )
    assert last.pixel_size == pytest.approx(microns, abs=1e-4)
    plane = last.read(times - 1, len(channels) - 1)
    assert plane.shape == shape and plane.std() > 0


def test_a_czi_and_its_ome_tiff_agree(public):
    czi, ome = (open_scenes(public(f"formats/**/FOV7*.{suffix}"))[0] for suffix in ("czi", "tiff"))
    assert np.array_equal(czi.read(0, 0), ome.read(0, 0))
    assert czi.pixel_size is ome.pixel_size is None


def test_lif_planes_match_those_exported_by_fiji(public):
    scenes = open_scenes(public("formats/**/xz-example.lif"))
    assert len(scenes) == 3
    assert np.array_equal(scenes[0].read(8, 1), tifffile.imread(public("formats/**/c1t8.tif")))
