import shutil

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
from mitoflow.review.results import Results
from tests.drawing import draw_field, save, save_labelled


def imported(source, **options):
    folder = source.parent / "data/lab"
    import_labels(source, folder, ImportOptions(**options))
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


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """Three fields, and the nuclei of the first by the model's class."""
    folder = tmp_path_factory.mktemp("counted")
    images = [save(folder / f"{n}.tif", draw_field(seed).image) for seed, n in enumerate("abc")]
    nuclei = mitoflow.count(images, folder / "results", workers=1).nuclei
    return folder / "results", dict(list(nuclei[nuclei["field"] == "a"].groupby("class")))


def reviewed(counted, tmp_path, decisions, **options):
    """The labels of each item, by its path within the training split."""
    results = Results(shutil.copytree(counted[0], tmp_path / "results"))
    results.decide([{"field": "a"} | decision for decision in decisions])
    labels = imported(tmp_path / "results", **options)
    return {item.removeprefix("lab/train/"): truth for item, truth in labels.items()}


def at(array, nucleus):
    return array[round(nucleus.y), round(nucleus.x)]


def test_each_decision_is_a_label_and_nothing_else_is(counted, tmp_path):
    overruled, confirmed, untouched = list(counted[1]["micronucleated"].itertuples())[:3]
    mitotic, pointed_at, rejected = list(counted[1]["normal"].itertuples())[:3]
    labels = reviewed(
        counted,
        tmp_path,
        [
            {"nucleus": overruled.nucleus, "decision": "normal"},
            {"nucleus": confirmed.nucleus, "decision": "micronucleated"},
            {"nucleus": mitotic.nucleus, "decision": "mitotic"},
            {"nucleus": rejected.nucleus, "decision": "reject"},
            {"x": pointed_at.x + 21, "y": pointed_at.y, "decision": "add"},
        ],
    )
    field = labels.pop("images/a.tif")
    assert {item for item in labels if not item.startswith("unreviewed/")} == {
        f"interphase/a@{overruled.nucleus}.tif",
        f"uncondensed/a@{confirmed.nucleus}.tif",
        f"uncondensed/a@{pointed_at.nucleus}.tif",
        f"mitotic/a@{mitotic.nucleus}.tif",
    }
    assert len(labels) == 15 and f"unreviewed/a@{rejected.nucleus}.tif" not in labels
    judged = overruled, confirmed, mitotic, pointed_at
    assert all(at(field.known, nucleus) for nucleus in judged)
    assert not at(field.known, untouched) and not at(field.known, rejected)
    assert [at(field.nuclei, n) in field.abnormal for n in judged] == [False, True, False, True]


def test_overruled_calls_and_rejected_fields_do_not_come_with_all(counted, tmp_path):
    overruled = next(counted[1]["micronucleated"].itertuples())
    missed, rejected = list(counted[1]["normal"].itertuples())[:2]
    decisions = [
        {"nucleus": overruled.nucleus, "decision": "normal"},
        {"nucleus": missed.nucleus, "decision": "micronucleated"},
        {"nucleus": rejected.nucleus, "decision": "reject"},
        {"field": "b", "nucleus": 1, "decision": "apoptotic"},
        {"field": "b", "decision": "reject"},
    ]
    labels = reviewed(counted, tmp_path, decisions, everything=True)
    assert not any("/b" in item for item in labels) and labels["images/c.tif"].known is None
    field = labels["images/a.tif"]
    assert len(field.abnormal) == len(counted[1]["micronucleated"]) - 1
    assert at(field.known, overruled) and at(field.nuclei, overruled) not in field.abnormal
    # Nobody said where its micronucleus is, so its surroundings teach neither way.
    assert not at(field.known, missed)
    assert not at(field.known, rejected) and not at(field.nuclei, rejected)


def test_rejections_alone_are_refused_with_the_cause(counted, tmp_path):
    with pytest.raises(MitoflowError, match="only reject nuclei"):
        reviewed(counted, tmp_path, [{"nucleus": 1, "decision": "reject"}])
