import sys

import numpy as np
import pandas as pd
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.layout import lay_out
from mitoflow.inputs.selection import Selection
from tests.drawing import save

GUID = "857B395F-AE7A-4319-BC26-3A041C0E31E"


def files(folder, *names):
    for value, name in enumerate(names, 1):
        save(folder / name, np.full((8, 8), value, np.uint8))
    return folder


def planned(*inputs, **options):
    plan = discover(inputs, Selection(**options))
    assert not plan.failures
    lay_out(plan.sources, None, None)
    return plan.sources


def named_channels(path, *names):
    stack = np.arange(1, len(names) + 1, dtype=np.uint8)[:, None, None] * np.ones((8, 8), np.uint8)
    return save(
        path, stack, photometric="minisblack", metadata={"axes": "CYX", "Channel": {"Name": names}}
    )


def test_hidden_and_foreign_files_are_passed_over(tmp_path):
    files(tmp_path, "f10.tif", "f2.TIF", "._f2.tif", ".git/x.png", f"p_A01_s1_w1_thumb{GUID}1.tif")
    (tmp_path / "Thumbs.db").write_text("x")
    assert [field.name for field in planned(tmp_path, tmp_path / "f10.tif")] == ["f2", "f10"]


def test_folders_give_conditions_but_never_replicates(tmp_path):
    fields = planned(files(tmp_path, "DMSO/a.tif", "drug/a.tif", "drug/A.png"))
    assert [field.design for field in fields] == [
        {"condition": c} for c in ("DMSO", "drug", "drug")
    ]
    assert len({field.stem.casefold() for field in fields}) == 3


@pytest.mark.parametrize(("wanted", "value"), [(None, 2), ("3", 3), ("gfp", 1), ("phall", 3)])
def test_a_channel_by_stain_number_or_name(tmp_path, wanted, value):
    path = named_channels(tmp_path / "a.ome.tif", "GFP", "Hoechst 33342", "Phalloidin")
    assert planned(path, dna=wanted)[0].read_dna()[0, 0] == value


@pytest.mark.parametrize(
    ("names", "wanted"), [(("A", "B"), None), (("DAPI", "H2B"), None), (("A", "B"), "3")]
)
def test_doubt_about_the_channel_lists_the_choices(tmp_path, names, wanted):
    plan = discover([named_channels(tmp_path / "a.ome.tif", *names)], Selection(dna=wanted))
    assert not plan.sources and f"1 {names[0]}, 2 {names[1]}" in plan.failures[0].error


@pytest.mark.parametrize(
    ("names", "dna", "cytoskeleton"),
    [
        (("r01c02f01p01-ch1sk1fk1fl1.tif", "r01c02f01p01-ch4sk1fk1fl1.tif"), "ch1", "ch4"),
        (("r01c02f01p01-ch1sk1fk1fl1.tif", "r01c02f01p01-ch4sk1fk1fl1.tif"), "1", "4"),
        ((f"p_A02_s1_w1{GUID}1.tif", f"p_A02_s1_w2{GUID}2.tif"), "*_w1*", "*_w2*"),
        ((f"p_A02_s1_w1{GUID}1.tif", f"p_A02_s1_w2{GUID}2.tif"), "1", "2"),
        (("x_D03f00d0.tif", "x_D03f00d2.tif"), "1", "3"),
        (("x_D03f00d0.tif", "x_D03f00d2.tif"), "d0", "d2"),
        ((f"p_A02_s1_w1{GUID}1.tif", f"p_A02_s1_w2{GUID}2.tif"), "w1", "w2"),
        (("a_DAPI.tif", "a_actin.tif"), None, "actin"),
        (("a-nuc.tif", "a-cells.png"), "*-nuc.tif", "*-cells.png"),
        (("dapi/a.tif", "actin/a.tif"), "dapi/*", "actin/*"),
    ],
)
def test_channels_in_files_of_their_own_are_paired(tmp_path, names, dna, cytoskeleton):
    (field,) = planned(files(tmp_path, *names), dna=dna, cytoskeleton=cytoskeleton)
    assert (field.read_dna()[0, 0], field.read([1])[0, 0, 0]) == (1, 2)


def test_an_actin_image_is_never_counted_as_nuclei(tmp_path):
    with pytest.raises(MitoflowError, match=r"file of its own \(ch1, ch2\)"):
        planned(files(tmp_path / "1", "a_ch1.tif", "a_ch2.tif"))
    lone = files(tmp_path / "2", "a_DAPI.tif", "a_GFP.tif", "b_GFP.tif", "c_actin.tif", "d_GFP.tif")
    (lone / "d_DAPI.tif").write_text("broken")
    plan = discover([lone], Selection())
    assert [field.name for field in plan.sources] == ["a_DAPI"] and len(plan.failures) == 3


def test_wells_named_like_channels_are_not_taken_for_them(tmp_path):
    assert (
        len(
            planned(
                files(
                    tmp_path,
                    "p_C01.tif",
                    "p_C02.tif",
                    "day_d1.tif",
                    "day_d2.tif",
                    "r01c02.tif",
                    "r01c03.tif",
                    "x_DAPI.tif",
                    "x_DAPI.png",
                )
            )
        )
        == 8
    )


