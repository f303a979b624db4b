"""Files as instruments name them. Each file's pixels are its place in its list, from 1."""

from itertools import product

import numpy as np
import pytest

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.layout import lay_out
from mitoflow.inputs.selection import Selection
from tests.drawing import save


def found(folder, names, **options):
    for value, name in enumerate(names, 1):
        save(folder / name, np.full((8, 8), value, np.uint8))
    discovery = discover([folder], Selection(**options))
    assert not discovery.failures
    return discovery


def values(sources, channel=0):
    return [[int(z.read()[0, 0]) for z in source.planes[0][channel]] for source in sources]


@pytest.mark.parametrize(
    ("pattern", "dna", "other", "option"),
    [
        ("B3_01_{c[0]}_{s}Z{z}_{c[1]}_001.tif", (1, "DAPI"), (2, "GFP"), None),
        ("B3_02_{c[0]}_{s}Z{z}_{c[1]}_001.tif", (2, "DAPI 377,447"), (1, "Bright Field"), "2"),
        ("P_C01_T0001F00{s}L01A0{c}Z0{z}C0{c}.tif", 1, 2, "1"),
        ("P_C01_T0001F00{s}L01A0{c}Z0{z}C0{c}.tif", 1, 2, "C01"),
        ("Image/W0014F000{s}T0001Z00{z}C{c}.tif", 2, 1, "2"),
        ("B - 03(fld {s} wv {c} z {z}).tif", "UV - DAPI", "Blue - FITC", None),
        ("B - 3(fld {s} wv {c} z {z} time 1 - {z}5 ms).tif", "390 - Blue", "473 - Green1", "390"),
        ("B_03_fld_{s}_wv_{c}_z_{z}.tif", "405_Blue", "488_Green", "blue"),
        ("scan_Plate_R_p00_z0{z}_0_B03f0{s}d{c}.TIF", 0, 3, "1"),
        ("B3--W00015--P0000{s}--Z0000{z}--T00000--{c}.tif", "Hoechst", "Ki67", None),
        ("ZStep_{z}/p_B03_s{s}_w{c}.TIF", 1, 2, "w1"),
        ("p_B03_s{s}_w{c}_z{z}.TIF", 1, 2, "1"),
        ("run_w{c}_s{s}_z{z}.TIF", "1DAPI", "2Ki67", None),
        ("run{s}_z{z}_w{c}.TIF", "1405", "2488", "1"),
        ("run_z{z}_w{c}_s{s}_t1.TIF", "2CSU_405 nm", "1CSU_GFP", "405"),
        ("run_z{z}_w{c}_s{s}.TIF", "1confDAPI", "2conf_mCherry", None),
        ("Series00{s}_z0{z}_ch0{c}.tif", 0, 1, "ch00"),
        ("Project_Series00{s}_z{z}_RAW_ch0{c}.tif", 1, 0, "2"),
        ("Snap_s{s}z0{z}c{c}_ORG.tif", 1, 2, "c1"),
        ("Snap_z{z}c{c}m0{s}_ORG.tif", 1, 2, "1"),
        ("Snap_s{s}z{z}_{c}_ORG.tif", "DAPI", "AF488", None),
        ("nd_xy0{s}c{c}z{z}.tif", 1, 2, "1"),
        ("a{s}_C00{c}Z00{z}.tif", 1, 2, "1"),
        ("a_S{s}_Z{z}_C{c}.tif", 0, 1, "1"),
        ("a{s}_z00{z}_c00{c}.tif", 1, 2, "1"),
        ("I--U00--V0{s}--Z0{z}--C0{c}.ome.tif", 0, 1, "1"),
        ("XY0{s}/Image_XY0{s}_Z00{z}_CH{c}.tif", 1, 3, "CH1"),
        ("Pos{s}/img_000000000_{c}_00{z}.tif", "DAPI", "Far_red", None),
        ("Pos{s}/img_channel00{c}_position00{s}_time000000000_z00{z}.tif", 0, 1, "1"),
        ("a{s}_z{z}_{c}.tif", "DAPI", "Ki67", None),
        ("{c}_a{s}_z{z}.tif", "Hoechst33342", "53BP1", None),
        ("a{s}_z{z}_{c}.tif", "ch1_DAPI", "ch2_pH3", None),
        ("C{c[0]}-a{s}_z{z}_{c[1]}.tif", (2, "DAPI"), (1, "GFP"), None),
        ("a{s}_z{z}_{c}.tif", "405", "488", "405"),
        ("a{s}_z{z}_{c}.tif", "nuclei", "actin", None),
        ("a{s}_{c}_z{z}.tif", "Hoechst 33342", "anti-Lamin B1", None),
        ("z{z}/a{s}_{c}.tif", "DAPI", "Alexa Fluor 488", None),
        ("A0{s}(wv {c} z {z}).tif", "DAPI - DAPI", "Cy3 - Cy3", None),
        ("Snap_b0s{s}z{z}c{c}x0-1388y0-1040.tif", 0, 1, "1"),
        ("{c}/a{s}_z{z}.tif", "DAPI", "GFP", None),
        ("{c}/a{s}_z{z}.tif", "DAPI", "Ki67", None),
        ("C0{c}/P_B03_T0001F00{s}L01A0{c}Z0{z}C0{c}.tif", 1, 2, "1"),
        ("B3_01_{c[0]}_{s}Z{z}_{c[1]}_1.tif", (2, "DAPI"), (1, "Bright_Field"), None),
        ("B3_0{c[0]}_1_{s}Z{z}_{c[1]}_001.tif", (1, "DAPI"), (2, "Ki67"), None),
        ("P_B03_T0001F00{s}L0{c}A01Z0{z}C0{c}.tif", 1, 2, "1"),
        ("B - 3(fld {s} wv {c} - DAPI z {z}).tif", "DAPI", "TL-Brightfield", None),
        ("WellB03_Point{s}_Z00{z}_Channel{c[0]}_Seq0{c[1]}.tif", ("DAPI", 1), ("EdU", 2), None),
        ("002003-{s}-00100{z}00{c}.tif", 1, 2, "1"),
        ("a{s}.czi - Z={z} C={c}.tif", 0, 1, "1"),
        ("a_z0{z}_s{s}_c000{c}.tif", 1, 2, "1"),
        ("a{s}_z{z}_{c}.tif", "DNA", "ER", None),
        ("a{s}_z{z}_{c}.tif", "blue", "green", None),
        ("a{s}_z{z}_{c}.tif", "H3342", "EdU", None),
    ],
)
def test_two_fields_of_two_planes_and_two_channels(tmp_path, pattern, dna, other, option):
    names = [pattern.format(s=s, c=c, z=z) for s, c, z in product((1, 2), (dna, other), (1, 2))]
    discovery = found(tmp_path, names, dna=option)
    assert values(discovery.sources) == [[1, 2], [5, 6]]
    assert "2 fields, 2 planes and 2 channels; the DNA is" in discovery.summary
    assert not any("folder" in source.design for source in discovery.sources)
    every = discover([tmp_path], Selection("all")).sources
    assert [sorted(source.read([0, 1])[:, 0, 0]) for source in every] == [[2, 4], [6, 8]]


