"""`--measure`: intensities, thresholds and the frequency of positive objects."""

import re

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from skimage.measure import regionprops_table
from skimage.morphology import isotropic_dilation

import mitoflow
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.endpoints import exposure
from mitoflow.assays.micronuclei.predict import Predictor
from mitoflow.errors import MitoflowError
from mitoflow.imaging.labels import Runs
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei.intensity import intensities, open_ground
from mitoflow.results.engine import revise
from mitoflow.tables import read_frame
from tests.drawing import draw_field, save
from tests.running import run

QUICK = {"diameter": 30, "workers": 1}


def stained(seed, positive, dim=40, bright=1500, shape=(320, 320), slope=0.0):
    """(2, Y, X): DNA, and a marker in the first `positive` nuclei and half the micronuclei."""
    drawn = draw_field(seed, shape)
    nuclei = np.where(drawn.nuclei <= positive, bright, dim) * (drawn.nuclei > 0)
    light = np.where(drawn.micronuclei, bright * (drawn.micronuclei % 2), nuclei)
    ground = np.random.default_rng(seed).normal(200, 10, shape) + slope * np.arange(shape[1])
    marker = cv2.GaussianBlur(light.astype(np.float32), (0, 0), 0.7) + ground
    return np.stack([drawn.image, marker.astype(np.uint16)])


def screen(folder, **conditions):
    """Each condition makes the image of a day."""
    rows = []
    for number, (condition, image_of) in enumerate(conditions.items()):
        for day in range(2):
            path = folder / f"{condition}{day}.ome.tif"
            metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "gH2AX"]}}
            save(path, image_of(10 * number + day), metadata=metadata)
            rows.append({"image": str(path), "condition": condition, "replicate": day})
    return pd.DataFrame(rows)


def measured(counts, measure):
    return counts.conditions[counts.conditions["measure"] == measure].set_index("condition")


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_intensities_agree_with_scikit_image(unit):
    dna, marker = stained(0, 8, slope=2)
    marker = marker if unit == 1 else marker * unit
    counts = mitoflow.count(np.stack([dna, marker]), measure="M=2", **QUICK)
    masks = counts.masks["array_1"]
    ground = ~isotropic_dilation((masks.nuclei > 0) | (masks.micronuclei > 0), 3)
    means = []
    for table, mask in zip((counts.nuclei, counts.micronuclei), masks, strict=True):
        found = regionprops_table(mask, marker, ["label", "intensity_mean", "area"])
        rings = (isotropic_dilation(mask == label, 10) & ground for label in found["label"])
        means.append(found["intensity_mean"] - [np.median(marker[ring]) for ring in rings])
        assert len(table) > 5
        np.testing.assert_allclose(table["M_mean"], means[-1], rtol=1e-3)
        np.testing.assert_allclose(table["M_total"], means[-1] * found["area"], rtol=1e-3)
    ratios = means[1] / means[0][counts.micronuclei["nucleus"].to_numpy(int) - 1]
    np.testing.assert_allclose(counts.micronuclei["M_ratio"], ratios, rtol=1e-3)
    # The background rises by 640 across the field, and hides no dim nucleus.
    assert counts.nuclei["M_positive"].sum() == 8


def test_a_black_margin_is_no_background_and_packed_nuclei_find_some():
    labels = np.zeros((200, 200), np.int32)
    labels[40:160, 40:160] = np.kron(np.arange(1, 26).reshape(5, 5), np.ones((24, 24), int))
    image, margin = np.where(labels, 700, 100).astype(np.uint16), np.zeros(labels.shape, bool)
    margin[:, :38], image[:, :38] = True, 0
    mask = Runs.of(labels)
    assert set(intensities(image, mask, open_ground([mask], 24, margin), 24)["mean"]) == {600}


def test_a_bright_nucleus_does_not_make_its_micronucleus_positive():
    drawn = draw_field(0, (320, 320), micronucleated=1)
    light = cv2.GaussianBlur(np.float32(3000 * (drawn.nuclei > 0)), (0, 0), 3)
    light += 600 * (drawn.micronuclei % 2)
    marker = np.random.default_rng(0).normal(200 + light, 10).astype(np.uint16)
    found = mitoflow.count(np.stack([drawn.image, marker]), measure="M=2", **QUICK).micronuclei
    truth = drawn.micronuclei[found["y"].round().astype(int), found["x"].round().astype(int)] % 2
    assert len(found) > 20 and found["M_mean"][truth == 0].median() > 80
    assert list(found["M_positive"]) == list(truth == 1)


