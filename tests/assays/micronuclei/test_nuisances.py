"""A control against its own fields, spoilt: a fold change is right, or withheld by cause."""

import cv2
import numpy as np
import pytest

import mitoflow
from mitoflow.errors import MitoflowError
from pipelines.micronuclei import nuisances
from pipelines.micronuclei.composition import count_screen, measure_rows
from tests.drawing import draw_field, save

CLEAN = [draw_field(seed, (384, 384), micronucleated=0.2).image + 2000 for seed in range(3)]


def against_control(treated, control=CLEAN):
    fields = [("DMSO", day, image) for day, image in enumerate(control)]
    fields += [
        ("drug", day, image.clip(0, 65535).astype(np.uint16)) for day, image in enumerate(treated)
    ]
    return count_screen(fields, "DMSO")


def spoilt(spoil, strength, fields=CLEAN):
    random = np.random.default_rng(0)
    others = [np.roll(image, (22, 12), (0, 1)) for image in fields]
    return [
        spoil(f.astype(np.float32), strength, o, random)
        for f, o in zip(fields, others, strict=True)
    ]


@pytest.mark.parametrize(
    ("spoil", "strength"),
    [(nuisances.hot_pixels, 150), (nuisances.bright_nuclei, 3), (nuisances.magnification, 1.5)],
)
def test_what_can_be_corrected_for_changes_nothing(spoil, strength):
    counts = against_control(spoilt(spoil, strength))
    for measure in ("micronucleated", "abnormal"):
        assert 0.8 <= measure_rows(counts, measure)["fold_change"]["drug"] <= 1.25
    assert counts.fields["nuclei"].tolist() == [36] * 6


@pytest.mark.parametrize(
    ("spoil", "strength", "cause"),
    [
        (nuisances.blur, 1.5, "focus is worse"),
        (nuisances.noise, 5, "noise is higher"),
        (nuisances.magnification, 0.6, "scale differs"),
        (nuisances.magnification, 0.4, "scale differs"),
        (nuisances.crowding, 1, "more crowded"),
    ],
)
def test_what_could_move_the_result_is_withheld_and_named(spoil, strength, cause):
    row = measure_rows(against_control(spoilt(spoil, strength)), "micronucleated").loc["drug"]
    assert np.isnan([row["fold_change"], row["p_value"]]).all()
    assert row["flags"].startswith("withheld") and cause in row["flags"]


def test_specks_of_precipitate_are_told_from_a_true_rise():
    def sparse(frequency):
        fields = [draw_field(seed, (384, 384), micronucleated=frequency).image for seed in range(3)]
        ground = np.random.default_rng(0).normal(300, 30, (384, 384)).astype(np.uint16)
        return [np.hstack([field, ground]) for field in fields]

    control = sparse(0.1)
    dirty = measure_rows(
        against_control(spoilt(nuisances.specks, 60, control), control), "abnormal"
    )
    assert "more debris" in dirty["flags"]["drug"] and np.isnan(dirty["fold_change"]["drug"])
    assert (
        measure_rows(against_control(sparse(0.8), control), "abnormal")["fold_change"]["drug"] > 4
    )


def test_a_blurred_control_is_no_better_and_slight_blur_leaves_the_mitotic_index():
    counts = against_control(CLEAN, [cv2.GaussianBlur(image, (0, 0), 1) for image in CLEAN])
    assert "focus is better" in measure_rows(counts, "abnormal")["flags"]["drug"]
    assert "withheld" not in measure_rows(counts, "mitotic")["flags"]["drug"]


@pytest.mark.parametrize("shape", ["frame", "turned", "missing tile"])
def test_a_black_margin_is_a_border_and_no_imaged_area(shape):
    image = draw_field(micronucleated=0).image
    if shape == "frame":
        image, whole = np.pad(image[31:], 50), 12
    elif shape == "turned":
        turn = cv2.getRotationMatrix2D((192, 176), 20, 1)
        image, whole = cv2.warpAffine(np.pad(image[31:], 64), turn, (384, 384), flags=0), 12
    else:
        image[:94, :94], whole = 0, 12
    counts = mitoflow.count(image)
    assert counts.nuclei["class"].value_counts().drop("border").to_dict() == {"normal": whole}
    assert counts.fields["pixels"][0] == np.count_nonzero(image)


def test_a_background_clipped_to_zero_is_no_margin():
    image = draw_field(micronucleated=0).image.clip(450) - 450
    field = mitoflow.count(image).fields.iloc[0]
    assert (field["normal"], field["pixels"]) == (16, image.size)


def test_a_field_of_another_magnification_gets_its_own_scale():
    fields = [draw_field(seed, (512, 512), size).image for seed, size in enumerate([40, 40, 20])]
    counts = count_screen(
        [("DMSO", 1, fields[0]), ("DMSO", 2, fields[1]), ("drug", 1, fields[2])], "DMSO"
    )
    assert counts.fields["diameter"].tolist() == pytest.approx([40, 40, 20], rel=0.15)
    assert counts.fields["condensed"].sum() == 0
    assert np.isnan(measure_rows(counts, "abnormal")["cytotoxicity"]["drug"])


def phase_contrast(image):
    cells = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5)
    return (9000 + 4 * (cv2.GaussianBlur(cells, (0, 0), 5) - cells)).astype(np.uint16)


@pytest.mark.parametrize("optics", [lambda image: 3000 - image, np.invert, phase_contrast])
def test_an_image_without_fluorescent_nuclei_is_refused_by_name(tmp_path, optics):
    path = save(tmp_path / "wrong.tif", optics(draw_field().image))
    with pytest.raises(MitoflowError, match=r"wrong\.tif: shows no fluorescent nuclei"):
        mitoflow.count(path)


@pytest.mark.parametrize("seed", range(3))
def test_the_gaps_between_dark_objects_are_no_nuclei(seed):
    dark = np.zeros((276, 276), np.float32)
    for centre in np.mgrid[48:276:60, 48:276:60].reshape(2, -1).T.tolist():
        cv2.ellipse(dark, (centre, (32, 27), 0), 1, cv2.FILLED)
    image = np.random.default_rng(seed).normal(2900 - 2000 * cv2.GaussianBlur(dark, (0, 0), 1), 10)
    with pytest.raises(MitoflowError, match="dark objects on a bright background"):
        mitoflow.count(image.astype(np.uint16))


@pytest.mark.parametrize(
    "pattern",
    [
        "jump/*/DMSO/*ch3*",
        "hacat/*/*/PhC/*t100*",
        "usiigaci/*/*/set1/raw.tif",
        "deepcell/*/HeLa/*/phase.tif",
    ],
)
def test_real_cytoplasm_and_transmitted_light_are_refused(public, pattern):
    with pytest.raises(MitoflowError, match="shows no fluorescent nuclei"):
        mitoflow.count(public(pattern))


def test_an_empty_mask_over_nuclei_is_refused():
    image = draw_field().image
    with pytest.raises(MitoflowError, match="its mask is empty"):
        mitoflow.count(image, masks=[np.zeros_like(image)])