@pytest.mark.parametrize(
    "names",
    [
        ["img1.tif", "img2.tif", "img405.tif", "img_405.tif", "img_488.tif", "img_489.tif"],
        ["control_1.tif", "control_2.tif", "treated_1.tif", "treated_2.tif"],
        ["drug_Z_1.tif", "drug_Z_2.tif", "mouse_Z1.tif", "mouse_Z2.tif", "T1.tif", "T2.tif"],
        ["NIH3T3_1.tif", "T47D_1.tif", "T98G_1.tif", "GFP_1.tif", "slice1.tif", "slice2.tif"],
        ["p_B1.tif", "p_B2.tif", "p_C1.tif", "p_C2.tif", "x_w12_a.tif", "x_w13_a.tif"],
        ["x_w1_ctrl.tif", "x_w1_drug.tif", "max_1.tif", "merge.tif", "mask_study.tif"],
        ["Image/a.tif", "Projection/a.tif", "a.tif"],
        ["noc_1.tif", "noc_max_1.tif", "S-phase_2.tif", "DAPI_3.tif", "image_3.tif"],
        ["GFP/a.tif", "RFP/a.tif", "WT/a.tif"],
        ["ctrl_DAPI_1.tif", "ctrl_DAPI_2.tif", "taxol_DAPI_1.tif", "taxol_DAPI_2.tif"],
    ],
)
def test_ordinary_names_are_a_field_each(tmp_path, names):
    sources = found(tmp_path, names).sources
    assert sorted(values(sources)) == [[value + 1] for value in range(len(names))]
    assert not any("time" in source.design for source in sources)


