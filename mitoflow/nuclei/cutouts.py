"""Cells cut out of crops that have a phenotype but no mask, to be pasted into other fields."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import on_border
from mitoflow.nuclei.phenotypes import CONDENSED

CROP_DIAMETERS = 2.25  # a labelled crop's side, in diameters of an interphase nucleus
FRAGMENT_REACH = 0.65  # diameters from the centre, within which chromatin is the dividing cell's


@dataclass(frozen=True)
class Cutout:
    """`pixels` is float32 (Y, X), about 1 on the cell and fading to 0; `mask` is boolean."""

    pixels: Array
    mask: Array
    phenotype: str

    @property
    def diameter(self) -> float:
        """Of an interphase nucleus at this scale."""
        return len(self.pixels) / CROP_DIAMETERS


def above_background(crop: Array) -> Array:
    """A square crop as float32 with background 0, and about 1 on the cell at its centre."""
    pixels = crop.astype(np.float32)
    smooth = cv2.blur(pixels, (3, 3))
    background = np.quantile(smooth, 0.12)
    level = np.quantile(smooth[_from_centre(crop) < 0.3], 0.9) - background
    return (pixels - background) / np.float32(max(level, 1e-6))


def cut_out(crop: Array, phenotype: str, whole: bool = False) -> Cutout | None:
    """The cell at the centre of a square crop; None if it runs into the crop's edge.

    With `whole`, such a cell is kept too, and fades out towards the edge.
    """
    pixels, distance = above_background(crop), _from_centre(crop)
    diameter, condensed = len(crop) / CROP_DIAMETERS, phenotype in CONDENSED
    bright = cv2.GaussianBlur(pixels, (0, 0), diameter / 40) > (0.3 if condensed else 0.4)
    count, pieces = cv2.connectedComponents(bright.view(np.uint8))
    if count == 1:
        return None
    nearest = pieces.flat[np.where(bright, distance, np.inf).argmin()]
    mean_distance = np.bincount(pieces.ravel(), distance.ravel()) / np.bincount(pieces.ravel())
    kept = (mean_distance < FRAGMENT_REACH) & (condensed or phenotype == "polylobed")
    kept[on_border(pieces)] = False
    kept[nearest] = True
    if nearest in on_border(pieces) and not whole:
        return None
    mask = kept[pieces]

    to_cell, to_others = (
        cv2.distanceTransform((~part).view(np.uint8), cv2.DIST_L2, 5)
        for part in (mask, bright & ~mask)
    )
    to_edge = cv2.distanceTransform(np.pad(np.ones_like(mask), 1).view(np.uint8), cv2.DIST_L2, 3)
    fade = np.clip(2 - to_cell / (0.25 * diameter), 0, 1)
    fade *= np.clip(to_others / (0.2 * diameter), mask, 1)
    fade *= np.clip(to_edge[1:-1, 1:-1] / (0.15 * diameter), 0, 1)
    return Cutout((pixels * fade).astype(np.float32), _in_one_piece(mask, diameter), phenotype)


def _from_centre(crop: Array) -> Array:
    y, x = np.mgrid[: len(crop), : len(crop)] - (len(crop) - 1) / 2
    return np.hypot(y, x) * CROP_DIAMETERS / len(crop)


def _in_one_piece(mask: Array, diameter: float) -> Array:
    reach = int(diameter / 4) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc)
    chains, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    chain = chains[0] if len(chains) == 1 else cv2.convexHull(np.concatenate(chains))
    return cv2.drawContours(closed, [chain], 0, 1, cv2.FILLED) > 0


def save_cutouts(cutouts: list[Cutout], path: Path) -> None:
    """All are of one size."""
    np.savez_compressed(
        path,
        pixels=np.array([cutout.pixels for cutout in cutouts], np.float16),
        masks=np.array([cutout.mask for cutout in cutouts]),
        phenotypes=np.array([cutout.phenotype for cutout in cutouts]),
    )


def load_cutouts(path: Path) -> list[Cutout]:
    if not path.exists():  # patches that release 0.3.0 prepared
        return []
    with np.load(path) as stored:
        parts = stored["pixels"].astype(np.float32), stored["masks"], stored["phenotypes"].tolist()
    return [Cutout(*cutout) for cutout in zip(*parts, strict=True)]
