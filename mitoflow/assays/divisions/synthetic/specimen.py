"""Simulated cells as maps of thickness, before any microscope sees them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from mitoflow.assays.divisions.synthetic.cells import ANGLES, INTERIOR_RADIUS, Cell, CellLine
from mitoflow.imaging import Array


@dataclass(frozen=True)
class Specimen:
    """Each is float32 (Y, X)."""

    sheet: Array  # how deep inside a spread cell: 0 at its edge, and 1 at its middle
    seams: Array  # the same, measured from the cell's neighbours too
    balls: Array  # the height of what is rounded, 1 for a mitotic cell
    contents: Array  # nuclei, granules and chromosomes
    unrest: Array  # a smooth field of deviation 1, which changes from frame to frame


def specimen(
    cells: list[Cell], line: CellLine, specks: Array, unrest: Array, radius: float
) -> Specimen:
    """`specks` are (N, 3): x, y and radius of debris. A rounded cell has `radius` px."""
    side = len(unrest)
    first, second, balls, under, contents = np.zeros((5, side, side), np.float32)
    for cell in cells:
        outline = np.minimum(cell.outline(line), 5).astype(np.float32) * np.float32(radius)
        if not (found := _window(cell.place * radius, float(outline.max()), side)):
            continue
        area, distances, directions = found
        depth = np.maximum(1 - distances / outline[directions], 0)
        if cell.roundness < 0.97:
            _stack(depth, first[area], second[area])
        if cell.roundness > 0.1:
            dome = (depth * (2 - depth)) ** (1.5 - cell.roundness)
            _stack(cell.size * cell.roundness**2 * dome, balls[area], under[area])
        contents[area] += _contents(cell, line, area, radius) * np.minimum(5 * depth, 1)
    balls -= line.furrow * under**3 / (balls**2 + 1e-6)
    blebs = [cell.blebs + np.append(cell.place, 0) for cell in cells if len(cell.blebs)]
    for x, y, size in np.concatenate([specks, *blebs]):
        if found := _window(np.array([x, y]) * radius, size * radius, side):
            area, distances, _ = found
            dome = np.sqrt(np.maximum(size**2 - (distances / radius) ** 2, 0))
            np.maximum(balls[area], 1.3 * dome, out=balls[area])
    return Specimen(first, first - second, balls, contents, unrest)


def _stack(values: Array, highest: Array, second: Array) -> None:
    np.maximum(second, np.minimum(highest, values), out=second)
    np.maximum(highest, values, out=highest)


@cache
def _polar(reach: int) -> tuple[Array, Array]:
    y, x = np.indices((2 * reach + 1,) * 2, np.float32) - reach
    turns = (np.arctan2(y, x) + np.pi) / (2 * np.pi)
    return np.hypot(x, y), np.rint(turns * len(ANGLES)).astype(int) % len(ANGLES)


def _window(
    centre: Array, extent: float, side: int
) -> tuple[tuple[slice, slice], Array, Array] | None:
    """The part of the frame around `centre`, with each pixel's distance and index of `ANGLES`."""
    reach, x, y = int(extent) + 1, round(centre[0]), round(centre[1])
    top, left = max(0, y - reach), max(0, x - reach)
    bottom, right = min(side, y + reach + 1), min(side, x + reach + 1)
    if top >= bottom or left >= right:
        return None
    part = np.s_[top - y + reach : bottom - y + reach, left - x + reach : right - x + reach]
    distances, directions = _polar(reach)
    return np.s_[top:bottom, left:right], distances[part], directions[part]


def _contents(cell: Cell, line: CellLine, area: tuple[slice, slice], radius: float) -> Array:
    picture = cell.interior
    if cell.phase == "dead":
        picture = 2 * picture.T
    elif cell.phase != "spread" and cell.roundness > 0.8:
        granules = line.granules * np.sign(np.roll(picture, int(7 * cell.wait), 0) - picture.T)
        picture = 0.6 * granules + line.chromosomes * _chromosomes(cell.phase, len(picture))
    zoom = cell.size * radius / INTERIOR_RADIUS
    middle = (len(picture) / 2,) * 2
    matrix = cv2.getRotationMatrix2D(middle, -np.degrees(cell.angle), zoom)
    matrix[:, 2] += cell.place * radius - middle - (area[1].start, area[0].start)
    size = area[1].stop - area[1].start, area[0].stop - area[0].start
    return cv2.warpAffine(picture, matrix, size)


@cache
def _chromosomes(phase: str, side: int) -> Array:
    """One plate across the axis of division, two in anaphase, and a small mass in a daughter."""
    y, x = (np.indices((side, side), np.float32) - side / 2) / INTERIOR_RADIUS
    across = np.abs(x) - (0.45 if phase == "anaphase" else 0)
    length = 0.6 if phase == "round" else 0.45
    return np.asarray(np.exp(-np.minimum((across / 0.18) ** 2 + (y / length) ** 4, 20)))
