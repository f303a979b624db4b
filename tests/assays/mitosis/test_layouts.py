import cv2
import numpy as np
import pytest

from mitoflow.assays.mitosis.importer import import_labels
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError


def sequence(folder, length, labels=None, masks=True):
    for part in ("Raw", "Mask")[: 1 + masks]:
        (folder / part).mkdir(parents=True)
        for number in range(length):
            cv2.imwrite(
                str(folder / part / f"{number + 8}.png"), np.full((20, 20), number, np.uint8)
            )
    if labels:
        ending = "_Synchronization.csv" if ";" in labels else "_ManualStages.txt"
        (folder / f"{folder.name}{ending}").write_text(labels)


def imported(tmp_path):
    import_labels(tmp_path / "in", tmp_path / "set", ImportOptions())
    return sequences(tmp_path / "set")


def test_livecellminer_with_sequences_of_different_lengths(tmp_path):
    sequence(tmp_path / "in/a", 4, "1;2;2;3\n")
    sequence(tmp_path / "in/b", 3, "1;2;3;\r\n", masks=False)
    first, second = (one.load() for one in imported(tmp_path))
    assert first.stages == ["interphase", "mitosis", "mitosis", "post_mitosis"]
    assert first.frames[:, 0, 0].tolist() == [0, 1, 2, 3]
    assert first.masks.shape == (4, 20, 20)
    assert second.masks is None


def test_zhong_sisters_share_labels_and_a_group(tmp_path):
    sequence(tmp_path / "in/P37_O1_B01", 3, "4.0,5,Telo")
    sequence(tmp_path / "in/P37_O1_B02", 3)
    first, second = imported(tmp_path)
    assert first.group == second.group
    assert second.load().stages == ["metaphase", "anaphase", "telophase"]


def test_class_folders_group_the_cells_that_recur(tmp_path):
    names = [
        "Meta/P1_T5_X100_Y100",
        "Meta/P1_T5_X101_Y100",
        "late ana/P1_T8_X120_Y100",
        "inter/P1_T20_X100_Y100",
    ]
    for level, name in enumerate(names):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / f"in/{name}.png"), np.full((20, 20), level, np.uint8))
    groups = {one.load().stages[0]: one.group for one in imported(tmp_path)}
    assert len(sequences(tmp_path / "set")) == 3
    assert groups["metaphase"] == groups["anaphase"] != groups["interphase"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1,2", "cell7: 2 labels for 3 frames"),
        ("1,2,9", r"ManualStages\.txt, for cell7: the stage '9'"),
        (None, "cell7: it has no"),
    ],
)
def test_faults_name_the_sequence(tmp_path, labels, message):
    sequence(tmp_path / "in/cell7", 3, labels)
    with pytest.raises(MitoflowError, match=message):
        imported(tmp_path)
