"""CZI, ND2, DeltaVision and OME-Zarr."""

import shutil

import numpy as np
import pytest
import zarr

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import looks_like_image, open_scenes
from tests.imaging.writers import STACK, deltavision, zstd_czi


@pytest.mark.parametrize("packing", ["zstd0:", "zstd1:", "zstd1:PreProcess=HiLoByteUnpack", None])
def test_zstd_czi_with_its_time_stamps(tmp_path, packing):
    stack = STACK & 0xFF0F  # or it would not compress
    first, second = open_scenes(zstd_czi(tmp_path / "Kern ü.czi", stack, [10.0, 310.0], packing))
    assert [channel.name for channel in first.channels] == ["GFP", "DAPI"]
    assert (second.shape, second.times) == ((40, 50), 2)
    assert (second.pixel_size, second.interval) == pytest.approx((0.5, 5))
    assert np.array_equal(second.read(1, 1), stack[1, :, 1].max(0)[::-1])


@pytest.mark.parametrize("packing", ["zstd1:", None])
def test_a_colour_czi_has_red_first(tmp_path, packing):
    blue_first = np.moveaxis(STACK[:1, :, :1, None], 1, -1).astype(np.uint8) // 8
    scene = open_scenes(zstd_czi(tmp_path / "a.czi", blue_first, (), packing))[0]
    assert scene.photograph and np.array_equal(scene.read(0, 0), blue_first[0, 0, 0, ..., 2])


def test_deltavision(tmp_path):
    (scene,) = open_scenes(deltavision(tmp_path / "a.dv", STACK))
    assert [channel.emission for channel in scene.channels] == [435, 525]
    assert scene.pixel_size == pytest.approx(0.2)
    assert np.array_equal(scene.read(1, 0), STACK[1, :, 0].max(0))


@pytest.mark.parametrize("write", [zstd_czi, deltavision])
def test_a_cut_file_is_refused(tmp_path, write):
    path = write(tmp_path / ("cut.czi" if write is zstd_czi else "cut.dv"), STACK)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(MitoflowError, match=path.name):
        open_scenes(path)[-1].read(1, 1)


def describe(group, metadata):
    group.attrs.update({"ome": metadata} if group.metadata.zarr_format == 3 else metadata)


def zarr_image(group):
    axes = [{"name": "t", "type": "time", "unit": "second"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [120, 1, 900, 500, 500]}]
    group.create_array("full", data=STACK.swapaxes(1, 2), chunks=(1, 1, 2, 32, 32))
    datasets = [{"path": "full", "coordinateTransformations": scale}, {"path": "half"}]
    channels = [{"label": "GFP", "color": "00FF00"}, {"label": "DAPI", "color": "0000FF"}]
    describe(
        group,
        {"multiscales": [{"axes": axes, "datasets": datasets}], "omero": {"channels": channels}},
    )


@pytest.mark.parametrize("version", [2, 3])
def test_an_ome_zarr_plate(tmp_path, version):
    plate = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version)
    describe(plate, {"plate": {"wells": [{"path": "B/02"}, {"path": "C/03"}]}})
    for name in ("B/02", "C/03"):
        describe(
            well := plate.create_group(name), {"well": {"images": [{"path": n} for n in "01"]}}
        )
        for site in "01":
            zarr_image(well.create_group(site))
    scenes = open_scenes(tmp_path / "a.ome.zarr")
    assert [scene.well for scene in scenes] == ["B02", "B02", "C03", "C03"]
    assert len({scene.key for scene in scenes}) == 4
    assert [(c.name, c.colour) for c in scenes[3].channels] == [("GFP", "green"), ("DAPI", "blue")]
    assert (scenes[3].pixel_size, scenes[3].interval) == pytest.approx((0.5, 2))
    assert np.array_equal(scenes[3].read(1, 0), STACK[1, :, 0].max(0))


def test_an_ome_zarr_image_is_read_a_plane_at_a_time(tmp_path):
    zarr_image(zarr.open_group(tmp_path / "a.zarr", mode="w"))
    shutil.rmtree(tmp_path / "a.zarr/full/c/1")
    (scene,) = open_scenes(tmp_path / "a.zarr")
    assert np.array_equal(scene.read(0, 1), STACK[0, :, 1].max(0))
    with pytest.raises(MitoflowError, match="no pixels for channel 2 at time point 1"):
        scene.read(1, 1)


def test_a_format_that_is_not_read_is_refused_with_the_remedy(tmp_path):
    (path := tmp_path / "a.OIR").touch()
    assert looks_like_image(path)
    with pytest.raises(MitoflowError, match=r"a\.OIR: this is an Olympus file.*OME-TIFF"):
        open_scenes(path)


def test_a_frame_that_an_nd2_lacks_is_refused(tmp_path, public):
    content = public("formats/**/example-timelapse.nd2").read_bytes()
    (tmp_path / "a.nd2").write_bytes(content.replace(b"ImageDataSeq|20!", b"UnknownChunk|20!"))
    (scene,) = open_scenes(tmp_path / "a.nd2")
    assert scene.read(19, 0).any()
    with pytest.raises(MitoflowError, match=r"a\.nd2: frame 21 is missing"):
        scene.read(20, 0)


@pytest.mark.parametrize(
    ("name", "wells", "shapes", "channels", "microns"),
    [
        ("WellD6-7_S2.czi", ["D6", "D7"], [(440, 544)] * 2, ["AF488"], 0.1),
        ("S3_1Pos*.czi", [""] * 3, [(122, 295), (64, 64), (237, 352)], ["DAPI"], 1.6),
        ("plate-rows-2.zarr", ["A1", "B1"], [(512, 512)] * 2, [""], 1),
        ("toxo.dv", [""], [(128, 128)], ["525 nm", "632 nm"], 0.1326),
        ("9987_B03_s1_w3.TIF", ["B03"], [(256, 256)], ["Texas Red"], 1.3672),
    ],
)
def test_real_files(public, name, wells, shapes, channels, microns):
    scenes = open_scenes(public(f"formats/**/{name}"))
    assert [scene.well for scene in scenes] == wells
    assert [scene.read(0, 0).shape for scene in scenes] == shapes
    assert [channel.name for channel in scenes[0].channels] == channels
    assert scenes[0].pixel_size == pytest.approx(microns, abs=1e-4)