def test_harmony_planes_are_projected_and_time_points_kept_apart(tmp_path):
    names = [f"r02c03f04p0{z}-ch1sk{t}fk1fl1.tiff" for t in (1, 2) for z in (1, 2)]
    first, second = planned(files(tmp_path, *names))
    assert (first.read_dna()[0, 0], second.read_dna()[0, 0]) == (2, 4)
    assert second.design == {"well": "B03", "site": "4", "time": "1", "condition": "all"}


def test_imagexpress_names_give_plate_well_and_site(tmp_path):
    (field,) = planned(files(tmp_path, f"My_plate_J15_s9_w1{GUID}9.tif"))
    assert field.design == {"plate": "My_plate", "well": "J15", "site": "9", "condition": "all"}


def test_in_a_photograph_blue_is_dna_and_red_only_what_the_user_says(tmp_path):
    red, blue = np.random.default_rng(0).integers(0, 255, (2, 16, 16), np.uint8)
    pictures = {"both": [red, 0 * red, blue], "grey": [blue] * 3, "green": [0 * red, red, 0 * red]}
    both, grey, green = (
        planned(save(tmp_path / f"{n}.png", np.dstack(p)))[0] for n, p in pictures.items()
    )
    assert np.array_equal(both.read_dna(), blue) and np.array_equal(grey.read_dna(), blue)
    assert both.read_cytoskeleton() is None
    (named,) = planned(tmp_path / "both.png", cytoskeleton="red")
    assert np.array_equal(named.read_cytoskeleton(), red)
    with pytest.raises(MitoflowError, match="--dna green"):
        green.read_dna()


def test_three_planes_saved_without_axes_are_not_taken_for_a_photograph(tmp_path):
    stack = np.arange(3, dtype=np.uint16)[:, None, None] + np.ones((8, 8), np.uint16)
    path = save(tmp_path / "a.tif", stack, photometric="rgb", planarconfig="separate")
    assert "--dna" in discover([path], Selection()).failures[0].error
    assert planned(path, dna="1")[0].read_dna()[0, 0] == 1
    assert planned(path, planes="z")[0].read_dna()[0, 0] == 3


def test_a_sheet_gives_names_and_design_with_paths_from_itself(tmp_path):
    files(tmp_path, "lab/img/a.tif", "lab/img/b.tif")
    sheet = tmp_path / "lab/s.csv"
    sheet.write_text(
        "DNA,cytoskeleton,field,condition,well,Line\nimg\\a.tif,img/b.tif,../x,DMSO,a1,HeLa\n"
    )
    (field,) = planned(sheet)
    assert (field.name, field.stem, len(field.channels)) == ("../x", "_._x", 2)
    assert field.design == {"condition": "DMSO", "well": "A01", "Line": "HeLa"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_in_another_encoding_is_refused(tmp_path, monkeypatch):
    plan = discover([files(tmp_path, "a.tif", "1 \udcb5M.tif")], Selection())
    assert len(plan.sources) == 1 and r"1 \udcb5M.tif: its path is not" in plan.failures[0].error
    (tmp_path / "s.csv").write_text("image\n1 µM.tif\n", "utf-8")
    monkeypatch.setattr(sys, "getfilesystemencoding", lambda: "ascii")
    with pytest.raises(MitoflowError, match=r"s\.csv, line 2: .* its path is not valid"):
        planned(tmp_path / "s.csv")


def test_an_image_listed_twice_is_refused(tmp_path):
    (files(tmp_path, "a.tif") / "s.csv").write_text("image,condition\na.tif,x\n./a.tif,y\n")
    with pytest.raises(MitoflowError, match=r"line 3: a\.tif is already on line 2"):
        planned(tmp_path / "s.csv")


def test_a_data_frame_is_a_sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(files(tmp_path, "a.tif", "b.tif"))
    sheet = {"Image": ["a.tif", tmp_path / "b.tif"], "condition": ["x", "y"], "dose": [None, 2.0]}
    fields = planned(pd.DataFrame(sheet))
    assert [field.design for field in fields] == [
        {"condition": "x"},
        {"condition": "y", "dose": "2"},
    ]
    assert [field.read_dna()[0, 0] for field in fields] == [1, 2]


def test_every_channel_of_files_sheets_and_arrays(tmp_path):
    files(tmp_path, "a_DAPI.tif", "a_GFP.tif")
    (tmp_path / "s.csv").write_text("image\na_GFP.tif\n")
    for given in (tmp_path, tmp_path / "s.csv"):
        (field,) = planned(given, stain="all")
        assert (field.name, field.channel_names) == ("a", ["DAPI", "GFP"])
        assert field.read([1, 0])[:, 0, 0].tolist() == [2, 1]
    assert planned(np.ones((3, 8, 8)), stain="all")[0].channel_names == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("options", "sources", "channels", "frames"),
    [
        ({}, 0, None, None),
        ({"planes": "time"}, 5, 1, 5),
        ({"planes": "z", "stain": "all"}, 1, 1, 1),
        ({"stain": "all"}, 1, 5, 1),
        ({"movies": True}, 1, 1, 5),
    ],
)
def test_unnamed_planes_are_the_axis_asked_for(tmp_path, options, sources, channels, frames):
    path = save(tmp_path / "a.tif", np.ones((5, 8, 8), np.uint8))
    plan = discover([path], Selection(**options))
    assert (len(plan.sources), len(plan.failures)) == (sources, not sources)
    assert all((len(s.channels), s.scene.times) == (channels, frames) for s in plan.sources)


