import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.assays.micronuclei import dataset
from mitoflow.assays.micronuclei.labels.settings import FieldChecks
from mitoflow.datasets import manifest, suites
from mitoflow.errors import MitoflowError
from tests.drawing import draw_field, save, save_labelled


@pytest.fixture
def lab(tmp_path):
    for seed, split in enumerate(["train", "train", "validation", "test"]):
        save_labelled(tmp_path / "lab" / split, f"f{seed}", draw_field(seed))
    return tmp_path / "lab"


def faults(lab, exclude=()):
    checks = FieldChecks(datasets=["lab"])
    rows = [row | {"dataset": "lab"} for row in dataset.scan(lab, checks)]
    table = manifest.assemble(rows, exclude, (), 0.2, 0.2)
    rules = manifest.common_rules(checks.smallest_class_share) + dataset.rules(checks)
    return "\n".join(suites.validate(table, rules, "lab", lab.parent / "docs"))


def test_each_fault_is_found_and_its_file_named(lab):
    good = draw_field(9)
    images = {
        "blank": np.zeros((256, 256), np.uint16),
        "saturated": np.minimum(good.image, 1500),
        "shifted": np.roll(good.image, 31, (0, 1)),
        "deep": good.image.astype(np.int64) + 1,
        "resized": good.image[:200],
        "copy": draw_field(3).image.astype(np.float32),
    }
    for name, image in images.items():
        save_labelled(lab / "train", name, good)
        save(lab / "train/images" / f"{name}.tif", image)
    save_labelled(lab / "train", "small", draw_field(shape=(63, 63)))
    save_labelled(lab / "train", "f2", draw_field(10))
    save(lab / "train/images/unlabelled.tif", draw_field(11).image)
    save(lab / "train/images/boxed.tif", draw_field(12).image)
    (lab / "train/boxes").mkdir()
    (lab / "train/boxes/boxed.csv").write_text("class,x,y,width,height\nRBC,30,30,20,20\n")
    (lab / "train/images/broken.tif").write_text("no image")

    sections = faults(lab).replace("\n  ", " ").splitlines()
    for complaint, name in [
        ("is blank", "blank.tif"),
        ("is saturated", "saturated.tif"),
        ("no brighter", "shifted.tif"),
        ("bit depth", "deep.tif"),
        ("too small", "small.tif"),
        ("mask's shape", "resized.tif"),
        ("mask is missing", "unlabelled.tif"),
        ("cannot be read", "broken.tif"),
        ("box_classes", "boxed.tif: RBC"),
        ("one group is in two splits", "validation/images/f2.tif"),
        ("same image is in two splits", "f3.tif (test) = lab/train/images/copy.tif (train)"),
    ]:
        assert any(complaint in line and name in line for line in sections), complaint
    assert not any("f0.tif" in line for line in sections)


def test_only_an_explicit_list_leaves_an_item_out(lab):
    save_labelled(lab / "test", "twin", draw_field(0))
    assert faults(lab, ["lab/test/images/twin.tif"]) == ""
    assert (lab.parent / "docs/index.html").is_file()
    with pytest.raises(MitoflowError, match=r"lab/typo\.tif, which is not an item"):
        faults(lab, ["lab/typo.tif"])


def test_a_missing_class_and_a_missing_split_are_faults(lab):
    shutil.rmtree(lab / "validation")
    for seed in (0, 1):
        save_labelled(lab / "train", f"f{seed}", draw_field(seed, micronucleated=0))
    found = faults(lab)
    assert "32 normal, 0 abnormal" in found and "no item is in the validation split" in found


@given(st.lists(st.text("abc012", min_size=1), min_size=2, unique=True))
def test_new_items_never_move_old_ones(groups):
    def splits(names):
        rows = [{"item": name, "group": name, "dataset": "d", "split": ""} for name in names]
        return manifest.assemble(rows, (), (), 0.2, 0.2).set_index("item")["split"].to_dict()

    assert splits(groups[1::2]).items() <= splits(groups).items()
