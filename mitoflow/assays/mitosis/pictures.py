"""The colours of the stages, film strips, and label matrices for a page."""

from collections.abc import Sequence

import cv2
import numpy as np

from mitoflow.assays.mitosis.stages import DEAD, SIX, THREE
from mitoflow.assays.mitosis.wide_crops import LINEAR
from mitoflow.imaging import Array
from mitoflow.reports.pictures import colour_bytes, displayed, jpeg

COLOURS = dict(
    zip(SIX, ["#c9d3d9", "#f0e442", "#e69f00", "#d55e00", "#0072b2", "#56b4e9"], strict=True)
)
COLOURS |= {THREE[1]: COLOURS["metaphase"], THREE[2]: COLOURS["anaphase"], DEAD: "#3b3b3b"}
UNSEEN = -1


def painted(sequences: Sequence[Array], names: Sequence[str]) -> Array:
    """A row for each sequence, in OpenCV's colours; white where there is no frame."""
    matrix = np.full((len(sequences), max(map(len, sequences))), UNSEEN)
    for row, stages in zip(matrix, sequences, strict=True):
        row[: len(stages)] = stages
    colours = [*(COLOURS[name] for name in names), "#ffffff"]
    return np.array([colour_bytes(colour) for colour in colours], np.uint8)[matrix]


def label_picture(sequences: Sequence[Array], names: Sequence[str]) -> bytes:
    """A label matrix for a page, which is quicker to make than a figure."""
    picture = painted(sequences, names)
    size = min(960, 24 * picture.shape[1]), min(600, 5 * len(picture) + 7)
    return jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST))


def film_strip(crops: Array, wide: bool) -> bytes:
    if wide:
        return jpeg(displayed(LINEAR[np.hstack(list(crops))], -0.03, 1.35, linear=True))
    return jpeg(np.hstack(list(crops)))
