"""The paper's colour layers and regions, at the working scale.

N is everything above the darkest layer. The part of N in a detector's box is a candidate for A,
and the rest is M. B (at the border) and D (outside the cytoskeleton C) are taken away later, by the
path that both methods share, which leaves P.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mitoflow.assays.micronuclei.clsa.settings import Analysis
from mitoflow.assays.micronuclei.clsa.signature import Reading, read_nuclei
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter
from mitoflow.imaging.layers import layer_bounds
from mitoflow.imaging.levels import pixel_noise
from mitoflow.nuclei.maps import WORKING_DIAMETER, compress, nearest_label

TYPICAL_AREA = np.pi * WORKING_DIAMETER**2 / 4
LARGEST_FREE_MICRONUCLEUS = 0.25 * TYPICAL_AREA
SMALLEST_REGION = 5
LEAST_DEPTH = 0.2 * WORKING_DIAMETER  # of a nucleus without a box
BRIGHT = 0.45
MARGIN = 3
READ_AT_ONCE = 48


@dataclass(frozen=True)
class Layers:
    values: Array  # sharpened, with 0 for the background
    bounds: Array
    bright: Array


def colour_layers(levelled: Array, analysis: Analysis) -> Layers:
    smooth = cv2.GaussianBlur(levelled, (0, 0), 0.8)
    sharp = cv2.addWeighted(smooth, 1.7, cv2.GaussianBlur(smooth, (0, 0), 2), -0.7, 0)
    # k-means would spend its layers on the noise of a 16-bit background, so that is flattened.
    floor = max(analysis.background, 5 * pixel_noise(sharp))
    values = np.maximum(compress(sharp) - compress(np.float32([floor])), 0)  # type: ignore[arg-type]
    return Layers(values, layer_bounds(values[::2, ::2], analysis.k), smooth > max(BRIGHT, floor))


@dataclass(frozen=True)
class Regions:
    """Nuclei 1 to `boxed` are those of the detector's boxes, in their order."""

    layers: Layers
    nuclei: Array
    micronuclei: Array
    boxed: int

    @cached_property
    def _extents(self) -> tuple[Array, Array, Array]:
        """The ids, a (top, left, bottom, right) around each, and their diameters."""
        runs = Runs.of(self.nuclei)
        corners = runs.boxes() + MARGIN * np.array([-1, -1, 1, 1])
        ids = np.flatnonzero(areas := runs.areas())
        return ids, corners.clip(0, np.tile(runs.shape, 2)), disc_diameter(areas[ids])

    @cached_property
    def windows(self) -> dict[int, tuple[slice, slice]]:
        ids, corners, _ = self._extents
        return {
            nucleus: (slice(top, bottom), slice(left, right))
            for nucleus, (top, left, bottom, right) in zip(
                ids.tolist(), corners.tolist(), strict=True
            )
        }

    def readings(self, wanted: Iterable[int]) -> dict[int, Reading]:
        """By id, for those that have a region. Their places are within their `windows`."""
        ids, corners, diameters = self._extents
        rows = np.flatnonzero(np.isin(ids, list(wanted)))
        rows = rows[np.argsort((corners[:, 3] - corners[:, 1])[rows] / diameters[rows])]
        readings: dict[int, Reading] = {}
        for start in range(0, len(rows), READ_AT_ONCE):  # of like width, which packs tightly
            some = rows[start : start + READ_AT_ONCE]
            extents = ids[some], corners[some], diameters[some]
            read = read_nuclei(self.layers.values, self.nuclei, *extents, self.layers.bounds)
            readings |= zip(ids[some].tolist(), read, strict=True)
        return readings

    @property
    def boxed_ids(self) -> range:
        return range(1, self.boxed + 1)


def find_regions(layers: Layers, boxes: Array) -> Regions:
    """`boxes` are (x, y, width, height) about their centres."""
    stained = (layers.values > layers.bounds[0]).view(np.uint8)
    seeds = np.zeros(stained.shape, np.int32)
    unboxed = layers.bright.astype(np.uint8)
    for number, (x, y, width, height) in enumerate(boxes.tolist(), 1):
        cv2.ellipse(seeds, ((x, y), (0.6 * width, 0.6 * height), 0), number, cv2.FILLED)
        cv2.ellipse(unboxed, ((x, y), (1.1 * width, 1.1 * height), 0), 0, cv2.FILLED)
    deep = cv2.distanceTransform(unboxed, cv2.DIST_L2, 3) > LEAST_DEPTH
    free_count, free = cv2.connectedComponents(deep.view(np.uint8))
    seeds[deep] = free[deep] + len(boxes)
    given = len(boxes) + free_count

    _, blobs = cv2.connectedComponents(stained)
    runs = Runs.of(blobs)
    nuclei, micronuclei = np.zeros_like(blobs), np.zeros_like(blobs)
    areas = runs.areas().tolist()
    for blob, (top, left, bottom, right) in enumerate(runs.boxes().tolist(), 1):
        if (area := areas[blob]) < SMALLEST_REGION:
            continue
        window = np.s_[top:bottom, left:right]
        blob_mask = blobs[window] == blob
        inside = seeds[window] * blob_mask
        ids = inside[inside > 0]
        if ids.size:
            nuclei[window][blob_mask] = (
                ids[0] if (ids == ids[0]).all() else nearest_label(inside)[blob_mask]
            )
        elif area <= LARGEST_FREE_MICRONUCLEUS:  # the paper counts it apart; here it gets a parent
            micronuclei[window][blob_mask] = blob
        elif layers.bright[window][blob_mask].mean() > 0.2:
            nuclei[window][blob_mask], given = given, given + 1
    return Regions(layers, nuclei, micronuclei, len(boxes))


def boxes_of(labels: Array) -> tuple[Array, Array]:
    """The ids in a label image, and their boxes as (x, y, width, height)."""
    runs = Runs.of(labels)
    top, left, bottom, right = runs.boxes().T
    boxes = [(left + right - 1) / 2, (top + bottom - 1) / 2, right - left, bottom - top]
    return np.unique(runs.ids), np.column_stack(boxes)