@pytest.mark.parametrize(
    ("names", "option"),
    [
        (["run_w1DAPI_s1.TIF", "run_w1DAPI_thumb_s1.TIF"], None),
        (["run_w1DAPI_s1_t1.TIF", "run_thumb_w1DAPI_s1_t1.TIF", "thumbs/x.jpg"], None),
        (["a_00001_CH1.tif", "a_00001_Overlay.tif"], None),
        (["a_CH1_max.tif", "a_Overlay_max.tif"], None),
        (["a_ch1_DAPI.tif", "a_merged.tif"], None),
        (["a_Z001_CH1.tif", "a_Z001_Overlay.tif"], "CH1"),
        (["a_DAPI.tif", "a_merge.tif", "a (RGB).tif"], None),
        (["a_c1_ORG.tif", "a_c1.tif", "a_c1+2.tif"], None),
        (["s_Plate_R_p00_0_A01f00d0.TIF", "s_Plate_D_p00_0_A01f00d0.TIF"], None),
        (["s_Plate_R_p00_0_A01f00d0.TIF", "s_Plate_TM_p00_0_A01f00.TIF"], None),
        (["A1_01_1_1_DAPI_001.tif", "A1_-1_1_1_Stitched[DAPI 377,447]_001.tif"], None),
        (["a.tif", "MAX_a.tif", "a_cp_masks.png", "a - Copy.tif"], None),
        (["Scan_Merged_ch00.tif", "Scan_s00_ch00.tif", "Scan_s01_ch00.tif"], None),
        (["a_DAPI.tif", "merged/a.tif", "masks/a_DAPI_mask.tif"], None),
        (["images/a.tif", "masks/a.tif"], None),
        (["images/a_1.tif", "masks/a_1_nuclei.tif", "masks/a_1_micronuclei.tif"], None),
        (["Image/W0001F0001T0001Z001C1.tif", "Projection/W0001F0001T0001ZMAXC1.tif"], None),
        (["P_B03_T0001F001L01A01Z01C01.tif", "P_DC_CAM1.tif", "ShadingCorrection.tif"], None),
        (["Image/W0001F0001T0001Z001C1.tif", "Projection/W0001F0001T0001Z000C1.tif"], None),
        (["P_B03_T0001F001L01A01Z01C01.tif", "DC_sCMOS #1_CAM1.tif"], None),
    ],
)
def test_copies_are_not_counted_and_are_named(tmp_path, names, option):
    discovery = found(tmp_path, names, dna=option)
    assert values(discovery.sources) == [[1]]
    assert f"Skipped: {len(names) - 1} file" in discovery.summary