def test_the_threshold_is_drawn_is_changed_without_a_recount_and_follows_a_review(tmp_path):
    sheet = screen(tmp_path, DMSO=lambda seed: stained(seed, 3), IR=lambda seed: stained(seed, 20))
    options = {"control": "DMSO", "measure": "gH2AX", **QUICK}
    counts = mitoflow.count(sheet, out := tmp_path / "out", **options)
    positive = measured(counts, "gH2AX_positive")
    assert list(positive["fraction"]) == pytest.approx([3 / 25, 20 / 25])
    assert positive["p_value"]["IR"] < 0.05
    assert measured(counts, "gH2AX_positive_micronuclei")["fraction"].between(0.4, 0.7).all()
    threshold = counts.thresholds["threshold"][0]
    histogram = (out / "figures/threshold_gH2AX_nuclei.svg").read_text()
    assert f"threshold {threshold:g}" in histogram
    linked = [(f, int(n)) for f, n in re.findall(r"#field=([\w.]+)&amp;object=(\d+)", histogram)]
    means = counts.nuclei.set_index(["field", "nucleus"])["gH2AX_mean"][linked]
    assert means.min() < threshold < means.max()

    counted = (out / "records/IR0.ome.json").stat().st_mtime_ns
    counts = mitoflow.count(sheet, out, scoring={"marker_threshold.gH2AX": 10}, **options)
    assert counts.nuclei["gH2AX_positive"].all() and set(counts.thresholds["rule"]) == {"given"}
    assert (out / "records/IR0.ome.json").stat().st_mtime_ns == counted

    def first_field():
        return read_frame(out / "fields.csv").iloc[0]

    before, nuclei = first_field(), counts.nuclei[counts.nuclei["field"] == "DMSO0.ome"]
    holder, other = nuclei[nuclei["class"] == "micronucleated"].head(2).itertuples()
    (tmp_path / "review.csv").write_text(
        f"field,nucleus,x,y,decision\nDMSO0.ome,{holder.nucleus},,,reject\n"
        + "".join(f"DMSO0.ome,{other.nucleus},{other.x + x},{other.y},add\n" for x in (-5, 5))
    )
    revise(out, Predictor, tmp_path / "review.csv")
    names = ["micronuclei", "nuclei_with_1", "nuclei_with_3_or_more", "gH2AX_positive"]
    assert list(first_field()[names] - before[names]) == [1, -2, 1, -1]
    assert first_field()["gH2AX_micronuclei"] == before["gH2AX_micronuclei"] - 1
    rates = read_frame(out / "replicates.csv")["micronuclei_per_nucleus_rate"]
    assert rates[0] == pytest.approx((before["micronuclei"] + 1) / (before["scored"] - 1))

    printed = run("mitoflow", "report", out, "--set", "marker_threshold.gH2AX=auto")
    assert "gH2AX: 45 of 99 nuclei are above" in printed
    with pytest.raises(MitoflowError, match="least_diameter affects the image analysis"):
        CountSettings().revised({"least_diameter": "3"})


def test_each_day_has_its_own_threshold_where_staining_differs(tmp_path):
    def day(positive):
        def image(seed):
            gain = 1 + 5 * (seed % 2)
            return stained(seed, positive, 100 * gain, 500 * gain, (640, 640))

        return image

    sheet = screen(tmp_path, DMSO=day(10), IR=day(60))
    counts = mitoflow.count(sheet, control="DMSO", measure="gH2AX", **QUICK)
    assert list(counts.fields["gH2AX_positive"]) == [10, 10, 60, 60]


def test_a_longer_exposure_is_withheld_only_where_it_would_pass_for_a_stain(tmp_path):
    def exposed(gain, positive):
        return lambda seed: (stained(seed, positive, 400, 4000) * [[[1]], [[gain]]]).astype("u2")

    sheet = screen(tmp_path, DMSO=exposed(1, 0), IR=exposed(1, 15), longer=exposed(2, 0))
    rows = measured(
        mitoflow.count(sheet, control="DMSO", measure="gH2AX", **QUICK), "gH2AX_positive"
    )
    assert rows["fraction"]["IR"] == pytest.approx(0.6) and "withheld" not in rows["flags"]["IR"]
    assert "is 2 times the control's" in rows["flags"]["longer"]
    assert np.isnan(rows["p_value"]["longer"])
    assert not exposure.decides(2, np.array([0.1] * 80 + [9] * 20))


