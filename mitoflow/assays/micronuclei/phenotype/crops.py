"""Labelled crops of single nuclei, as they are stored for training."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import CROP_LABELS, DYED, UNREVIEWED
from mitoflow.assays.micronuclei.labels.patch_files import CUTOUT_SIDE
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth
from mitoflow.assays.nucleus_model import nucleus_segmenter, shipped_classifier
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize, squares
from mitoflow.imaging.warps import Warp
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.cutouts import CROP_DIAMETERS, above_background
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.measure import measure
from mitoflow.nuclei.phenotypes import (
    CONDENSED,
    CROP_DIAMETER,
    LABELS,
    NEIGHBOURS,
    OTHER_STAIN,
    PHENOTYPES,
    SIDE,
    PhenotypeClassifier,
)
from mitoflow.storage import read_arrays, write_arrays

BLOBS = 25  # at most, from each scale of a field without DNA
MOST_GROUPS = 20  # of touching nuclei, from one field
LEAST_DIAMETER = 16  # px; a smaller nucleus is a blur, which might be chromosomes
ZOOM = CROP_DIAMETER * CROP_DIAMETERS / CUTOUT_SIDE  # from a stored crop to the classifier's input
# A field with masks has no phenotypes, but its other labels rule some out.
KINDS: dict[str, tuple[str, ...]] = {label: (label,) for label in LABELS} | {
    "plain": ("interphase",),
    "dim": ("interphase", "polylobed"),
    "lobed": ("interphase", "polylobed", NEIGHBOURS),
    "bright": CONDENSED,
    "nucleus": PHENOTYPES,
    UNREVIEWED: PHENOTYPES,
    **CROP_LABELS,
}


@dataclass(frozen=True)
class Crops:
    pixels: Array  # (N, CUTOUT_SIDE, CUTOUT_SIDE), above their background
    kinds: Array  # keys of `KINDS`
    datasets: Array
    lab: Array  # whether it is one of the lab's own crops

    @classmethod
    def of(cls, manifest: pd.DataFrame, nuclei_per_field: int = 0) -> "Crops":
        """The manifest's crops in order, and so many from each field with masks."""
        crops: list[tuple[Array, str]] = []
        sources: list[dict[str, Any]] = []
        # In these, the rule of `_masked_nuclei` might contradict a person.
        reviewed = set(manifest["group"][manifest["phenotype"] != ""])
        for row in manifest.to_dict("records"):
            if row["phenotype"] == OTHER_STAIN:
                crops += ((blob, OTHER_STAIN) for blob in _blobs(read_truth(row).image))
            elif row["phenotype"] == DYED:
                crops += _dyed_nuclei(read_truth(row).image)
            elif row["phenotype"]:
                crops.append((above_background(read_truth(row).image), row["phenotype"]))
            elif row["nuclei_file"] and row["group"] not in reviewed and not row.get("known_file"):
                crops += islice(_masked_nuclei(read_truth(row)), nuclei_per_field)
            sources += [row] * (len(crops) - len(sources))
        pixels = [resize(crop, (CUTOUT_SIDE, CUTOUT_SIDE)) for crop, _ in crops]
        return cls(
            np.array(pixels, np.float16),
            np.array([kind for _, kind in crops]),
            np.array([row["dataset"] for row in sources]),
            np.array([bool(row.get("lab") and row["phenotype"]) for row in sources]),
        )

    def __getitem__(self, rows: Array) -> "Crops":
        return Crops(*(column[rows] for column in vars(self).values()))

    def probabilities(self, classifier: PhenotypeClassifier) -> Array:
        return classifier.of_crops(Warp(zoom=ZOOM)(self.pixels, SIDE))

    def calls(self, classifier: PhenotypeClassifier) -> Array:
        """The most probable of `LABELS`; for a crop of one nucleus, of the phenotypes."""
        probabilities = self.probabilities(classifier)
        probabilities[~np.isin(self.kinds, (NEIGHBOURS, OTHER_STAIN)), len(PHENOTYPES) :] = 0
        return np.array(LABELS)[probabilities.argmax(1)]

    def write(self, path: Path) -> None:
        write_arrays(path, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "Crops":
        stored = read_arrays(path)
        count = len(stored["kinds"])  # release 0.4.0 did not say where crops came from
        return cls(**{"datasets": np.full(count, ""), "lab": np.zeros(count, bool)} | stored)


def _masked_nuclei(truth: Truth) -> Iterator[tuple[Array, str]]:
    """Other stains and microscopes. Brightness serves to label, and is never shown to the model."""
    if not truth.nuclei.any():
        return
    diameter = truth.diameter
    levelled = level(truth.image, diameter)
    labelled = Detection(truth.nuclei.copy(), truth.micronuclei)
    nuclei = measure(labelled, levelled, diameter, {}).nuclei
    size, brightness = (nuclei[name] / np.median(nuclei[name]) for name in ("area", "intensity"))
    # Condensed chromatin is bright, and only an interphase cell has micronuclei.
    micronucleated = np.isin(np.unique(labelled.nuclei)[1:], truth.abnormal)
    plain = (nuclei["solidity"] > 0.92) & (((size > 0.75) & (brightness < 1.35)) | micronucleated)
    dim = (brightness < 1.15) | micronucleated
    clear = diameter >= LEAST_DIAMETER
    kinds = np.select([plain & clear, dim & clear], ["plain", "dim"], "nucleus")
    kept = ~nuclei["border"] & (size > 0.2)
    centres = np.column_stack([nuclei["x"], nuclei["y"]])[kept]
    samples = list(zip(centres, kinds[kept].tolist(), strict=True))
    widths = disc_diameter(nuclei["area"][kept])
    touching = np.linalg.norm(centres[:, None] - centres, axis=2) < 0.55 * (
        widths[:, None] + widths
    )
    groups = np.unique(touching[(touching.sum(1) > 1) & ~(touching @ (size[kept] < 0.5))], axis=0)
    samples = [(centres[group].mean(0), NEIGHBOURS) for group in groups[:MOST_GROUPS]] + samples
    side = round(CROP_DIAMETERS * diameter)
    for centre, kind in samples:
        yield above_background(squares(levelled.pixels, centre[None], side)[0]), kind


def _dyed_nuclei(image: Array) -> Iterator[tuple[Array, str]]:
    """In a soft image a small, lobed nucleus has the shape of a mitosis, but not its brightness.

    Of the dim nuclei, only those are taken that the shipped classifier finds hard.
    """
    segmenter = nucleus_segmenter(Hardware())
    if not (diameter := find_diameter([image], segmenter)):
        return
    levelled = level(image, diameter)
    nuclei = measure(segmenter.detect(levelled, diameter), levelled, diameter, {}).nuclei
    size, brightness = (nuclei[name] / np.median(nuclei[name]) for name in ("area", "intensity"))
    centres = np.column_stack([nuclei["x"], nuclei["y"]])
    answers = shipped_classifier(Hardware()).at(levelled.pixels, centres, diameter)
    lobed = (brightness < 1.25) & (answers[:, np.isin(LABELS, CONDENSED)].sum(1) > 0.1)
    kinds = np.select([lobed, (brightness > 2.15) & (size < 1.1)], ["lobed", "bright"], "")
    kept = ~nuclei["border"] & (size > 0.25) & (kinds != "")
    crops = squares(levelled.pixels, centres[kept], round(CROP_DIAMETERS * diameter))
    yield from zip(map(above_background, crops), kinds[kept].tolist(), strict=True)


def _blobs(image: Array) -> Iterator[Array]:
    """Bright places at which a segmenter might see a nucleus, at three guesses of its size."""
    for diameter in min(image.shape) / np.array([40, 24, 14]):
        pixels = level(image, diameter).pixels
        smooth = cv2.GaussianBlur(pixels, (0, 0), diameter / 5)
        peaks = smooth == cv2.dilate(smooth, np.ones((int(diameter),) * 2, np.uint8))
        centres = np.argwhere(peaks & (smooth > 0.4))[:, ::-1]
        centres = centres[:: -(-len(centres) // BLOBS) or 1]
        yield from map(above_background, squares(pixels, centres, round(CROP_DIAMETERS * diameter)))
