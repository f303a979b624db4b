"""A labelled field, read into one form whatever its layout."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats.picture import decode
from mitoflow.imaging.labels import Runs, median_diameter, pieces
from mitoflow.imaging.masks import read_mask
from mitoflow.imaging.scene import naming
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import nearest_nuclei
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.tables import read_table

BOX_COLUMNS = ("x", "y", "width", "height")
BBBC039_SMALLEST = 100


@dataclass(frozen=True)
class Truth:
    image: Array
    nuclei: Array
    micronuclei: Array
    abnormal: Array  # ids of nuclei
    micronuclei_labelled: bool = True
    boxes: Array | None = None  # of normal nuclei, where those are the only labels
    classes: set[str] = field(default_factory=set)  # as the label files name them
    smallest_nucleus: int = 0  # px; the dataset's rule scores nothing smaller
    nuclei_labelled: bool = True
    known: Array | None = None  # where the labels hold, if a person judged only part of the field

    @property
    def diameter(self) -> float:
        if not self.nuclei_labelled:
            return len(self.image) / CROP_DIAMETERS
        if self.boxes is not None and len(self.boxes):
            return float(np.median(np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])))
        return median_diameter(self.nuclei) or WORKING_DIAMETER


def read_image(path: Path) -> Array:
    plan = discover([path], Selection())
    if plan.failures:
        raise MitoflowError(plan.failures[0].error)
    if len(plan.sources) > 1:
        raise MitoflowError(f"{path}: holds {len(plan.sources)} fields; a labelled image holds one")
    return plan.sources[0].read_dna()


def read_truth(row: dict[str, Any]) -> Truth:
    """`row` is a manifest's, whose paths start at its `root`."""
    truth = _labels(row)
    if not row.get("known_file"):
        return truth
    # Not as a mask, which is inverted if it is mostly white.
    with naming(path := row["root"] / row["known_file"]):
        if (known := tifffile.imread(path) > 0).shape != truth.image.shape:
            raise MitoflowError(f"its shape is {known.shape}, and its image's {truth.image.shape}")
    return replace(truth, known=known)


def _labels(row: dict[str, Any]) -> Truth:
    data: Path = row["root"]
    if row["layout"] == "fast-mn":
        return _fast_mn(data / row["image"], data / row["micronuclei_file"])
    image = read_image(data / row["image"])
    nothing, nobody = np.zeros(image.shape, np.int32), np.empty(0, int)
    if row.get("phenotype"):  # manifests of release 0.3.0 have no such column
        if row["phenotype"] in PHENOTYPES and len(set(image.shape)) > 1:
            raise MitoflowError(f"{data / row['image']}: a crop of one nucleus must be square")
        return Truth(image, nothing, nothing, nobody, False, nuclei_labelled=False)
    if row["layout"] == "dsb2018":
        return Truth(
            image, _stacked(data / row["nuclei_file"], image.shape), nothing, nobody, False
        )
    if row["boxes_file"]:
        with naming(data / row["boxes_file"]):
            rows = read_table(data / row["boxes_file"], ["class"], BOX_COLUMNS)
            boxes = np.array([[box.cells[c] for c in BOX_COLUMNS] for box in rows], float).reshape(
                -1, 4
            )
        classes = {box.cells["class"] for box in rows}
        return Truth(image, nothing, nothing, nobody, boxes=boxes, classes=classes)

    def mask(column: str) -> Array:
        path = data / row[column]
        if not path.is_file():
            raise MitoflowError(f"{path}: the mask is missing")
        if row["layout"] in ("lab", "coelho"):
            return read_mask(path, image.shape)
        with naming(path):
            colours = decode(path).astype(np.int32)
            if colours.shape[:2] != image.shape:
                raise MitoflowError(
                    f"the mask's shape is {colours.shape[:2]}, and its image's {image.shape}"
                )
            if row["layout"] == "bbbc039":
                return colours[..., 0]
            return (colours[..., 2] + 1) * (colours[..., 3] > 0)  # blue is the cell's id, from 0

    cells = mask("nuclei_file")
    nuclei = pieces(cells, diagonal=row["layout"] != "bbbc039")
    if row["layout"] == "bbbc039":
        nuclei[(np.bincount(nuclei.ravel()) < BBBC039_SMALLEST)[nuclei]] = 0
        return Truth(image, nuclei, nothing, nobody, False, smallest_nucleus=BBBC039_SMALLEST)
    if not row["micronuclei_file"]:
        return Truth(image, nuclei, nothing, nobody, False)
    marks = mask("micronuclei_file")
    if row["layout"] == "mnfinder":
        with_one = np.isin(cells, marks[marks > 0])
        return Truth(image, nuclei, pieces(marks > 0), np.unique(nuclei[with_one]))
    micronuclei, diameter = pieces(marks), median_diameter(nuclei) or WORKING_DIAMETER
    parents, gaps = nearest_nuclei(nuclei, micronuclei, Runs.of(micronuclei).boxes(), diameter)
    return Truth(image, nuclei, micronuclei, np.unique(parents[gaps <= diameter]))


def _stacked(folder: Path, shape: tuple[int, ...]) -> Array:
    """One label image from a folder with a mask for each nucleus."""
    nuclei = np.zeros(shape, np.int32)
    for number, path in enumerate(sorted(folder.glob("*.png")), 1):
        with naming(path):
            nuclei[decode(path).reshape(*shape, -1)[..., 0] > 0] = number
    return nuclei


def _fast_mn(image_file: Path, mask_file: Path) -> Truth:
    with naming(image_file):
        image = decode(image_file)[..., 0]  # blue holds an edge filter
    with naming(mask_file):
        generous = (decode(mask_file) > 0).view(np.uint8)
    marks = cv2.erode(generous, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    nothing = np.zeros(image.shape, np.int32)
    return Truth(image, nothing, pieces(marks), np.empty(0, int), nuclei_labelled=False)