@pytest.mark.parametrize(
    ("pattern", "times", "design"),
    [
        ("s_Plate_R_p0{t}_0_B03f0{s}d0.TIF", (0, 1, 2), {"well": "B03", "site": "2"}),
        ("Pos{s}/img_00000000{t}_Phase_000.tif", (0, 1, 2), {}),
        ("B3-Site_{s}/img_00000000{t}_DAPI_000.tif", (0, 1, 2), {"well": "B03", "site": "2"}),
        ("run_w1DAPI_s{s}_t{t}.TIF", (1, 2, 3), {}),
        ("p_B03_s{s}_w1_t{t}.TIF", (1, 2, 3), {"plate": "p", "well": "B03", "site": "2"}),
        ("B3_01_1_{s}_DAPI_00{t}.tif", (1, 2, 3), {"well": "B03", "site": "2"}),
        ("B - 3(fld {s} time {t} - {t}00 ms).tif", (1, 2, 3), {"well": "B03", "site": "2"}),
        ("a_T000{t}_XY0{s}_CH1.tif", (1, 2, 3), {}),
        ("T000{t}/XY0{s}/a_T000{t}_XY0{s}_CH1.tif", (1, 2, 3), {}),
        ("timepoint{t}/t{t}_B03_s{s}_w0_z0.tif", (0, 1, 2), {"well": "B03", "site": "2"}),
        ("s_Plate_p0{t}_0_B03f0{s}d0.TIF", (0, 1, 2), {"well": "B03", "site": "2"}),
        ("cellst{t}xy{s}.tif", (1, 2, 3), {}),
        ("B03_s{s}_t{t}_DAPI.tif", (1, 2, 3), {"well": "B03", "site": "2"}),
        ("exp_B{s}_00d0{t}h00m.tif", (0, 2, 4), {"well": "B02"}),
        ("VID7_B3_{s}_00d0{t}h00m.tif", (0, 2, 4), {"well": "B03", "site": "2"}),
        ("my exp_B3_{s}_2026y03m0{t}d_12h00m.tif", (1, 2, 3), {"well": "B03", "site": "2"}),
        ("B3_{s}_0{t}d00h00m.png", (0, 1, 2), {"well": "B03", "site": "2"}),
    ],
)
def test_time_is_the_right_number_for_fields_and_movies(tmp_path, pattern, times, design):
    fields = found(tmp_path, [pattern.format(s=s, t=t) for s in (1, 2) for t in times]).sources
    by_value = {int(field.read_dna()[0, 0]): field.design for field in fields}
    assert [by_value[value] for value in (4, 5, 6)] == [design | {"time": t} for t in "012"]
    movies = discover([tmp_path], Selection("transmitted", movies=True)).sources
    assert [[int(f.max()) for f in movie.movie.frames()] for movie in movies] == [
        [1, 2, 3],
        [4, 5, 6],
    ]
    assert movies[1].design == design


def test_the_fields_of_one_scan_are_no_movie(tmp_path):
    found(tmp_path, [f"s_Plate_R_p00_0_B03f0{site}d0.TIF" for site in range(3)])
    discovery = discover([tmp_path], Selection("transmitted", movies=True))
    assert not discovery.sources and "one frame" in discovery.failures[0].error


@pytest.mark.parametrize(
    "pattern", ["Images/r02c0{0}/r02c0{0}f01p01-ch01t01.tiff", "B0{0}/B0{0}_s1.tif"]
)
def test_a_folder_for_each_well_is_no_plate(tmp_path, pattern):
    fields = found(tmp_path / "in", [pattern.format(column) for column in (1, 2)]).sources
    (tmp_path / "map.csv").write_text("well,condition\nB01,DMSO\nB02,drug\n")
    lay_out(fields, tmp_path / "map.csv", "DMSO")
    assert [field.design for field in fields] == [
        {"well": "B01", "site": "1", "condition": "DMSO"},
        {"well": "B02", "site": "1", "condition": "drug"},
    ]


def test_the_cytoskeleton_is_found_where_names_differ_in_two_places(tmp_path):
    names = ["B3_01_1_1_DAPI_001.tif", "B3_01_2_1_GFP_001.tif", "B3_01_3_1_RFP_001.tif"]
    for options in ({"cytoskeleton": "RFP"}, {"dna": "*DAPI*", "cytoskeleton": "*RFP*"}):
        assert values(found(tmp_path, names, **options).sources, 1) == [[3]]