def test_what_cannot_be_judged_is_withheld_with_its_cause(tmp_path):
    def clipped(seed):
        return stained(seed, 25, bright=6000).clip(max=4095)

    sheet = screen(tmp_path, DMSO=clipped, IR=clipped)
    counts = mitoflow.count(sheet, control="DMSO", measure="gH2AX", **QUICK)
    row = measured(counts, "gH2AX_positive").loc["IR"]
    assert "saturated" in row["flags"] and np.isnan(row["fold_change"])
    assert counts.micronuclei["gH2AX_ratio"].isna().all()

    alike = mitoflow.count(stained(0, 25), measure=2, **QUICK)
    assert alike.nuclei["channel_2_mean"].min() > 1000
    assert alike.nuclei["channel_2_positive"].isna().all()
    assert "no threshold" in measured(alike, "channel_2_positive")["flags"]["all"]
    with pytest.raises(MitoflowError, match="set for PH3, but the markers are channel_2"):
        mitoflow.count(stained(0, 5), measure=2, scoring={"marker_threshold.PH3": 5}, **QUICK)


LAYOUTS = {
    "by stain": (["a_DAPI.tif", "a_cGAS.tif"], ".", {"measure": ["cGAS"]}),
    "by number": (["a_ch1.tif", "a_ch2.tif"], ".", {"dna": "1", "measure": ["cGAS=2"]}),
    "by folder": (["x/a.tif", "y/a.tif"], ".", {"dna": "x/*", "measure": ["cGAS=y/*"]}),
    "by both": (["x/t1c1.tif", "y/t1c2.tif"], ".", {"dna": "c1", "measure": ["cGAS=c2"]}),
    "beside a sheet's": (["a_DAPI.tif", "a_cGAS.tif"], "image\na_DAPI.tif", {"measure": ["cGAS"]}),
    "in a column": (["a.tif", "z/b.tif"], "image,CGAS\na.tif,z/b.tif", {"measure": ["cGAS"]}),
    "LoadData": (
        ["a.tif", "b.tif"],
        "FileName_DNA,FileName_cGAS\na.tif,b.tif",
        {"measure": ["cGAS"]},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_marker_s_own_file_is_found_and_its_loss_is_named(tmp_path, layout):
    names, sheet, options = LAYOUTS[layout]
    for name, pixels in zip(names, image := stained(0, 5), strict=True):
        save(tmp_path / name, pixels)
    (tmp_path / "sheet.csv").write_text(sheet)
    inputs = [tmp_path if sheet == "." else tmp_path / "sheet.csv"]
    (source,) = discover(inputs, Selection(**options)).sources
    assert np.array_equal([source.read_dna(), source.read_marker("cGAS")], image)
    assert source.read_cytoskeleton() is None and "CGAS" not in source.design
    (tmp_path / names[1]).unlink()
    found = discover(inputs, Selection(**options))
    assert not found.sources and len(found.failures) == 1


def test_ph3_marks_the_mitotic_nuclei_of_ht29(public):
    folder = public("ht29/*/images")
    nuclei = mitoflow.count(folder, dna="d0", measure="PH3=d1", workers=1).nuclei
    whole = nuclei[nuclei["class"] != "border"]
    mitotic = whole["phenotype"] == "mitotic"
    assert whole["PH3_positive"][mitotic].mean() > 0.65
    assert whole["PH3_positive"][~mitotic].mean() < 0.015


def test_geminin_is_in_half_of_hacat_s_nuclei_and_they_are_the_larger(public):
    movie = public("hacat/*/HaCaT-FUCCI")
    frames = [
        np.stack(
            [tifffile.imread(movie / f"{c}/HaCaT-FUCCI_t{t:03}c{n}.tif") for c, n in ("G1", "R2")]
        )
        for t in range(36, 148, 12)
    ]
    nuclei = mitoflow.count(frames, measure="geminin=2", workers=1).nuclei
    assert 0.4 < nuclei["geminin_positive"].mean() < 0.7
    interphase = nuclei[nuclei["class"] == "normal"]
    areas = interphase.groupby("geminin_positive")["area"].median()
    assert areas[True] > 1.15 * areas[False]
