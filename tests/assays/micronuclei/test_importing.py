import numpy as np
import pytest
import roifile
import tifffile

import mitoflow
from mitoflow.assays.micronuclei import dataset
from mitoflow.assays.micronuclei.clsa.boxes import truth_from_boxes
from mitoflow.assays.micronuclei.clsa.regions import boxes_of
from mitoflow.assays.micronuclei.importer import import_labels
from mitoflow.assays.micronuclei.labels.labelimg import read_boxes
from mitoflow.assays.micronuclei.labels.settings import FieldChecks
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from tests.drawing import draw_field, save, save_labelled


def imported(source):
    folder = source.parent / "data/lab"
    import_labels(source, folder, ImportOptions())
    return {
        row["item"]: read_truth(row | {"root": folder.parent})
        for row in dataset.scan(folder, FieldChecks(datasets=["lab"]))
    }


def test_masks_beside_images_keep_their_declared_split(tmp_path):
    drawn = draw_field()
    save_labelled(tmp_path / "in/Val", "a", drawn)
    truth = imported(tmp_path / "in")["lab/validation/images/a.tif"]
    assert np.array_equal(truth.nuclei > 0, drawn.nuclei > 0)
    assert len(truth.abnormal) == truth.micronuclei.max() == drawn.micronuclei.max()


def test_only_corrected_fields_come_from_a_results_folder(tmp_path):
    images = [
        save(tmp_path / f"{name}.tif", draw_field(seed).image) for seed, name in enumerate("abc")
    ]
    mitoflow.count(images, tmp_path / "results")
    with pytest.raises(MitoflowError, match="no mask has been changed"):
        imported(tmp_path / "results")
    masks = tmp_path / "results/masks"
    fixed = tifffile.imread(masks / "a_nuclei.tif")
    save(masks / "a_nuclei.tif", np.where(fixed == 1, 0, fixed))
    roifile.roiwrite(
        masks / "b_micronuclei.zip",
        [roifile.ImagejRoi.frompoints([[1, 1], [5, 1], [5, 5], [1, 5]])],
    )
    a, b = imported(tmp_path / "results").values()
    assert a.nuclei.max() == 15 and (b.micronuclei > 0).sum() == 16


@pytest.mark.parametrize("kind", ["voc", "yolo"])
def test_boxes_mark_the_normal_nuclei_and_the_rest_are_abnormal(tmp_path, kind):
    drawn = draw_field(micronucleated=0)
    save(tmp_path / "in/a.png", drawn.image)
    boxes = boxes_of(drawn.nuclei)[1][:13]
    if kind == "yolo":
        lines = [
            f"0 {(x + 0.5) / 256} {(y + 0.5) / 256} {w / 256} {h / 256}" for x, y, w, h in boxes
        ]
        (tmp_path / "in/a.txt").write_text("\n".join(lines))
        (tmp_path / "in/classes.txt").write_text("normal\n")
    else:
        edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        corners = (
            np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) + 0.5
        )
        objects = (
            f"<object><name>normal</name><bndbox>{edges.format(*c)}</bndbox></object>"
            for c in corners
        )
        (tmp_path / "in/a.xml").write_text(f"<annotation>{''.join(objects)}</annotation>")
    (truth,) = imported(tmp_path / "in").values()
    assert np.allclose(truth.boxes, boxes) and truth.classes == {"normal"}
    assert len(truth_from_boxes(truth).abnormal) == 3


@pytest.mark.parametrize(
    ("kind", "suffix", "boxes"), [("voc", "xml", 121 - 1), ("yolo", "txt", 139)]
)
def test_real_labelimg_files(public, kind, suffix, boxes):
    folder = public(f"formats/{kind}")
    found = [
        box
        for image in folder.rglob("*.jpg")
        for box in read_boxes(
            next(folder.rglob(f"{image.stem}.{suffix}")), open_scenes(image)[0].shape
        )
    ]
    assert len(found) == boxes and {"RBC", "WBC"} <= {box.name for box in found}
