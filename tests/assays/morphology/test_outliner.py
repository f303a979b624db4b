from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import mitoflow
from mitoflow.assays.morphology.importer import import_labels
from mitoflow.assays.morphology.outliner import augment
from mitoflow.assays.morphology.outliner.flows import flows_of, follow
from mitoflow.assays.morphology.outliner.model import WEIGHTS_FOLDER, Outliner
from mitoflow.assays.morphology.outliner.patches import SIDE, planes_of
from mitoflow.assays.morphology.outliner.scores import tally
from mitoflow.assays.morphology.outliner.trust import trusted_cells
from mitoflow.assays.morphology.simulation import draw_image, write_image
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import open_model
from mitoflow.storage import read_json
from pipelines.morphology.outlines import outlined
from tests.drawing import save
from tests.stages import trained, workspace_with


@pytest.fixture(scope="module")
def outliner():
    return Outliner.at()


@pytest.fixture(scope="module")
def drawn():
    return draw_image(np.random.default_rng(2))


def test_the_shipped_outliner_is_the_studys():
    results = read_json(Path(__file__).parents[3] / "pipelines/morphology/results.json")
    assert open_model(WEIGHTS_FOLDER).hash == results["outliner"]["model"]


def test_arrows_part_cells_that_touch_and_keep_a_process_with_its_cell():
    cells = np.zeros((80, 120), np.int32)
    cv2.circle(cells, (30, 40), 16, 1, -1)
    cv2.circle(cells, (55, 40), 14, 2, -1)
    cv2.line(cells, (55, 40), (110, 15), 2, 3)
    assert (follow(flows_of(cells), cells > 0) == cells).mean() > 0.999


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_turned_view_has_the_arrows_and_size_of_its_own_cell(seed):
    cells = cv2.circle(np.zeros((SIDE, SIDE), np.int32), (SIDE // 2,) * 2, 18, 1, -1)
    geometry = augment.draw_geometry(np.random.default_rng(seed))
    geometry[:, 2] = 0
    planes = torch.from_numpy(planes_of(np.zeros(cells.shape), cells))
    view = augment.warped(planes[None], torch.from_numpy(geometry)[None])[0].numpy()
    expected, inside = planes_of(view[0], (view[1] > 0.5).astype(np.int32)), view[1] > 0.99
    assert np.median((view[2:4] * expected[2:4]).sum(0)[inside]) > 0.9
    assert np.median(view[4][inside]) == pytest.approx(expected[4][inside][0], abs=0.05)


def test_a_transposed_view_is_turned_back(outliner, drawn):
    first, second = (outliner.outline(drawn.image, 1, turned).labels for turned in (False, True))
    assert tally(first, second).f1 > 0.95


@pytest.mark.parametrize("factor", [0.6, 1, 3])
def test_cells_of_any_size_are_outlined(outliner, drawn, factor):
    image = cv2.resize(drawn.image, None, fx=factor, fy=factor)
    true = cv2.resize(drawn.labels, image.shape[::-1], interpolation=cv2.INTER_NEAREST)
    found = trusted_cells(outliner, image, outliner.best_zoom([image]), 50)
    assert tally(true.astype(np.int32), found).f1 > 0.9


def test_bare_ground_has_no_cells_and_is_not_refused(outliner):
    for image in (np.random.default_rng(0).normal(99, 3, (300, 300)), np.full((64, 64), 9)):
        assert not trusted_cells(outliner, image, outliner.best_zoom([image]) or 1, 100).any()


@pytest.mark.parametrize("strength", [1, 3, 3.5])
def test_in_noise_the_cells_are_found_or_the_image_is_refused(outliner, drawn, strength):
    image = drawn.image.astype(np.float32)
    contrast = np.std((image - cv2.blur(image, (81, 81)))[drawn.labels > 0])
    noisy = np.random.default_rng(0).normal(image, strength * contrast)
    if strength == 1:
        assert tally(drawn.labels, trusted_cells(outliner, noisy, 1.41, 100)).f1 > 0.9
    else:
        with pytest.raises(MitoflowError, match="noise hides"):
            trusted_cells(outliner, noisy, 1.41, 100)


def test_real_phase_contrast_is_trusted(outliner, public):
    image, true = outlined(public("usiigaci"))[3]
    found = trusted_cells(outliner, image, outliner.best_zoom([image]), 100)
    assert tally(true, found).f1 > 0.65


def test_a_texture_that_shows_no_cells_is_refused_unless_masks_are_given(drawn):
    grain = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(drawn.image.shape), (0, 0), 3)
    with pytest.raises(MitoflowError, match=r"cannot be trusted.*--masks"):
        mitoflow.predict("morphology", grain, method="outliner")
    cells = mitoflow.predict("morphology", grain, method="outliner", masks=drawn.labels)["cells"]
    assert len(cells) == 16 and set(cells["class"]) == {"cell"}


def test_a_labs_masks_retrain_it(tmp_path):
    """This lab outlines every cell more widely than the shipped outliner does."""
    for number in range(3):
        drawn = draw_image(np.random.default_rng(number))
        write_image(Path(f"mine/images/{number}.png"), drawn)
        save(Path(f"mine/masks/{number}_masks.tif"), cv2.dilate(drawn.labels, np.ones((15, 15))))
    notes = import_labels(Path("mine"), tmp_path / "data/morphology/mine", ImportOptions())
    assert notes[0] == "Imported 3 image(s) with masks, to train the outliner on."
    quick = {"prepare": {"simulated": 1, "crowded": 0}, "tune": {}, "train": {}}
    workspace = workspace_with(tmp_path, "morphology", data={"datasets": ["mine"]}, outliner=quick)
    model, scores = trained(
        workspace,
        "morphology",
        "outliner",
        open_model(WEIGHTS_FOLDER),
        steps=25,
        batch=4,
        reports=1,
    )
    areas = [
        mitoflow.predict("morphology", drawn.image, model=folder)["cells"][
            "AreaShape_Area"
        ].median()
        for folder in (WEIGHTS_FOLDER, model.folder)
    ]
    assert scores["mine"]["f1"] > 0.8 and areas[1] > 1.2 * areas[0]
    with pytest.raises(MitoflowError, match="no cell has a class"):
        trained(workspace, "morphology")


def test_a_mask_that_was_edited_in_the_results_is_imported(drawn):
    write_image(Path("in/a.png"), drawn)
    mitoflow.predict("morphology", "in", "out", method="outliner")
    save(Path("out/masks/a_cells.tif"), drawn.labels)
    notes = import_labels(Path("out"), Path("set"), ImportOptions(beside_others=True))
    assert notes == ["Imported 1 image(s) with masks, to train the outliner on."]
