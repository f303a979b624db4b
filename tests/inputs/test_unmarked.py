"""Files whose names leave open whether they are fields, or planes and stains of one."""

from itertools import product

import cv2
import numpy as np
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.inputs import headers
from mitoflow.inputs.alignment import relation
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from tests.drawing import draw_field, save
from tests.imaging.writers import metaseries


def marker(seed):
    """Another stain, in every other nucleus."""
    lit = cv2.GaussianBlur(np.float32(draw_field(seed).nuclei % 2), (0, 0), 1)
    return np.random.default_rng(seed).normal(200 + 900 * lit, 20).astype(np.uint16)


def plane(seed, depth):
    return draw_field(seed, blur=0.9 + 0.4 * depth).image


def planned(folder, images, **options):
    for name, image in images.items():
        save(folder / name, image)
    discovery = discover([folder], Selection(**options))
    assert not discovery.failures
    return discovery.sources


@pytest.mark.parametrize("seed", range(8))
def test_only_images_of_one_field_line_up(seed):
    field = draw_field(seed).image
    assert relation(field, marker(seed)) == "stains"
    assert relation(field, plane(seed, 2)) == "alike"
    assert relation(field, draw_field(seed + 1).image) == "apart"  # though on the same grid


def test_what_a_camera_adds_to_every_field_is_no_match():
    random = np.random.default_rng(0)
    y, x = np.ogrid[-1:1:256j, -1:1:256j]
    camera = 3000 * np.exp(-(x**2) - y**2) + 9000 * (random.random((256, 256)) < 0.002)
    first, second = (np.roll(draw_field(seed).image, 25 * seed, 1) + camera for seed in (0, 1))
    assert relation(first, second) == "apart"


def test_numbered_fields_need_no_question(tmp_path):
    names = [f"{word}_{number}.tif" for word in ("control", "HeLa", "U2OS") for number in (1, 2)]
    assert len(planned(tmp_path, {n: draw_field(s).image for s, n in enumerate(names)})) == 6


def test_numbered_planes_stop_with_the_choices(tmp_path):
    images = {f"a{seed}_00{z}.tif": plane(seed, z) for seed in (1, 2) for z in (1, 2, 3)}
    with pytest.raises(MitoflowError, match=r"a1_001.tif and a1_002.tif show the same cells.*z"):
        planned(tmp_path, images)
    assert [len(field.planes[0][0]) for field in planned(tmp_path, {}, planes="z")] == [3, 3]
    assert [field.design["time"] for field in planned(tmp_path, {}, planes="time")] == [*"012012"]
    assert len(planned(tmp_path, {}, dna="*")) == len(planned(tmp_path, {}, strict=False)) == 6


def test_slices_are_planes_only_if_they_line_up(tmp_path):
    assert len(planned(tmp_path / "z", {f"slice{z}.tif": plane(0, z) for z in range(3)})) == 1
    assert len(planned(tmp_path / "s", {f"slice{s}.tif": plane(s, 0) for s in range(3)})) == 3


@pytest.mark.parametrize(
    ("first", "second", "option"),
    [("1", "2", "1"), ("C01", "C02", "1"), ("lamin", "pH3", "lamin"), ("nuc", "Ki67", None)],
)
def test_stains_that_no_name_reveals(tmp_path, first, second, option):
    images = {f"cells{seed}_{first}.tif": plane(seed, 0) for seed in (1, 2)}
    images |= {f"cells{seed}_{second}.tif": marker(seed) for seed in (1, 2)}
    fields = planned(tmp_path, images, dna=option)
    assert [field.name for field in fields] == [f"cells1_{first}", f"cells2_{first}"]
    if option:
        with pytest.raises(MitoflowError, match="--dna"):
            planned(tmp_path, {})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("DAPI{}", "EdU{}"),
        ("ctrlDAPI{}", "ctrlGFP{}"),
        ("f{}_1_DAPI", "f{}_2_Ki67"),
        ("f{}_DAPI_50ms", "F{}_gfp_200ms"),
        ("IMG_{}1_DAPI", "IMG_{}2_EdU"),
    ],
)
def test_stains_whose_names_differ_in_more_than_the_stain(tmp_path, first, second):
    images = {f"{first.format(seed)}.tif": plane(seed, 0) for seed in (1, 2)}
    images |= {f"{second.format(seed)}.tif": marker(seed) for seed in (1, 2)}
    dna = [first.format(seed) for seed in (1, 2)]
    assert [field.name for field in planned(tmp_path, images)] == dna
    assert np.array_equal(planned(tmp_path, {}, stain="all")[1].read([1])[0], marker(2))
    (tmp_path / f"{dna[1]}.tif").unlink()
    discovery = discover([tmp_path], Selection())
    assert [field.name for field in discovery.sources] == dna[:1] and discovery.failures


