"""A simulated scratch assay in phase contrast.

Besides divisions it holds what resembles them in any one frame: dead cells, cells that round up
and spread again, and pairs of dead cells stuck together.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.divisions.clips import write_labelled
from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.labels import as_points
from mitoflow.assays.divisions.settings import SimulationSettings
from mitoflow.imaging import Array
from mitoflow.imaging.stacks import write_stack
from mitoflow.inputs.discovery import array_source
from mitoflow.inputs.selection import Selection
from mitoflow.tables import write_table

BATCH = {"input": "samples.csv", "control": "control", "wound": True}
INTERVAL, PIXEL_SIZE = 12.0, 1.3
SPACING = 24


@dataclass
class Cell:
    place: Array
    angle: float
    size: float
    script: str = ""  # its coming frames: `o` round, `8` two lobes, `x` division done
    dead: bool = False


@dataclass(frozen=True)
class Culture:
    frames: Array
    points: Array
    half_gap: Array  # of the wound in each frame, px


def culture(
    random: np.random.Generator,
    length: int,
    shape: tuple[int, int] = (384, 512),
    chance: float = 0.006,
    speed: float = 0.3,
) -> Culture:
    """Each cell starts a mitosis with `chance` a frame, and each edge advances `speed` px."""
    height, width = shape
    gaps = np.maximum(0.16 * width - speed * np.arange(length), 0)
    grid = np.mgrid[0 : width - SPACING : SPACING, 0:height:SPACING].reshape(2, -1).T + SPACING / 2
    cells = [_cell(random, place + random.normal(0, 4, 2)) for place in grid]
    for cell in cells:
        cell.dead = random.random() < 0.05
        cell.script = str(random.choice(["o", "8"])) if cell.dead else ""
    light = 1 + 0.1 * np.linspace(-1, 1, width, dtype=np.float32) * random.uniform(-1, 1)
    frames, points = np.empty((length, *shape), np.uint8), []
    for number, gap in enumerate(gaps):
        # The sheet is drawn where the wound has not reached, which moves its edge exactly.
        shown = [cell for cell in cells if abs(cell.place[0] - width / 2) > gap + 12]
        for cell in shown:
            if not cell.script and (draw := random.random() / chance) < 2:
                cell.script = "o" * random.integers(1, 4)
                cell.script += "8" * random.integers(1, 3) + "x" if draw < 1 else ""
            if cell.script.startswith("o8"):
                points.append((number, *np.clip(cell.place, 0, (width - 1, height - 1)), 1))
        frames[number] = _drawn(shown, shape, random, light)
        for cell in cells:
            _advance(cell, random)
    return Culture(frames, as_points(points), gaps)


def _cell(random: np.random.Generator, place: Array) -> Cell:
    return Cell(place, random.uniform(0, 180), random.uniform(0.85, 1.15))


def _advance(cell: Cell, random: np.random.Generator) -> None:
    cell.place = cell.place + random.normal(0, 0.6, 2)
    cell.angle += random.normal(0, 5)
    cell.script = cell.script if cell.dead else cell.script[1:]


def _drawn(
    cells: list[Cell], shape: tuple[int, int], random: np.random.Generator, light: Array
) -> Array:
    flat, rounded = np.zeros((2, *shape), np.uint8)
    for cell in cells:
        state, (x, y) = cell.script[:1], cell.place
        along = np.array([np.cos(np.radians(cell.angle)), np.sin(np.radians(cell.angle))])
        if state == "o":
            cv2.ellipse(rounded, ((x, y), (19 * cell.size,) * 2, 0), 255, -1)
        elif not state:
            cv2.ellipse(flat, ((x, y), (30 * cell.size, 9 * cell.size), cell.angle), 255, -1)
        for side in (-1, 1) if state in ("8", "x") else ():
            centre = cell.place + side * along * (6 if state == "8" else 10)
            lobe = tuple(centre), (13 * cell.size,) * 2, 0
            cv2.ellipse(rounded if state == "8" else flat, lobe, 255, -1)

    def blurred(mask: Array, sigma: float) -> Array:
        return cv2.GaussianBlur(mask.astype(np.float32) / 255, (0, 0), sigma)

    ball = blurred(rounded, 1.2)
    image = 70 + 75 * (1 - ball) * (blurred(flat, 3.5) - 0.9 * blurred(flat, 1))
    image += 170 * ball - 70 * blurred(rounded, 3)
    image = image * light * random.uniform(0.95, 1.05)
    return np.clip(image + 1.2 * random.standard_normal(shape, np.float32), 0, 255)


def simulate(settings: SimulationSettings, dataset: Path, batch: Path) -> None:
    random = np.random.default_rng(settings.seed)
    drawn = culture(random, settings.frames)
    selection = Selection(movies=True, interval=INTERVAL, pixel_size=PIXEL_SIZE)
    movie = array_source(drawn.frames, "scratch", selection)
    write_labelled(dataset / movie.name, movie, drawn.points, WORKING_DIAMETER)
    rows = []
    for replicate in "123":
        for condition, chance, speed in (("control", 0.012, 1.2), ("inhibitor", 0.004, 0.6)):
            name = f"simulated_{condition}_{replicate}.tif"
            frames = culture(random, 24, (288, 512), chance, speed).frames
            write_stack(batch / name, frames, len(frames), INTERVAL, PIXEL_SIZE)
            rows.append({"image": name, "condition": condition, "replicate": replicate})
    write_table(batch / "samples.csv", list(rows[0]), rows)