def test_a_folder_for_each_channel_can_be_asked_for(tmp_path):
    names = [f"{folder}/B3_1_00d00h00m.tif" for folder in ("Phase", "Red")]
    assert values(found(tmp_path, names, dna="Red").sources) == [[2]]


def test_unsettled_channels_stop_with_the_choices(tmp_path):
    with pytest.raises(MitoflowError, match=r"\(C01, C02\); say which is DNA, as in --dna C01"):
        found(tmp_path, [f"P_B03_T0001F001L01A0{c}Z01C0{c}.tif" for c in (1, 2)])


def test_a_field_that_lost_its_dna_file_fails_alone(tmp_path):
    found(tmp_path, ["a_DAPI.tif", "a_Ki67.tif", "a_GFP.tif"])
    for name in ("b_Ki67.tif", "b_GFP.tif", "c_Ki67.tif", "other name_RFP.tif"):
        save(tmp_path / name, np.ones((8, 8), np.uint8))
    discovery = discover([tmp_path], Selection())
    assert values(discovery.sources) == [[1]]
    assert [failure.field for failure in discovery.failures] == [
        "b_GFP",
        "b_Ki67",
        "c_Ki67",
        "other name_RFP",
    ]


def test_a_well_with_only_another_channel_is_not_counted(tmp_path):
    for name in ("p_B03_s1_w1.tif", "p_B04_s1_w2.tif"):
        save(tmp_path / name, np.ones((8, 8), np.uint8))
    discovery = discover([tmp_path], Selection(dna="1"))
    assert [failure.field for failure in discovery.failures] == ["p_B04_s1_w2"]


def stacks(folder, names, depth, **options):
    """The brightest plane of each is its last: 10, 20 and so on."""
    for number, name in enumerate(names, 1):
        planes = np.linspace(1, 10 * number, depth)[:, None, None] * np.ones((8, 8))
        save(folder / name, planes.astype(np.uint16), **options)


@pytest.mark.parametrize(
    ("names", "dna"), [(["e_w1.tif", "e_w2.tif"], "1"), (["a_DAPI.tif", "a_GFP.tif"], None)]
)
@pytest.mark.parametrize(
    ("depth", "options"), [(5, {}), (3, {"photometric": "rgb", "planarconfig": "separate"})]
)
def test_the_planes_in_a_channels_file_are_not_channels(tmp_path, names, dna, depth, options):
    stacks(tmp_path, names, depth, **options)
    for selection in (Selection(dna="1"), Selection("all")):
        discovery = discover([tmp_path], selection)
        assert not discovery.sources and "--planes z" in discovery.failures[0].error
    assert values(found(tmp_path, [], dna=dna, planes="z").sources) == [[10]]


def test_stacks_that_fiji_or_metamorph_split_by_channel(tmp_path):
    stacks(tmp_path / "fiji", ["C1-a.tif", "C2-a.tif"], 5, imagej=True, metadata={"axes": "ZYX"})
    stacks(tmp_path / "nd", ["e_w1_s1.TIF", "e_w2_s1.TIF"], 5)
    (tmp_path / "nd/e.nd").write_text('"DoZSeries", TRUE\r\n')
    assert values(found(tmp_path, [], dna="2").sources) == [[20], [20]]


def test_pictures_in_their_stains_colours(tmp_path):
    stain = np.random.default_rng(0).integers(0, 255, (16, 16), np.uint8)
    for name, colours in {"CH1": (0, 1, 0), "CH3": (0, 0, 1), "Overlay": (0, 1, 1)}.items():
        save(tmp_path / f"a_{name}.png", stain[..., None] * np.uint8(colours))
    save(tmp_path / "a.png", np.dstack([stain] * 3))
    for wanted, name in ((None, "a_CH3"), ("green", "a_CH1")):
        (field,) = discover([tmp_path], Selection(dna=wanted)).sources
        assert field.name == name and np.array_equal(field.read_dna(), stain)


