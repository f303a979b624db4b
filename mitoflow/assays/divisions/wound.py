"""A scratch: its open area in each frame, the advance of its edge, and distance from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import BLOCK, WORKING_DIAMETER
from mitoflow.imaging import Array
from mitoflow.imaging.labels import without_small

CELL = round(WORKING_DIAMETER / BLOCK)  # all lengths here are in blocks
SHEET = 0.3  # the covered share from which ground belongs to the cell sheet, not to strays
SMALLEST_WOUND = 0.03  # of the frame
STRAYS = 0.02  # of the frame; a smaller island is no part of the sheet
NEARLY_CLOSED = 0.9  # past this, edges meet and their speed means nothing


@dataclass(frozen=True)
class Wound:
    area: int
    edge: float  # its length, straightened, without the frame's border
    distances: Array | None  # of each block from the open ground; None once it has closed


def _open_ground(covered: Array) -> Array:
    crowded = cv2.blur(covered.astype(np.float32), (2 * CELL + 1,) * 2) >= SHEET
    bare = ~without_small(crowded, STRAYS * covered.size)
    gap = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * CELL + 1,) * 2)
    return cv2.morphologyEx(bare.view(np.uint8), cv2.MORPH_OPEN, gap)


def _outlines(mask: Array) -> list[Array]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _wide_part(ground: Array, within: Array | None = None) -> Array:
    """The open ground that is widest, or those stretches that reach `within`.

    Gaps in a loose sheet join the scratch by narrow necks, which this cuts.
    """
    depth = cv2.distanceTransform(ground, cv2.DIST_L2, 5).clip(0, max(ground.shape))
    radius = float((depth if within is None else depth * within).max()) / 3
    count, cores = cv2.connectedComponents((depth > radius).view(np.uint8))
    sizes = np.bincount(cores.ravel() if within is None else cores[within > 0], minlength=count)
    sizes[0] = 0
    kept = sizes >= max(1, sizes.max() * (within is None))
    if not kept.any():
        return np.zeros_like(ground)
    away = cv2.distanceTransform((~kept[cores]).view(np.uint8), cv2.DIST_L2, 5)
    return ground & (away <= radius + 2 * CELL)


def find_scratch(covered: Array) -> Array | None:
    """The largest stretch of open ground in a first frame; None if there is none to speak of."""
    scratch = _wide_part(_open_ground(covered))
    return scratch if min(scratch.mean(), covered.mean()) >= SMALLEST_WOUND else None


def measure_wound(covered: Array, scratch: Array) -> Wound:
    """What is still open, even if the stage has moved. Stray cells inside do not close it."""
    middle = cv2.distanceTransform(scratch, cv2.DIST_L2, 5)
    ground = _wide_part(_open_ground(covered), (middle > middle.max() / 2).view(np.uint8))
    outlines = _outlines(ground)
    if not outlines:
        return Wound(0, 0.0, None)
    hull = cv2.convexHull(np.concatenate(outlines))[:, 0]
    following = np.roll(hull, 1, 0)
    last = np.array(ground.shape[::-1]) - 1
    on_border = ((hull == following) & ((hull == 0) | (hull == last))).any(1)
    edge = float(np.hypot(*(hull - following)[~on_border].T).sum())
    return Wound(int(ground.sum()), edge, cv2.distanceTransform(1 - ground, cv2.DIST_L2, 5))


def edge_speed(frames: Array, areas: Array, edges: Array) -> float:
    """Blocks a frame: the slope of the area gained for each length of edge."""
    open_for = int(np.argmax(np.append(areas < (1 - NEARLY_CLOSED) * areas[0], True)))
    areas, edges = areas[:open_for], edges[:open_for]
    if open_for < 2 or not edges.all():
        return float("nan")
    advance = np.cumsum(np.append(0, -np.diff(areas) / ((edges[1:] + edges[:-1]) / 2)))
    return float(np.polyfit(frames[:open_for], advance, 1)[0])
