import numpy as np
import pytest
import tifffile

from mitoflow.assays.cell_cycle.importer import import_labels
from mitoflow.assays.cell_cycle.layouts import items
from mitoflow.assays.cell_cycle.params import Params
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from tests.drawing import save

CROPS = np.random.default_rng(0).integers(1, 999, (6, 2, 20, 20), dtype=np.uint16)


def imported(tmp_path, **options):
    import_labels(tmp_path / "in", tmp_path / "set", ImportOptions(**options))
    found = items(tmp_path / "set")
    return [one.label for one in found], np.stack([one.load() for one in found]), found


def test_class_folders_with_a_file_for_each_channel(tmp_path):
    for index, crop in enumerate(CROPS[:3]):
        for name, plane in zip(["DAPI", "GFP"], crop, strict=True):
            save(tmp_path / f"in/{'abc'[index]}/cell_{name}.tif", plane)
    labels, crops, found = imported(tmp_path)
    assert labels == ["a", "b", "c"] and (crops == CROPS[:3]).all()
    assert found[0].channels == ["DAPI", "GFP"]


def test_the_papers_arrays(tmp_path):
    (tmp_path / "in").mkdir()
    for split, part in (("train", CROPS[:5]), ("test", CROPS[5:])):
        np.save(tmp_path / f"in/x_{split}.npy", np.moveaxis(part, 1, -1))
        np.save(tmp_path / f"in/y_{split}.npy", np.arange(len(part)) % 2)
    labels, crops, found = imported(tmp_path)
    assert labels[:3] == ["G2", "G2", "G1/S"] and (crops[1:] == CROPS[:5]).all()
    assert [one.split for one in found] == ["test", *["train"] * 4, "validation"]


def test_a_montage_is_read_by_columns_without_its_blank_tiles(tmp_path):
    columns = [np.concatenate(CROPS[:2], 1), np.concatenate([CROPS[2], 0 * CROPS[3]], 1)]
    save(tmp_path / "in/G2/montage.tif", np.concatenate(columns, 2))
    assert (imported(tmp_path, tile=20)[1] == CROPS[:3]).all()


def test_a_table(tmp_path):
    for index in range(2):
        save(tmp_path / f"in/{index}.tif", CROPS[index])
    (tmp_path / "in/Labels.csv").write_text("Image;Class\n1.tif;cilium\n\n0.tif;none\n")
    labels, crops, _ = imported(tmp_path)
    assert labels == ["cilium", "none"] and (crops == CROPS[1::-1]).all()


def test_a_class_may_be_typed_in_any_case(tmp_path):
    for index in range(3):
        save(tmp_path / f"in/{index}.tif", CROPS[index])
    (tmp_path / "in/labels.csv").write_text("image,class\n0.tif,G2\n1.tif,G1\n2.tif,g2\n")
    assert imported(tmp_path)[0] == ["G2", "G1", "G2"]


@pytest.mark.parametrize(
    ("row", "message"), [(",9,train", "line 3, column `x`"), ("9,9,test", "in two splits")]
)
def test_no_cell_of_a_field_is_dropped_or_moved_in_silence(tmp_path, row, message):
    save(tmp_path / "in/a.tif", CROPS[0])
    text = f"image,class,x,y,split\na.tif,G2,5,5,train\na.tif,G1,{row}\n"
    (tmp_path / "in/labels.csv").write_text(text)
    with pytest.raises(MitoflowError, match=message):
        imported(tmp_path)


def test_an_empty_class_and_mixed_sizes_are_refused(tmp_path):
    save(tmp_path / "in/a/1.tif", CROPS[0])
    (tmp_path / "in/b").mkdir()
    with pytest.raises(MitoflowError, match="b: this class is empty"):
        imported(tmp_path)
    tifffile.imwrite(tmp_path / "in/b/2.tif", CROPS[1, :, :18])
    with pytest.raises(MitoflowError, match=r"mixed sizes.*b/2 is 20 x 18"):
        imported(tmp_path)


@pytest.mark.parametrize(
    "method",
    [
        {"train": {"channels": ["Hoechst", "cenp-f"]}, "tune": {}},
        {"train": {}, "tune": {"variants": [{"channels": ["CENP-F"]}]}},
    ],
)
def test_no_model_may_see_the_marker(method):
    section = {"data": {"datasets": ["a"], "marker": "CENP-F"}, "scoring": {}, "batch": {}}
    with pytest.raises(MitoflowError, match="the channel that gave the labels"):
        Params.parse(section | {"cnn": method | {"prepare": {}}}, "")
