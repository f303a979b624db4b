"""Whole simulated movies, with every division and look-alike marked."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.synthetic.cells import (
    Cell,
    CellLine,
    advanced,
    log_uniform,
    seeded,
)
from mitoflow.assays.divisions.synthetic.optics import Microscope, blurred
from mitoflow.assays.divisions.synthetic.specimen import specimen
from mitoflow.imaging import Array

WITH_HALO = 2.2  # a rounded cell's diameter as it is seen, in its radii
UNSEEN_FRAMES = 6  # before the first, so that mitoses are under way in it


class Mark(IntEnum):
    UNSURE = -1
    LOOK_ALIKE = 0
    DIVISION = 1  # a mother, in her last frame
    ROUNDED = 2  # in mitosis, but not about to part
    SPREAD = 3
    WRONG_SCALE = 4  # rounded, but far too large or small
    MISTAKEN = 5  # an earlier model took it for a division


@dataclass(frozen=True)
class SimulatedMovie:
    frames: Array  # uint16 (T, Y, X)
    marks: Array  # (N, 5): frame, x, y, `Mark`, diameter
    optics: str


def simulated_movie(
    random: np.random.Generator,
    length: int,
    side: int,
    diameter: float = WORKING_DIAMETER,
    chance: float = 0.025,
    optics: str | None = None,
) -> SimulatedMovie:
    """A cell line and a microscope drawn at random. Each frame a cell rounds up with `chance`."""
    radius = diameter / WITH_HALO
    line, microscope = CellLine.drawn(random), Microscope.drawn(random, radius, optics)
    cells = seeded(random, line, side / radius)
    count = int((side / radius) ** 2 * log_uniform(random, 0.002, 0.15))
    sizes = 0.08 + 0.45 * random.random(count) ** 4
    specks = np.column_stack([random.uniform(0, side / radius, (count, 2)), sizes])
    floating = random.random((count, 1)) < 0.15
    organelles = random.standard_normal((side, side), np.float32)
    grain, restless = (
        log_uniform(random, 0.6, 2) * max(1, diameter / 36),
        log_uniform(random, 0.08, 0.7),
    )
    pictures, marks = [], []
    for number in range(-UNSEEN_FRAMES, length):
        cells = advanced(cells, line, chance, random)
        specks[:, :2] += floating * random.normal(0, 0.8, (count, 2))
        if number >= 0:
            focus = np.exp(random.normal(0, 0.1))
            # Organelles move between frames.
            organelles = 0.7 * organelles + 0.7 * random.standard_normal((side, side), np.float32)
            unrest = blurred(organelles, 4)
            seen = specimen(cells, line, specks, unrest / unrest.std(), radius)
            texture = blurred(organelles, grain) * (grain * restless)
            seen.contents[:] += texture * np.minimum(6 * (seen.sheet + seen.balls), 1)
            pictures.append(microscope.picture(seen, focus))
            marks += [
                (number, *cell.place * radius, _mark(cell), cell.size * diameter) for cell in cells
            ]
    rows = np.array(marks)
    rows = rows[((rows[:, 1:3] >= 0) & (rows[:, 1:3] < side)).all(1)]
    return SimulatedMovie(_recorded(np.stack(pictures), microscope, random), rows, microscope.kind)


def _mark(cell: Cell) -> Mark:
    if cell.parts_next:
        return Mark.DIVISION
    if cell.phase == "round":
        return Mark.ROUNDED
    return Mark.LOOK_ALIKE if cell.roundness > 0.6 else Mark.SPREAD


def _recorded(pictures: Array, microscope: Microscope, random: np.random.Generator) -> Array:
    """With the dish's blemishes, a flickering lamp, noise, and highlights that may saturate."""
    pictures = pictures - np.median(pictures[0])
    pictures /= np.percentile(np.abs(pictures[::4]), 92) + 0.1 * pictures[::4].std() + 1e-6
    shape = pictures.shape[1:]
    blemishes = blurred(random.standard_normal(shape, np.float32), log_uniform(random, 0.7, 8))
    pictures += blemishes * np.float32(log_uniform(random, 0.01, 0.2) / blemishes.std())
    ceiling = np.float32(log_uniform(random, 3, 30))
    pictures = ceiling * np.tanh(pictures / ceiling)
    pictures += np.float32(microscope.noise) * random.standard_normal(pictures.shape, np.float32)
    lamp = random.normal(1, 0.03, (len(pictures), 1, 1)).astype(np.float32)
    return np.asarray(((8000 + 1000 * pictures) * lamp).clip(0), np.uint16)