def test_arrays_as_masks_go_to_the_fields_in_order():
    images, masks = [np.ones((8, 8)), np.ones((8, 9))], [np.zeros((8, 8)), np.zeros((8, 9))]
    assert discover(images, Selection(), masks).sources[1].mask is masks[1]
    with pytest.raises(MitoflowError, match=r"array_1: its shape is \(8, 8\)"):
        discover(images, Selection(), masks[::-1])
    with pytest.raises(MitoflowError, match="1 masks for 2 fields"):
        discover(images, Selection(), masks[0])


def test_a_file_of_a_format_that_is_not_read_fails_by_name(tmp_path):
    files(tmp_path, "a.tif")
    (tmp_path / "b.oir").write_bytes(bytes(64))
    (tmp_path / "c.avi").write_bytes(bytes(64))
    plan = discover([tmp_path], Selection())
    assert len(plan.sources) == 1 and "b.oir: this is an Olympus file" in plan.failures[0].error
    assert "Skipped: 1 file of video (c.avi)" in plan.summary


@pytest.mark.parametrize(
    ("options", "fields", "value"), [({}, 1, 6), ({"planes": "time"}, 6, 1), ({"dna": 2}, 1, 2)]
)
def test_slices_of_fiji_are_what_the_user_says(tmp_path, options, fields, value):
    stack = np.arange(1, 7, dtype=np.uint8)[:, None, None] * np.ones((8, 8), np.uint8)
    path = save(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    found = planned(path, **options)
    assert (len(found), found[0].read_dna()[0, 0]) == (fields, value)
    assert len(planned(path, movies=True)[0].movie) == 6


def test_channels_last(tmp_path):
    stack = np.ones((64, 64, 1), np.uint8) * np.arange(1, 6, dtype=np.uint8)
    (field,) = planned(save(tmp_path / "a.tif", stack, photometric="minisblack"), dna="2")
    assert np.array_equal(field.read_dna(), stack[..., 1])


def test_an_image_in_several_files_is_one_field(tmp_path):
    names = ["a_C0.ome.tif", "a_C1.ome.tif"]
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{c}</UUID>'
        "</TiffData>"
        for c, name in enumerate(names)
    )
    for c, name in enumerate(names):
        description = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            'DimensionOrder="XYZCT" SizeX="8" SizeY="8" SizeZ="1" SizeC="2" SizeT="1">'
            '<Channel ID="Channel:0" Name="GFP"/><Channel ID="Channel:1" Name="DAPI"/>'
            f"{planes}</Pixels></Image></OME>"
        )
        save(tmp_path / name, np.full((8, 8), c, np.uint8), description=description, metadata=None)
    (field,) = planned(tmp_path)
    assert field.read_dna()[0, 0] == 1 and [path.name for path in field.paths] == names
    plan = discover([pd.DataFrame({"image": field.paths})], Selection())
    assert len(plan.sources) == 1 and "a_C1.ome.tif: it is part of" in plan.failures[0].error


@pytest.mark.parametrize(
    "names",
    [
        ["a.geojson"],
        ["a.ome.tif - Image0.geojson"],
        ["a_detections.geojson"],
        ["a.ome_cp_masks.png", "a.ome_seg.npy"],
        ["a.ome_seg.npy"],
    ],
)
def test_masks_among_the_images_are_paired(tmp_path, names):
    files(tmp_path, "a.ome.tif")
    for name in names:
        (tmp_path / name).write_text("{}")
    (field,) = discover([tmp_path], Selection(), tmp_path).sources
    assert field.mask.name == names[0]


def test_the_pixel_size_that_is_given_wins(tmp_path):
    path = save(tmp_path / "a.ome.tif", np.ones((8, 8), np.uint8), metadata={"PhysicalSizeX": 2})
    assert (planned(path)[0].pixel_size, planned(path, pixel_size=0.5)[0].pixel_size) == (2, 0.5)


def test_a_colour_is_no_part_of_a_photographs_name(tmp_path):
    for name in ("trypan blue.png", "control.png"):
        save(tmp_path / name, np.ones((8, 8, 3), np.uint8))
    assert len(planned(tmp_path, dna="blue")) == 2


def test_sources_survive_pickling(tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle", reason="comes with Ray and MLflow")
    (field,) = planned(files(tmp_path, "a_z1_DAPI.tif", "a_z2_DAPI.tif"))
    assert cloudpickle.loads(cloudpickle.dumps(field)).read_dna()[0, 0] == 2
