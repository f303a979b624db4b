"""Measurements of nuclei and micronuclei, and each micronucleus's nearest nucleus."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter, outline
from mitoflow.imaging.levels import Levelled
from mitoflow.nuclei.detection import Detection

Columns = dict[str, Array]
SEARCH_DIAMETERS = 3.0  # how far a micronucleus's nearest nucleus is looked for
EDGE_DIAMETERS = 1 / 15  # how far inside and outside of an outline its sharpness is read


@dataclass(frozen=True)
class Objects:
    """Row i of each table describes the object with id i + 1 in its mask."""

    nuclei: Columns
    micronuclei: Columns
    nucleus_mask: Runs
    micronucleus_mask: Runs


def measure(
    detection: Detection, levelled: Levelled, diameter: float, flags: dict[str, Array]
) -> Objects:
    """`flags` are boolean images; each gives a column, the share of a nucleus that it covers."""
    micronucleus_mask, micronucleus_ids = _numbered(detection.micronuclei)
    labels = detection.nuclei
    labels.ravel()[micronucleus_mask.indices()] = 0
    nucleus_mask, old_ids = _numbered(labels)

    nuclei, boxes = _basics(nucleus_mask, levelled, flags)
    height, width = labels.shape
    nuclei["border"] = (boxes[:, :2] == 0).any(1) | (boxes[:, 2:] == (height, width)).any(1)
    if levelled.margin is not None:
        beside_margin = cv2.dilate(levelled.margin.view(np.uint8), np.ones((5, 5), np.uint8))
        nuclei["border"] |= np.isin(old_ids, labels[beside_margin > 0])
    nuclei |= _outlines(labels, old_ids, boxes, nuclei, levelled, diameter)
    nuclei["noise"] = levelled.noise * levelled.signal / nuclei["intensity"]
    nuclei |= {name: verdicts[old_ids] for name, verdicts in detection.verdicts.items()}

    micronuclei, boxes = _basics(micronucleus_mask, levelled, {})
    nearest, micronuclei["gap"] = nearest_nuclei(labels, detection.micronuclei, boxes, diameter)
    micronuclei["nucleus"] = np.where(nearest, np.searchsorted(old_ids, nearest) + 1, 0)
    if detection.confidence is not None:
        micronuclei["confidence"] = detection.confidence[micronucleus_ids]
        micronuclei["least_confidence"] = np.full(len(boxes), detection.least_confidence)
    return Objects(nuclei, micronuclei, nucleus_mask, micronucleus_mask)


def _numbered(labels: Array) -> tuple[Runs, Array]:
    runs = Runs.of(labels)
    present = runs.areas() > 0
    return replace(runs, ids=np.cumsum(present, dtype=np.int32)[runs.ids]), np.flatnonzero(present)


def _basics(mask: Runs, levelled: Levelled, flags: dict[str, Array]) -> tuple[Columns, Array]:
    area, (x, y) = mask.areas()[1:], mask.centres().T
    brightness, *covered = (sums[1:] / area for sums in mask.sums(levelled.pixels, *flags.values()))
    intensity = np.maximum(brightness, 1e-6) * levelled.signal
    columns = {"x": x, "y": y, "area": area.astype(int), "intensity": intensity}
    return columns | dict(zip(flags, covered, strict=True)), mask.boxes()


def _outlines(
    labels: Array, ids: Array, boxes: Array, nuclei: Columns, levelled: Levelled, diameter: float
) -> Columns:
    """Solidity, the deepest notch, the drop across the outline, and how much of it is touched."""
    chains, shapes = [np.empty((0, 2), np.int32)], []
    for number, (top, left, bottom, right) in zip(ids.tolist(), boxes.tolist(), strict=True):
        chains.append(chain := outline(labels[top:bottom, left:right] == number))
        shapes.append(_solidity_and_notch(chain))
    solidity, depth = np.reshape(shapes, (-1, 2)).T
    notch = depth / disc_diameter(nuclei["area"])

    owner = np.repeat(np.arange(len(ids)), [len(chain) for chain in chains[1:]])
    x, y = np.concatenate(chains).T + boxes.T[1::-1, owner]
    across, down = x - nuclei["x"][owner], y - nuclei["y"][owner]
    radii = np.maximum(np.sqrt(across**2 + down**2), 1)

    def beyond(image: Array, offset: float) -> Array:
        reach = (offset + 0.5) / radii
        places = np.rint([y + down * reach, x + across * reach]).astype(int)
        return image.ravel()[np.ravel_multi_index(tuple(places), labels.shape, mode="clip")]

    step = max(1.5, diameter * EDGE_DIAMETERS)
    neighbour = beyond(labels, step)
    touched = (neighbour > 0) & (neighbour != ids[owner])
    drops = (beyond(levelled.pixels, -step) - beyond(levelled.pixels, step)) * ~touched
    drop = np.bincount(owner, drops) / np.bincount(owner, ~touched).clip(1)
    return {
        "solidity": solidity,
        "notch": notch,
        "sharpness": drop * levelled.signal / nuclei["intensity"],
        "contact": np.bincount(owner, touched) / np.bincount(owner),
    }


def _solidity_and_notch(chain: Array) -> tuple[float, float]:
    """Of an outline; the second is how far inside its convex hull it reaches, in px."""
    corners = cv2.convexHull(chain, returnPoints=False).ravel()
    corners.sort()
    hull_area = cv2.contourArea(chain[corners])
    # Steps of the pixel grid take about this much from any outline, even a convex one.
    area = cv2.contourArea(chain) + 0.2 * len(chain)
    if area >= hull_area:
        return 1.0, 0.0
    notches = cv2.convexityDefects(chain, corners)
    deepest = 0 if notches is None else max(notches[..., 3].ravel().tolist())
    return area / hull_area, deepest / 256  # fixed point


def nearest_nuclei(
    nuclei: Array, micronuclei: Array, boxes: Array, diameter: float
) -> tuple[Array, Array]:
    """For the micronucleus in each box, the nearest nucleus's id (or 0) and the gap in pixels."""
    nearest, gaps = np.zeros(len(boxes), int), np.full(len(boxes), np.nan)
    ids = np.unique(micronuclei[micronuclei > 0]) if len(boxes) else nearest
    for row, (top, left, bottom, right) in enumerate(boxes.tolist()):
        for reach in (int(diameter / 3) + 1, int(diameter * SEARCH_DIAMETERS)):  # most are close
            window = np.s_[
                max(0, top - reach) : bottom + reach, max(0, left - reach) : right + reach
            ]
            around = nuclei[window]
            others = (micronuclei[window] != ids[row]).view(np.uint8)
            distances = cv2.distanceTransform(others, cv2.DIST_L2, 5)[around > 0]
            if distances.size and distances.min() <= reach:
                # Of nuclei equally near, the one that shares the most outline.
                closest = around[around > 0][distances <= distances.min() + 0.5]
                nearest[row], gaps[row] = np.bincount(closest).argmax(), distances.min() - 1
                break
    return nearest, np.maximum(gaps, 0)