def test_metadata_outrank_names(tmp_path):
    for value, (name, stain) in enumerate({"a_DAPI": "FITC", "a_GFP": "DAPI"}.items(), 1):
        metadata = {"axes": "YX", "Channel": {"Name": [stain]}}
        save(tmp_path / f"{name}.ome.tif", np.full((8, 8), value, np.uint8), metadata=metadata)
    assert values(discover([tmp_path], Selection()).sources) == [[2]]


YOKOGAWA = 'xmlns:bts="http://www.yokogawa.co.jp/BTS/BTSSchema/1.0"'
WAVES = '"WaveName1", "FITC"\r\n"WaveName2", "DAPI"\r\n'


@pytest.mark.parametrize(
    ("pattern", "sidecar", "content"),
    [
        ("run_w{}_s1.TIF", "run.nd", f'"Stage1", "B2"\r\n{WAVES}'),
        ("TimePoint_1/p_B02_s1_w{}.TIF", "p.HTD", WAVES),
        (
            "P_B02_T0001F001L01A01Z01C0{}.tif",
            "P.mes",
            f'<a {YOKOGAWA}><bts:Channel bts:Ch="2" bts:Target="Hoechst"/></a>',
        ),
        (
            "Images/r02c02f01p01-ch{}sk1fk1fl1.tiff",
            "Images/Index.idx.xml",
            '<a xmlns="v5"><Image><ChannelID>2</ChannelID><ChannelName>DAPI</ChannelName></Image>',
        ),
    ],
)
def test_files_beside_the_images_name_channels_and_wells(tmp_path, pattern, sidecar, content):
    with pytest.raises(MitoflowError, match="say which is DNA"):
        found(tmp_path, [pattern.format(channel) for channel in (1, 2)])
    (tmp_path / sidecar).write_text(content)
    (field,) = found(tmp_path, []).sources
    assert (field.read_dna()[0, 0], field.design["well"]) == (2, "B02")


@pytest.mark.parametrize(
    ("sidecar", "content", "well"),
    [
        ("MeasurementResult.ome.xml", '<OME><Plate Rows="8" Columns="12"/></OME>', "B02"),
        ("MeasurementResult.ome.xml", '<OME><Image Name="W14(R1C14),A1,F1"/></OME>', "A14"),
        ("MeasurementDetail.mrf", f'<a {YOKOGAWA} bts:ColumnCount="6"/>', "C02"),
        ("MeasurementResult.ome.xml", "damaged", "W0014"),
    ],
)
def test_a_cq1s_wells_follow_from_its_plate(tmp_path, sidecar, content, well):
    (tmp_path / sidecar).write_text(content)
    (field,) = found(tmp_path, ["Image/W0014F0001T0001Z001C1.tif"]).sources
    assert field.design["well"] == well


def test_micro_managers_default_position_is_no_condition(tmp_path):
    name = "Default/img_channel000_position000_time000000000_z000.tif"
    fields = found(tmp_path, [f"DMSO/{name}", f"noc/{name}"]).sources
    assert [field.design["folder"] for field in fields] == ["DMSO", "noc"]


def test_a_real_imagexpress_plate(public):
    plate = public("formats/faim/**/9987_Plate_3434/9987.HTD").parent
    discovery = discover([plate], Selection())
    assert [source.design["well"] for source in discovery.sources] == ["B02", "B03"]
    assert "2 wells, 2 fields, 2 planes and 3 channels; the DNA is w1 (DAPI)" in discovery.summary


def test_scenes_are_wells(public):
    fields = discover([public("formats/czitools/**/WellD6-7_S2.czi")], Selection()).sources
    assert [field.design["well"] for field in fields] == ["D06", "D07"]


def test_an_ome_zarr_plate_in_a_folder(public):
    plate = next(p for p in public("formats/ome-zarr/**/plate-rows-2.zarr/*").parents if p.suffix)
    for given in (plate, plate.parent):
        fields = discover([given], Selection()).sources
        assert {field.design.get("well") for field in fields} >= {"A01", "B01"}
