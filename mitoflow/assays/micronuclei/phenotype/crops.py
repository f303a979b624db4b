"""Labelled crops of single nuclei, as they are stored for training."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.cutting import CUTOUT_SIDE
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth
from mitoflow.imaging import Array
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize, squares
from mitoflow.imaging.warps import Warp
from mitoflow.nuclei.cutouts import CROP_DIAMETERS, above_background
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.measure import measure
from mitoflow.nuclei.phenotypes import CROP_DIAMETER, LABELS, OTHER_STAIN, PHENOTYPES, SIDE
from mitoflow.storage import read_arrays, write_arrays

BLOBS = 25  # at most, from each scale of a field without DNA
LEAST_DIAMETER = 16  # px; a smaller nucleus is a blur, which might be chromosomes
ZOOM = CROP_DIAMETER * CROP_DIAMETERS / CUTOUT_SIDE  # from a stored crop to the classifier's input


@dataclass(frozen=True)
class Crops:
    pixels: Array  # (N, CUTOUT_SIDE, CUTOUT_SIDE), above their background
    phenotypes: Array  # places in `LABELS`
    by_rule: Array  # True where the label is our rule's, not a person's

    @classmethod
    def of(cls, manifest: pd.DataFrame, plain_nuclei: int = 0) -> "Crops":
        """The manifest's crops in order, each masked field adding up to `plain_nuclei`."""
        pixels, labels = [], []
        for row in manifest.to_dict("records"):
            if row["phenotype"] == OTHER_STAIN:
                pixels += (blobs := list(_blobs(read_truth(row).image)))
                labels += [(LABELS.index(OTHER_STAIN), False)] * len(blobs)
            elif row["phenotype"]:
                pixels.append(above_background(read_truth(row).image))
                labels.append((PHENOTYPES.index(row["phenotype"]), False))
            elif row["nuclei_file"] and plain_nuclei:
                pixels += (plain := list(_plain_nuclei(read_truth(row), plain_nuclei)))
                labels += [(0, True)] * len(plain)
        shape = CUTOUT_SIDE, CUTOUT_SIDE
        stack = np.array([resize(crop, shape) for crop in pixels], np.float16).reshape(-1, *shape)
        phenotypes, by_rule = np.array(labels, int).reshape(-1, 2).T
        return cls(stack, phenotypes, by_rule > 0)

    def as_inputs(self) -> Array:
        """(N, SIDE, SIDE), as the classifier takes them."""
        return Warp(zoom=ZOOM)(self.pixels, SIDE)

    def write(self, path: Path) -> None:
        write_arrays(path, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "Crops":
        return cls(**read_arrays(path))


def _plain_nuclei(truth: Truth, most: int) -> Iterator[Array]:
    """Nuclei of usual shape, size and brightness: interphase in other stains and microscopes."""
    diameter = truth.diameter
    levelled = level(truth.image, diameter)
    labelled = Detection(truth.nuclei.copy(), truth.micronuclei)
    nuclei = measure(labelled, levelled, diameter, {}).nuclei
    ids = np.unique(labelled.nuclei)[1:]
    if not len(nuclei["area"]) or diameter < LEAST_DIAMETER:
        return
    size, brightness = (nuclei[name] / np.median(nuclei[name]) for name in ("area", "intensity"))
    plain = (size > 0.75) & (brightness < 1.35)
    plain |= np.isin(ids, truth.abnormal)  # only an interphase cell has micronuclei
    plain &= ~nuclei["border"] & (nuclei["solidity"] > 0.92)
    centres = np.column_stack([nuclei["x"], nuclei["y"]])[plain][:most]
    yield from map(
        above_background, squares(levelled.pixels, centres, round(CROP_DIAMETERS * diameter))
    )


def _blobs(image: Array) -> Iterator[Array]:
    """Bright places at which a segmenter might see a nucleus, at three guesses of its size."""
    for diameter in min(image.shape) / np.array([40, 24, 14]):
        pixels = level(image, diameter).pixels
        smooth = cv2.GaussianBlur(pixels, (0, 0), diameter / 5)
        peaks = smooth == cv2.dilate(smooth, np.ones((int(diameter),) * 2, np.uint8))
        centres = np.argwhere(peaks & (smooth > 0.4))[:, ::-1]
        centres = centres[:: -(-len(centres) // BLOBS) or 1]
        yield from map(above_background, squares(pixels, centres, round(CROP_DIAMETERS * diameter)))
