"""Arrested, dying and lobed cells, through `mitoflow.count` with the shipped models."""

import cv2
import numpy as np
import pandas as pd
import pytest

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.micronuclei import dataset, importer
from mitoflow.assays.micronuclei.labels.settings import FieldChecks
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings, PhenotypeSettings
from mitoflow.assays.params import ImportOptions
from mitoflow.imaging.levels import Levelled
from mitoflow.inference.models import open_model, seal
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.phenotypes import LABELS, normalise
from mitoflow.training.loop import fit
from pipelines.micronuclei.composition import count_screen, measure_rows
from tests.drawing import draw_arrest, draw_field, save
from tests.running import run


def class_at(counts, points):
    (masks,) = counts.masks.values()
    numbers = [masks.nuclei[y, x] for x, y in points]
    return counts.nuclei.set_index("nucleus")["class"].reindex(numbers).tolist()


@pytest.mark.parametrize(("arrested", "seed"), [(2, 0), (11, 0), (16, 0), (16, 2), (16, 4)])
def test_arrested_cells_are_kept_out_however_many_there_are(arrested, seed):
    image, centres = draw_arrest(seed, arrested)
    counts = mitoflow.count(image)
    assert class_at(counts, centres) == ["condensed"] * arrested + ["normal"] * (16 - arrested)
    assert len(counts.nuclei) == 16 and not counts.micronuclei["scored"].any()


def test_a_nucleus_that_expresses_more_is_still_in_interphase():
    drawn = draw_field(micronucleated=0)
    brighter = cv2.dilate((drawn.nuclei % 4 == 1).view(np.uint8), np.ones((9, 9)))
    counts = mitoflow.count((drawn.image - 300.0) * (1 + 2 * brighter) + 300)
    assert counts.nuclei["phenotype"].tolist() == ["interphase"] * 16


def test_an_arrest_is_a_tested_measure_and_a_review_reaches_it(tmp_path):
    rows = [
        (save(tmp_path / f"{name}{day}.tif", draw_arrest(day, arrested)[0]), name, day)
        for name, arrested in (("DMSO", 1), ("noc", 12))
        for day in range(3)
    ]
    sheet = pd.DataFrame(rows, columns=["image", "condition", "replicate"])
    counts = mitoflow.count(sheet, tmp_path / "out", control="DMSO")
    table = counts.conditions.set_index(["condition", "measure"])
    condensed = table["fraction"].unstack()[["mitotic", "apoptotic"]].sum(axis=1)
    assert condensed.tolist() == pytest.approx([1 / 16, 12 / 16])
    assert table["p_value"]["noc"][["mitotic", "apoptotic"]].min() < 0.05
    assert "withheld" not in "".join(table["flags"])

    wrong = counts.nuclei.query("field.str.contains('DMSO') and `class` == 'condensed'")
    wrong[["field", "nucleus"]].assign(decision="normal").to_csv(tmp_path / "r.csv", index=False)
    run("mitoflow", "report", "out", "--review", "r.csv")
    after = pd.read_csv(tmp_path / "out/conditions.csv").set_index(["condition", "measure"])
    assert after["fraction"]["DMSO"][["mitotic", "apoptotic"]].tolist() == [0, 0]


class Calls:
    """Names objects by the brightness at their centres."""

    def at(self, pixels, centres, diameter):
        x, y = centres.round().astype(int).T
        return np.eye(len(LABELS))[pixels[y, x].astype(int)]


def test_fragments_go_to_their_cell_and_not_to_a_neighbour():
    nuclei, specks, names = np.zeros((3, 100, 160), np.int32)
    for number, (x, radius) in enumerate([(30, 8), (46, 4), (80, 15)], 1):
        cv2.circle(nuclei, (x, 50), radius, number, cv2.FILLED)
    names[nuclei == 1] = LABELS.index("apoptotic")
    for number, centre in enumerate([(30, 30), (100, 50)], 1):
        cv2.circle(specks, centre, 2, number, cv2.FILLED)
    found = CellFinder(None, Calls()).name(
        Detection(nuclei, specks), Levelled(names.astype(np.float32), 1), 30, join=True
    )
    assert found.nuclei[50, 46] == found.nuclei[30, 30] == 1 and found.nuclei[50, 80] == 3
    assert np.unique(found.micronuclei).tolist() == [0, 2]
    assert found.verdicts["phenotype"][[1, 3]].tolist() == ["apoptotic", "interphase"]


def test_the_classifier_cannot_see_how_bright_a_nucleus_is():
    crops = np.random.default_rng(0).random((3, 48, 48), np.float32)
    np.testing.assert_allclose(normalise(7 * crops), normalise(crops), rtol=1e-5)


def test_a_labs_own_crops_train_a_classifier_that_count_then_uses(tmp_path):
    for seed, split in enumerate(["train", "validation", "test"]):
        image, centres = draw_arrest(seed, 8)
        for number, (x, y) in enumerate(centres):
            name = "Apoptotic" if number < 8 else "Interphase"
            save(
                tmp_path / f"mine/{split}/{name}/{number}.tif",
                image[y - 32 : y + 32, x - 32 : x + 32],
            )
    importer.import_labels(tmp_path / "mine", tmp_path / "data/lab", ImportOptions())
    rows = dataset.scan(tmp_path / "data/lab", FieldChecks(datasets=["lab"]))
    manifest = pd.DataFrame(rows).assign(root=tmp_path / "data", dataset="lab")
    method, patches, folder = Method("micronuclei", "phenotype"), tmp_path / "p", tmp_path / "model"
    for path in (patches, folder):
        path.mkdir()
    method.stages.preparer.prepare(manifest, CropSettings(), patches)
    task = method.task(patches, settings := PhenotypeSettings(steps=80, batch=16, reports=1), None)
    (trained,) = fit(task, settings)
    described = {"assay": "micronuclei", "method": "phenotype", "data": {"datasets": ["lab"]}}
    seal(folder, described | task.export(trained.network, folder))

    tested = manifest[manifest["split"] == "test"]
    scores = method.stages.evaluator.evaluate(open_model(folder), tested, None, tmp_path)
    assert scores["lab"]["mean_recall"] == 1
    phenotypes = mitoflow.count(draw_arrest(5, 4)[0], model=folder).nuclei["phenotype"]
    assert phenotypes.value_counts().to_dict() == {"interphase": 12, "apoptotic": 4}


def test_the_few_nuclei_left_in_a_full_arrest_are_not_compared():
    fields = [
        (name, day, draw_arrest(day, n)[0])
        for name, n in (("DMSO", 0), ("noc", 15))
        for day in range(2)
    ]
    row = measure_rows(count_screen(fields, "DMSO"), "abnormal").loc["noc"]
    assert np.isnan(row["p_value"]) and "nearly all cells are mitotic or apoptotic" in row["flags"]


def test_a_sliver_at_the_edge_takes_no_micronucleus_from_its_neighbour():
    nuclei, specks, names = np.zeros((3, 100, 100), np.int32)
    nuclei[:6, 35:65], names[:6] = 1, LABELS.index("mitotic")
    cv2.circle(nuclei, (50, 40), 15, 2, cv2.FILLED)
    cv2.circle(specks, (50, 21), 2, 1, cv2.FILLED)
    levelled = Levelled(names.astype(np.float32), 1)
    found = CellFinder(None, Calls()).name(Detection(nuclei, specks), levelled, 30, join=True)
    assert found.micronuclei[21, 50] == 1
