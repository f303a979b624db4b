"""Checks of a trained segmenter that need no labels of its own kind."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile

import mitoflow
from mitoflow.imaging import Array
from mitoflow.imaging.levels import otsu
from mitoflow.inference.models import Model

CHANGES: dict[str, Callable[[Array], Array]] = {
    "enlarged_2": lambda image: cv2.resize(image, None, fx=2, fy=2),
    "enlarged_3": lambda image: cv2.resize(
        image, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST
    ),
    "flipped": lambda image: image[::-1, ::-1],
    "dimmed": lambda image: image // 4,
    "offset": lambda image: image.astype(np.uint16) + 2000,
    "8_bit": lambda image: (image * (255 / image.max())).round().astype(np.uint8),
    "float": lambda image: image.astype(np.float32) / 65535,
}


def count_changes(images: Sequence[Array], model: Model) -> dict[str, float]:
    """The relative change in the number of nuclei. Each field is counted by itself."""

    def nuclei(change: Callable[[Array], Array]) -> int:
        return sum(len(mitoflow.count(change(image), model=model).nuclei) for image in images)

    unchanged = nuclei(lambda image: image)
    return {name: nuclei(change) / unchanged - 1 for name, change in CHANGES.items()}


def against_ph3(ht29: Path, model: Model) -> dict[str, int]:
    """The class `condensed`, which uses DNA alone, against a marker of mitosis."""
    counts = mitoflow.count(next(ht29.rglob("*d0.tif")), model=model)
    (masks,) = counts.masks.values()
    ids, marker = masks.nuclei.ravel(), tifffile.imread(next(ht29.rglob("*d1.tif"))).ravel()
    brightness = np.log((np.bincount(ids, marker) / np.bincount(ids))[1:])
    classes = counts.nuclei["class"].to_numpy()
    positive, inner = brightness > otsu(brightness), classes != "border"
    return {
        "nuclei": len(classes),
        "ph3_positive": int((positive & inner).sum()),
        "ph3_positive_condensed": int((classes[positive] == "condensed").sum()),
        "ph3_negative": int((~positive & inner).sum()),
        "ph3_negative_condensed": int((classes[~positive] == "condensed").sum()),
    }