def test_snaps_that_alternate_between_stated_stains(tmp_path):
    snaps = [
        (image, stain)
        for s in (1, 2)
        for image, stain in ((marker(s), "Ki67"), (plane(s, 0), "DAPI"))
    ]
    for number, (image, stain) in enumerate(snaps, 1):
        metaseries(tmp_path / f"snap{number}.tif", [image], [{"_IllumSetting_": stain}])
    assert [field.name for field in planned(tmp_path, {})] == ["snap2", "snap4"]


def test_fields_need_not_all_name_their_stain(tmp_path):
    assert len(planned(tmp_path, {"ctrl_DAPI_1.tif": plane(1, 0), "noc1.tif": plane(2, 0)})) == 2


def test_an_unknown_word_beside_dapi_is_a_stain_unless_it_shows_other_cells(tmp_path):
    images = {f"dapi_{n}.tif": plane(n, 0) for n in (1, 2)}
    images |= {f"noc_{n}.tif": plane(n + 2, 0) for n in (1, 2)}
    images |= {f"edu_{n}.tif": np.roll(marker(n), 4, 0) for n in (1, 2)}
    fields = planned(tmp_path, images)
    assert [field.name for field in fields] == ["dapi_1", "dapi_2", "noc_1", "noc_2"]


def test_a_lone_z_is_a_plane_unless_it_shows_other_cells(tmp_path):
    assert len(planned(tmp_path / "a", {f"zone_z{z}.tif": plane(z, 0) for z in (1, 2, 3)})) == 3
    assert len(planned(tmp_path / "a", {}, planes="z")) == 1
    assert len(planned(tmp_path / "b", {f"cell_z{z}.tif": plane(0, z) for z in (1, 2, 3)})) == 1
    halves = {f"cell_z{z}.tif": plane(0, 0) for z in (0, 1)}
    halves["cell_z0.tif"][:128] = halves["cell_z1.tif"][128:] = 300
    assert len(planned(tmp_path / "c", halves)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_stain_of_a_few_cells_lines_up_though_its_filter_moves_it(seed):
    def scattered(seed, count):
        random, light = np.random.default_rng(seed), np.zeros((500, 500), np.float32)
        for centre in random.integers(15, 485, (40, 2))[:count].tolist():
            cv2.circle(light, centre, 11, 900, cv2.FILLED)
        return random.normal(200 + cv2.GaussianBlur(light, (0, 0), 1), 15).astype(np.uint16)

    few = np.roll(scattered(seed, 4), (3, -4), (0, 1))
    assert relation(scattered(seed, 40), few) == "stains"
    assert relation(scattered(seed + 10, 40), few) == "apart"


def test_a_retouched_copy_is_no_plane(tmp_path):
    retouched = cv2.circle(plane(0, 0), (64, 64), 4, 2000, cv2.FILLED)
    assert len(planned(tmp_path, {"a_1.tif": plane(0, 0), "a_2.tif": retouched})) == 2


def test_a_borrowed_header_hides_no_well_and_no_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(headers, "READ_IN_FULL", 5)
    for site, time in product((1, 2), range(5)):
        stated = {"stage-label": "B2" if (site, time) == (1, 3) else "xx"}
        stated["acquisition-time-local"] = f"2026-01-01 10:{time}0:00"
        metaseries(tmp_path / f"a_s{site}_t{time}.tif", [np.ones((8, 8), np.uint8)], [stated])
    assert [movie.interval for movie in planned(tmp_path, {}, movies=True)] == [10, 10]
    with pytest.raises(MitoflowError, match=r"a_s1_t3\.tif: .* or well"):
        planned(tmp_path, {})[3].read_dna()


@pytest.mark.parametrize("export", ["a.jpg", "JPEG/a.jpg"])
def test_an_export_beside_its_original_is_a_copy(tmp_path, export):
    image = draw_field().image
    (field,) = planned(tmp_path, {export: np.uint8(image // 12), "a.tif": image})
    assert field.paths == [tmp_path / "a.tif"]


def test_a_borrowed_header_is_checked_before_its_pixels_are_used(tmp_path, monkeypatch):
    monkeypatch.setattr(headers, "READ_IN_FULL", 5)
    images = {f"s{n}.tif": np.full((8, 16), n, np.uint8) for n in range(10)}
    images["s5.tif"], images["s6.tif"] = images["s5.tif"].T, np.ones((9, 9), np.uint16)
    for name, image in images.items():
        save(tmp_path / name, image, metadata=None)
    fields = planned(tmp_path, {})
    assert fields[4].read_dna()[0, 0] == 4 and fields[6].read_dna().shape == (9, 9)
    with pytest.raises(MitoflowError, match=r"s5\.tif: its size, channel, pixel size or well"):
        fields[5].read_dna()
