"""One image in several files, and several copies of one image in a file."""

import numpy as np
import pytest
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from tests.drawing import draw_field
from tests.imaging.writers import PLANES, lif, micro_manager_stack, ome_set, ome_xml


def distinct(paths):
    return list({scene.key: scene for path in paths for scene in open_scenes(path)}.values())


def every_plane(scenes):
    return [
        scene.read(time, channel)
        for scene in scenes
        for time in range(scene.times)
        for channel in range(len(scene.channels))
    ]


@pytest.mark.parametrize("companion", [False, True])
@pytest.mark.parametrize("axis", "CTZP")
def test_each_plane_of_an_ome_set_is_read_once(tmp_path, axis, companion):
    paths = ome_set(tmp_path, axis, PLANES[:3], companion)
    scenes = distinct(paths)
    assert [path for scene in scenes for path in scene.files] == paths
    assert scenes[0].times == (3 if axis == "T" else 1)
    assert np.array_equal(every_plane(scenes), [PLANES[:3].max(0)] if axis == "Z" else PLANES[:3])


def test_a_lost_member_is_named_and_the_rest_is_read(tmp_path):
    first, second = ome_set(tmp_path, "T", PLANES[:2])
    second.unlink()
    (scene,) = open_scenes(first)
    assert np.array_equal(scene.read(0, 0), PLANES[0])
    with pytest.raises(MitoflowError, match=f"missing.*{second.name}"):
        scene.read(1, 0)


def test_a_renamed_position_keeps_its_own_pixels(tmp_path):
    renamed = ome_set(tmp_path, "P", PLANES[:3])[1].rename(tmp_path / "control.tif")
    assert np.array_equal(every_plane(open_scenes(renamed)), PLANES[1:2])


@pytest.mark.parametrize("data", ["<TiffData/>", '<TiffData IFD="0" PlaneCount="2000000"/>', ""])
@pytest.mark.parametrize("times", [900_000, 2_000_000])
def test_planes_that_are_only_declared_are_refused(tmp_path, data, times):
    xml = ome_xml([({"T": times}, data)])
    tifffile.imwrite(tmp_path / "a.ome.tif", PLANES[0], description=xml, metadata=None)
    with pytest.raises(MitoflowError, match=rf"a\.ome\.tif: declares {times:,} planes"):
        open_scenes(tmp_path / "a.ome.tif")


def test_micro_manager_gives_each_position_its_own_pixels(tmp_path):
    paths = [
        micro_manager_stack(
            tmp_path / f"run_MMStack_{name}.ome.tif",
            {(c, 0, 0, position): (PLANES[2 * position + c], {}) for c in range(2)},
            ChNames=["FITC", "DAPI"],
            PixelSize_um=0.65,
        )
        for position, name in enumerate(["B2-Site_0", "B2-Site_1", "C3-Site_0"])
    ]
    scenes = distinct(paths)
    assert np.array_equal(every_plane(scenes), PLANES[:6])
    assert [scene.well for scene in scenes] == ["B2", "B2", "C3"]
    assert ([c.name for c in scenes[2].channels], scenes[2].pixel_size) == (["FITC", "DAPI"], 0.65)


def test_micro_manager_continues_a_stack_in_a_second_file(tmp_path):
    paths = [
        micro_manager_stack(
            tmp_path / f"run_MMStack{ending}.ome.tif",
            {
                (0, 0, time, position): (
                    PLANES[2 * position + time],
                    {"ElapsedTime-ms": 3e5 * time},
                )
                for position in range(2)
            },
        )
        for time, ending in enumerate(["", "_1"])
    ]
    scenes = distinct(paths[::-1])
    assert np.array_equal(every_plane(scenes), PLANES[:4])
    assert scenes[1].interval == pytest.approx(5)


@pytest.mark.parametrize("merge", ["Scan_Merged", "Scan_Merging001", "Scan_ICC_Merged"])
def test_a_lifs_merge_stands_for_its_tiles(tmp_path, merge):
    series = {"Scan": PLANES[:2], merge: np.hstack(PLANES[:2]), "Other": PLANES[2:4]}
    scenes = open_scenes(lif(tmp_path / "a.lif", series | {"Other_Lng": PLANES[2:4]}))
    assert [scene.name for scene in scenes] == [merge, "Other_1", "Other_2"]
    assert np.array_equal(scenes[0].read(0, 0), series[merge])
    assert np.array_equal(every_plane(scenes[1:]), PLANES[2:4])


@pytest.mark.parametrize("turned", ["", 'FlipX="1" FlipY="1" SwapXY="1"'])
def test_a_lifs_overlapping_tiles_are_joined(tmp_path, turned):
    whole = draw_field(shape=(360, 360)).image
    corners = [(0, 0), (0, 160), (160, 160), (160, 0)]
    tiles = np.stack([whole[y : y + 200, x : x + 200] for y, x in [*corners, (0, 0)]])
    stage = [(-x, -y) if turned else (y, x) for y, x in [*corners, (9000, 0)]]
    joined, apart = open_scenes(lif(tmp_path / "a.lif", {"Scan": tiles}, stage, turned))
    assert joined.shape == whole.shape and np.array_equal(joined.read(0, 0), whole)
    assert np.array_equal(apart.read(0, 0), tiles[4])
    misplaced = open_scenes(lif(tmp_path / "b.lif", {"Scan": tiles[:4]}, corners[::-1]))[0]
    with pytest.raises(MitoflowError, match=r"b\.lif: the tiles of Scan overlap.*LAS X"):
        misplaced.read(0, 0)


def test_a_thumbnail_page_is_no_field(tmp_path):
    for plane in (PLANES[0], PLANES[0, ::5, ::5]):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True, metadata=None)
    assert np.array_equal(every_plane(open_scenes(tmp_path / "a.tif")), PLANES[:1])
