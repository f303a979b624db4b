import cv2
import numpy as np
import pytest

import mitoflow
from tests.drawing import draw_field, save


def count_with(tmp_path, image, mask, name="a_cp_masks.png"):
    save(tmp_path / "images/a.tif", image)
    path = save(tmp_path / name, mask.astype(np.uint16))
    return mitoflow.count(tmp_path / "images", masks=path.parent)


@pytest.mark.parametrize("name", ["images/a_cp_masks.png", "masks/a.tif", "masks/a_labels.tif"])
def test_given_nuclei_replace_ours_and_keep_their_micronuclei(tmp_path, name):
    drawn = draw_field(micronucleated=1)
    counts = count_with(
        tmp_path, drawn.image, np.where(drawn.nuclei <= 5, drawn.nuclei * 7, 0), name
    )
    assert counts.errors.empty and counts.fields["note"].tolist() == [""]
    assert counts.nuclei["class"].tolist() == ["micronucleated"] * 5
    assert counts.nuclei["area"].tolist() == pytest.approx(
        np.bincount(drawn.nuclei.ravel())[1:6], abs=8
    )


def test_shared_ids_are_separated_and_reported(tmp_path):
    drawn = draw_field()
    field = count_with(
        tmp_path, drawn.image, np.where(drawn.nuclei, drawn.nuclei % 3 + 1, 0)
    ).fields.iloc[0]
    assert field["nuclei"] == 16 and "3 ids cover 16 objects" in field["note"]


def test_nuclei_joined_in_a_binary_mask_are_split_and_reported(tmp_path):
    drawn = draw_field(micronucleated=0)
    mask = cv2.line((drawn.nuclei > 0).astype(np.uint8) * 255, (31, 31), (94, 31), 255, 9)
    field = count_with(tmp_path, drawn.image, mask).fields.iloc[0]
    assert field["nuclei"] == 16 and "15 regions contain 16 nuclei" in field["note"]


def test_an_image_without_its_mask_is_an_error(tmp_path):
    drawn = draw_field()
    save(tmp_path / "images/b.tif", drawn.image)
    counts = count_with(tmp_path, drawn.image, drawn.nuclei, "masks/a.tif")
    assert counts.fields["field"].tolist() == ["a"] and "no mask" in counts.errors["error"][0]
