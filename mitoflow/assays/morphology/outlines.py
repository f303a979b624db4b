"""From an image, with or without its mask, to measured cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import DTypeLike

from mitoflow.assays.morphology import foreground
from mitoflow.assays.morphology.features import FEATURES, measure_cell
from mitoflow.assays.morphology.outliner.model import SIZING_IMAGES, Outliner
from mitoflow.assays.morphology.outliner.trust import trusted_cells
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, pieces
from mitoflow.imaging.scene import naming
from mitoflow.inputs import channels
from mitoflow.inputs.source import Source
from mitoflow.results.acquisitions import readable

BORDER, OVERLAPPING = "border", "overlapping"
CORE = 0.7  # of the greatest depth; a clump has two such bodies with a neck between
NECK = 0.3
MOST_SHARED = 0.25


@dataclass(frozen=True)
class Measured:
    """Row i is the cell with id i + 1 in `mask`."""

    mask: Runs
    centres: Array
    features: Array
    left_out: list[str]


def grey_channel(source: Source, channel: str | int | None) -> int | None:
    """None for a colour photograph, whose three channels are mixed."""
    if channel is not None:
        return channels.choose(source.channels, str(channel), "--channel")
    return None if source.scene.photograph else channels.choose_transmitted(source.channels)


def read_grey(source: Source, channel: str | int | None) -> Array:
    """Whole numbers run from 0 to 1 over their type's range, as in CellProfiler."""
    with naming(source.label):
        place = grey_channel(source, channel)
        pixels = source.read(range(3) if place is None else [place])
        grey = np.tensordot([0.2125, 0.7154, 0.0721], pixels, 1) if place is None else pixels[0]
        return grey.astype(np.float32) / full_scale(pixels.dtype)


def full_scale(dtype: DTypeLike) -> int:
    kind = np.dtype(dtype)
    return int(np.iinfo(kind.name).max) if kind.kind in "iu" else 1


def with_zoom(
    settings: Outlining, images: Sequence[Source], channel: str | int | None, outliner: Outliner
) -> Outlining:
    """One zoom for all images, so that their cells are outlined alike."""
    if settings.zoom or settings.foreground != "network":
        return settings
    some = images[:: max(1, len(images) // SIZING_IMAGES)]
    zoom = outliner.best_zoom(readable(some, lambda image: read_grey(image, channel)))
    return settings.model_copy(update={"zoom": zoom})


def cells_of_mask(ids: Array) -> Array:
    """In a mask of one value each piece is a cell; with ids, a cell may lie in pieces."""
    return ids if len(np.unique(ids[ids > 0])) > 1 else pieces(ids)


def find_cells(
    image: Array, ids: Array | None, settings: Outlining, outliner: Outliner
) -> Measured:
    """In a (Y, X) image, from a mask of that shape if there is one."""
    if ids is not None:
        return measure(image, cells_of_mask(ids), False)
    if settings.foreground == "network":
        zoom = settings.zoom or outliner.best_zoom([image]) or 1
        return measure(image, trusted_cells(outliner, image, zoom, settings.smallest_cell), True)
    found = foreground.as_published(image, settings.smallest_cell)
    return measure(image, cv2.connectedComponents(found.view(np.uint8))[1], True)


def measure(image: Array, labels: Array, may_be_clumps: bool) -> Measured:
    runs = Runs.of(labels)
    ids, order = np.unique(runs.ids, return_inverse=True)
    runs, rows, reasons = Runs(runs.shape, runs.rows, runs.starts, runs.lengths, order + 1), [], []
    rimmed = [
        cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        for plane in (labels.astype(np.int32), image)
    ]
    for number, (top, left, bottom, right) in zip(ids, runs.boxes().tolist(), strict=True):
        around, pixels = (plane[top : bottom + 2, left : right + 2] for plane in rimmed)
        reaching = (around == number).view(np.uint8)  # past the image's border too
        mask = cv2.copyMakeBorder(reaching[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
        x, y, values = measure_cell(mask, reaching, pixels)
        rows.append([x + left - 1, y + top - 1, *values])
        at_border = not top or not left or bottom == image.shape[0] or right == image.shape[1]
        overlapping = not at_border and may_be_clumps and _overlaps(mask, around)
        reasons.append(BORDER if at_border else OVERLAPPING if overlapping else "")
    table = np.array(rows, float).reshape(-1, 2 + len(FEATURES))
    return Measured(runs, table[:, :2], table[:, 2:], reasons)


def _overlaps(mask: Array, around: Array) -> bool:
    """Much of its outline is a neighbour's too, or it is two bodies that were not told apart."""
    beside = around[cv2.dilate(mask, foreground.CROSS) > mask]
    if np.mean(beside > 0) > MOST_SHARED:
        return True
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    bodies = cv2.connectedComponents((depth > NECK * depth.max()).view(np.uint8))[1]
    return len(np.unique(bodies[depth > CORE * depth.max()])) > 1
