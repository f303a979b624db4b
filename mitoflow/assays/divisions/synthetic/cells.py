"""The lives of simulated cells: they crawl, round up, and then divide, wait, spread again or die.

Lengths are in radii of a typical rounded cell, and times in frames.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

import cv2
import numpy as np

from mitoflow.imaging import Array

ANGLES = np.linspace(-np.pi, np.pi, 256, endpoint=False, dtype=np.float32)
HARMONICS = np.array([wave(n * ANGLES) / n for n in range(2, 8) for wave in (np.cos, np.sin)])
DAUGHTER = 0.79  # the radius of half the volume
INTERIOR_SIDE, INTERIOR_RADIUS = 40, 10  # px of the picture of a cell's contents, and to a radius
Fate = Literal["divides", "spreads", "dies"]
Phase = Literal["spread", "rounding", "round", "anaphase", "daughter", "dead"]


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


@dataclass(frozen=True)
class CellLine:
    """What the cells of one culture share."""

    spread: float  # the radius of a spread cell
    elongation: float
    ruffles: float
    spikes: float
    speed: float
    crowding: float  # the area of the cells over that of their ground
    in_colony: bool
    plumpness: float  # how far a resting cell is towards round
    mitotic_oval: float
    mitotic_ruffles: float
    furrow: float  # how deep the crease between daughters cuts
    pace: float  # 1 for frames about 12 minutes apart; more where they are further
    spreading: float  # frames that a daughter stays round
    parting: float  # how far the daughters part, in their radii
    nucleus: float  # each of these in units of a spread cell's thickness
    nucleoli: float
    granules: float
    chromosomes: float
    deaths: float  # of the cells that round up

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "CellLine":
        epithelial = random.random() < 0.55
        return cls(
            spread=random.uniform(1.05, 2.1),
            elongation=random.uniform(0.05, 0.4) if epithelial else random.uniform(0.2, 0.9),
            ruffles=random.uniform(0.08, 0.25) if epithelial else random.uniform(0.15, 0.45),
            spikes=0 if epithelial else random.uniform(0, 1.2),
            speed=log_uniform(random, 0.05, 0.35 if epithelial else 0.45),
            crowding=random.uniform(1.0, 2.0) if epithelial else random.uniform(0.25, 1.2),
            in_colony=random.random() < (0.5 if epithelial else 0.1),
            plumpness=random.uniform(0, 0.7) * random.random() ** 2,
            mitotic_oval=random.uniform(0.02, 0.18),
            mitotic_ruffles=log_uniform(random, 0.015, 0.14),
            furrow=random.uniform(0, 0.9),
            pace=log_uniform(random, 0.55, 1.6),
            spreading=log_uniform(random, 0.6, 4),
            parting=random.uniform(0.42, 1.15),
            nucleus=random.uniform(-0.4, 0.7),
            nucleoli=random.uniform(0, 1.6),
            granules=log_uniform(random, 0.03, 0.35),
            chromosomes=random.uniform(-0.5, 1.2) * (random.random() < 0.75),
            deaths=random.uniform(0.03, 0.3),
        )


@dataclass
class Cell:
    place: Array  # x, y
    size: float
    angle: float
    stretch: float
    waves: Array  # the weights of `HARMONICS` in its outline
    spikes: Array
    interior: Array
    resting: float  # its roundness between mitoses
    roundness: float = 0.0
    phase: Phase = "spread"
    fate: Fate = "divides"
    wait: float = 0.0  # until its next phase
    oval: float = 0.0  # its stretch while round
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    blebs: Array = field(default_factory=lambda: np.zeros((0, 3)))  # x, y, radius

    @property
    def parts_next(self) -> bool:
        return self.fate == "divides" and self.phase in ("round", "anaphase") and self.wait <= 0

    def outline(self, line: CellLine) -> Array:
        """Its radius at each of `ANGLES`."""
        stretch = self.stretch + self.roundness * (self.oval - self.stretch)
        turned = ANGLES - self.angle
        oval = 1 / np.hypot(np.cos(turned) / np.exp(stretch), np.sin(turned) * np.exp(stretch))
        flatness = 1 - self.roundness
        roughness = line.ruffles * flatness + (
            0.14 if self.phase == "dead" else line.mitotic_ruffles
        )
        ruffled = np.exp(roughness * (self.waves @ HARMONICS)) + flatness * self.spikes
        return np.asarray(self.size * (1 + (line.spread - 1) * flatness) * oval * ruffled)


def new_cell(random: np.random.Generator, line: CellLine, place: Array) -> Cell:
    tips = random.uniform(-np.pi, np.pi, (3, 1))
    resting = min(0.8, line.plumpness * random.uniform(0.3, 1.5) + 0.6 * random.random() ** 10)
    return Cell(
        place=place,
        size=float(np.exp(random.normal(0, 0.08))),
        angle=random.uniform(0, np.pi),
        stretch=line.elongation * random.uniform(0.2, 1.2),
        waves=random.standard_normal(len(HARMONICS)),
        spikes=line.spikes * random.random(3) @ np.exp(40 * (np.cos(ANGLES - tips) - 1)),
        interior=_interior(random, line),
        resting=resting,
        roundness=resting,
        oval=line.mitotic_oval * random.uniform(0, 1.5),
    )


def _interior(random: np.random.Generator, line: CellLine) -> Array:
    """A nucleus with its nucleoli, among granules."""
    y, x = (np.indices((INTERIOR_SIDE,) * 2, np.float32) - INTERIOR_SIDE / 2) / INTERIOR_RADIUS
    width = random.uniform(0.55, 0.9)
    radius = np.hypot(x / 1.15, y * 1.15)
    nucleus = np.clip(8 * (width - radius), 0, 1)
    noise = random.standard_normal(radius.shape, np.float32)
    granules = 3 * cv2.GaussianBlur(noise, (0, 0), 0.8) * np.clip(1.8 - radius, 0, 1)
    picture = line.nucleus * nucleus + line.granules * granules * (1 - 0.7 * nucleus)
    for at_x, at_y in random.uniform(-0.55, 0.55, (random.integers(1, 4), 2)) * width:
        spot = ((x - at_x) ** 2 + (y - at_y) ** 2) / random.uniform(0.1, 0.2) ** 2
        picture += line.nucleoli * np.exp(-np.minimum(spot, 20))
    return np.asarray(picture, np.float32)


def seeded(random: np.random.Generator, line: CellLine, side: float) -> list[Cell]:
    """Cells over a square, or over a colony in it, some of them dead already."""
    step = line.spread * np.sqrt(np.pi / line.crowding)
    grid = np.mgrid[0 : side + step / 2 : step, 0 : side + step / 2 : step].reshape(2, -1).T
    places = grid + random.normal(0, 0.25 * step, grid.shape)
    if line.in_colony:
        apart = np.hypot(*(places - side * random.uniform(0.3, 0.7, 2)).T)
        places = places[apart <= max(side * random.uniform(0.25, 0.55), apart.min())]
    cells = [new_cell(random, line, place) for place in places]
    for cell in cells[:]:
        if random.random() < line.deaths / 5:
            _die(cell, random)
            if random.random() < 0.4:  # two stuck together pass for daughters
                cells.append(replace(cell, place=cell.place + 1.3 * cell.size * _along(cell.angle)))
    return cells


def advanced(
    cells: list[Cell], line: CellLine, chance: float, random: np.random.Generator
) -> list[Cell]:
    """A frame later. A spread cell rounds up with `chance`."""
    _move(cells, line, random)
    return [after for cell in cells for after in _aged(cell, line, chance, random)]


def _move(cells: list[Cell], line: CellLine, random: np.random.Generator) -> None:
    places = np.array([cell.place for cell in cells])
    room = 0.75 * line.spread / max(1, line.crowding) ** 0.5
    reach = np.array([cell.size * (room + cell.roundness * (0.7 - room)) for cell in cells])
    offsets = places[:, None] - places
    apart = np.hypot(offsets[..., 0], offsets[..., 1]) + 1e-6
    pushes = (offsets * (np.maximum(reach[:, None] + reach - apart, 0) / apart)[..., None]).sum(1)
    change = min(0.8, 0.15 + 2 * line.speed * line.pace)
    draws = random.standard_normal((len(cells), 4 + len(HARMONICS)))
    for cell, push, draw in zip(cells, pushes, draws, strict=True):
        flatness = 1.1 - 0.7 * cell.roundness
        cell.velocity = 0.6 * cell.velocity + 0.8 * line.speed * line.pace * flatness * draw[:2]
        cell.place = cell.place + cell.velocity + 0.15 * push
        cell.angle += 0.3 * change * draw[2]
        cell.stretch += change * (0.3 * line.elongation * (0.7 + draw[3]) - 0.3 * cell.stretch)
        cell.waves = (1 - change**2) ** 0.5 * cell.waves + change * draw[4:]


def _aged(cell: Cell, line: CellLine, chance: float, random: np.random.Generator) -> list[Cell]:
    if cell.parts_next:
        return _daughters(cell, line, random)
    cell.wait -= 1
    if cell.phase == "spread":
        if random.random() < 0.12 * line.pace:  # its nucleus rolls, and shows other nucleoli
            cell.interior = cv2.flip(cell.interior, int(random.integers(2)))
        cell.roundness += min(1, 1.1 * line.pace / line.spreading**0.7) * (
            random.uniform(0.4, 1) * (cell.resting - cell.roundness)
        )
        if cell.roundness < cell.resting + 0.1 and random.random() < chance:
            cell.phase, draw = "rounding", random.random()
            cell.fate = "dies" if draw < line.deaths else "spreads" if draw > 0.78 else "divides"
    if cell.phase == "rounding":
        cell.roundness = min(1, cell.roundness + random.uniform(0.3, 1.1) * line.pace)
        if cell.roundness == 1:
            arrested = random.random() < 0.2
            cell.phase = "round"
            cell.wait = int(random.uniform(*((4, 12) if arrested else (0.3, 3.5))) / line.pace)
    elif cell.phase == "round" and cell.fate == "divides":
        if cell.wait <= 0 and random.random() < 0.4 / line.pace:
            cell.phase, cell.oval = "anaphase", random.uniform(0.1, 0.22)
    elif cell.phase == "round" and cell.wait < 0 and cell.fate == "dies":
        _die(cell, random)
    elif cell.phase in ("round", "daughter") and cell.wait < 0:
        cell.phase = "spread"
        if random.random() < 0.4:  # it flattens between two frames
            cell.roundness = cell.resting
    elif cell.phase == "dead":
        _decay(cell, random)
    return [cell]


def _daughters(mother: Cell, line: CellLine, random: np.random.Generator) -> list[Cell]:
    apart = DAUGHTER * mother.size * line.parting * random.uniform(0.65, 1.15)
    wait, daughters = line.spreading * random.uniform(0.3, 1.5) / line.pace, []
    for side in (-1, 1):
        along = side * _along(mother.angle)
        cell = new_cell(random, line, mother.place + apart * along)
        cell.size = DAUGHTER * mother.size * random.uniform(0.93, 1.07)
        cell.angle, cell.oval = mother.angle + random.normal(0, 0.2), random.normal(0, 0.07)
        cell.phase, cell.wait = "daughter", wait * random.uniform(0.7, 1.3) - 1
        cell.roundness = 1 if cell.wait > 0 else random.uniform(0.75, 1)
        cell.velocity = mother.velocity + along * random.uniform(0, 0.35) * line.parting
        daughters.append(cell)
    return daughters


def _die(cell: Cell, random: np.random.Generator) -> None:
    cell.phase, cell.roundness = "dead", 1
    cell.size *= random.uniform(0.65, 1)
    count = random.integers(3, 8) * (random.random() < 0.7)
    rim = _along(random.uniform(0, 2 * np.pi, count)).T * random.uniform(0.6, 1.15, (count, 1))
    cell.blebs = cell.size * np.column_stack([rim, random.uniform(0.15, 0.45, count)])


def _decay(cell: Cell, random: np.random.Generator) -> None:
    cell.blebs = cell.blebs + random.normal(0, 0.12, cell.blebs.shape) * [1, 1, 0]
    if random.random() < 0.04:  # it comes loose
        cell.velocity = random.normal(0, 1.5, 2)


def _along(angle: float | Array) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])
