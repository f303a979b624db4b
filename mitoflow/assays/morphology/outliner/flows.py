"""Cells as a field of arrows that lead to their middles, and back (Stringer et al. 2021).

Unlike a map of cores, arrows keep a long thin process with its own cell.
"""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs

STEPS, STRIDE = 100, 1.5  # px a step
LEAST_GATHERED = 6  # pixels that end on one spot, for it to be a cell's middle


def flows_of(cells: Array) -> Array:
    """A (Y, X) label image to float32 (2, Y, X): unit arrows (x, y), and 0 outside the cells."""
    flows, runs = np.zeros((2, *cells.shape), np.float32), Runs.of(cells)
    for number, (top, left, bottom, right) in zip(np.unique(runs.ids), runs.boxes(), strict=True):
        inside = cells[top:bottom, left:right] == number
        flows[:, top:bottom, left:right][:, inside] = _towards_middle(inside)[:, inside]
    return flows


def _towards_middle(inside: Array) -> Array:
    """Up the slope of the heat that spreads from the middle and is lost at the outline."""
    mask = np.pad(inside, 1).astype(np.float64)
    rows, columns = np.nonzero(mask)
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 3)[rows, columns]
    away = np.hypot(rows - np.median(rows), columns - np.median(columns))
    middle = (away - 3 * depth).argmin()
    heat = np.zeros_like(mask)
    for _ in range(sum(mask.shape)):
        heat[rows[middle], columns[middle]] += 1
        heat = cv2.blur(heat, (3, 3))
        heat *= mask
    slope = np.stack([heat[1:-1, 2:] - heat[1:-1, :-2], heat[2:, 1:-1] - heat[:-2, 1:-1]])
    return slope / (np.hypot(*slope) + 1e-300)


def follow(flows: Array, body: Array) -> Array:
    """(2, Y, X) arrows and a boolean (Y, X) to labels: pixels that gather are one cell."""
    rows, columns = np.nonzero(body)
    labels = np.zeros(body.shape, np.int32)
    if not len(rows):
        return labels
    field = np.ascontiguousarray(np.moveaxis(flows * body, 0, -1) * STRIDE, np.float32)
    # As a sheet, since OpenCV maps no more than 32,767 points a row.
    points = np.column_stack([columns, rows]).astype(np.float32)
    sheet = np.resize(points, (-(-len(points) // 1024), 1024, 2))
    for _ in range(STEPS):
        sheet += cv2.remap(field, sheet, None, cv2.INTER_LINEAR)
    ends = sheet.reshape(-1, 2)[: len(points)].round().astype(int)
    x, y = ends.clip(0, np.array(body.shape[::-1]) - 1).T
    gathered = np.bincount(y * body.shape[1] + x, minlength=body.size).reshape(body.shape)
    middles = cv2.dilate((gathered >= LEAST_GATHERED).view(np.uint8), np.ones((5, 5), np.uint8))
    labels[rows, columns] = cv2.connectedComponents(middles)[1][y, x]
    return labels
