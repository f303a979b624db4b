"""Simulated H2B movies, and the sequences cut from them.

Neighbouring stages look alike near their boundary, and a frame is now and then out of focus.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.mitosis.layouts import Labelled, write_sequence
from mitoflow.assays.mitosis.settings import SimulationSettings
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.imaging import Array
from mitoflow.imaging.resample import squares
from mitoflow.imaging.stacks import write_stack
from mitoflow.imaging.warps import Warp
from mitoflow.tables import write_table

BATCH = {"input": "samples.csv", "control": "control"}
DIAMETER, PITCH, CROP, INTERVAL = 32, 84, 72, 5.0
# For each stage, at its start and its end: the half axes along and across the spindle, and grain.
LOOKS = np.array(
    [
        [(14, 18, 0.08), (14, 18, 0.1)],
        [(14, 18, 0.2), (14, 17, 0.45)],
        [(12, 13, 0.6), (8, 13, 0.45)],
        [(5.5, 14, 0.25), (4.5, 14, 0.15)],
        [(3.5, 10, 0.2), (4, 9, 0.15)],
        [(5.5, 9, 0.1), (8.5, 11, 0.08)],
    ]
)
ANAPHASE = SIX.index("anaphase")


@dataclass(frozen=True)
class Cell:
    stages: Array  # (T,)
    places: Array  # (T, 2 daughters, xy); the same until anaphase


@dataclass(frozen=True)
class Culture:
    frames: Array
    masks: Array
    cells: list[Cell]


def culture(
    random: np.random.Generator, length: int = 32, across: int = 3, arrest: int = 1
) -> Culture:
    """`arrest` multiplies the time from prometaphase to anaphase."""
    light = np.zeros((length, across * PITCH, across * PITCH), np.float32)
    cells = [
        _draw_cell(light, (np.array(place) + 0.5) * PITCH, arrest, random)
        for place in np.ndindex(across, across)
    ]
    frames = np.array(
        [cv2.GaussianBlur(frame, (0, 0), 2.0 if random.random() < 0.06 else 0.7) for frame in light]
    )
    frames = 200 + 600 * frames + 35 * random.standard_normal(frames.shape, np.float32)
    return Culture(frames.astype(np.uint16), light > 0, cells)


def _draw_cell(light: Array, home: Array, arrest: int, random: np.random.Generator) -> Cell:
    lengths: Array = random.integers([2, 2, 2, 3, 2, 3], [14, 5, 5, 7, 4, 6])
    lengths[2:ANAPHASE] *= arrest
    lengths[0] += len(light) * (random.random() < 0.15)
    stages = np.append(np.repeat(np.arange(6), lengths), np.zeros(len(light), int))[: len(light)]
    progress = np.concatenate([*(np.linspace(0, 1, n) for n in lengths), np.zeros(len(light))])
    angle = random.uniform(0, np.pi)
    size = random.uniform(0.9, 1.1)
    amount = random.uniform(0.7, 1.3)
    along, places = np.array([np.cos(angle), np.sin(angle)]), []
    for time, stage in enumerate(stages):
        home = home + random.normal(0, 0.7, 2)
        since = time - lengths[:ANAPHASE].sum()
        apart = 0 if since < 0 else min(10 + 4 * since, 19)
        places.append([home - apart * along, home + apart * along])
        start, end = LOOKS[stage]
        *axes, grain = (start + (end - start) * progress[time]) * random.lognormal(
            0, [0.1, 0.04, 0.3]
        )
        axes = size * np.array((11, 14) if since >= 0 and not stage else axes)
        brightness = amount * 14 * 18 / axes.prod() / (2 if apart else 1)
        for centre in places[-1][: 2 if apart else 1]:
            _stamp(light[time], centre, axes, angle, brightness, grain, random)
    return Cell(stages, np.array(places))


def portrait(stage: int, side: int, diameter: float, random: np.random.Generator) -> Array:
    """One cell of such a movie, (side, side), before the camera adds its noise."""
    start, end = LOOKS[stage]
    *axes, grain = (start + (end - start) * random.random()) * random.lognormal(0, [0.1, 0.04, 0.3])
    frame = np.zeros((112, 112), np.float32)
    for away in (0, random.uniform(20, 38)) if stage >= ANAPHASE else (0,):
        _stamp(frame, np.array([56 + away, 56.0]), np.array(axes), 0, 1, grain, random)
    return Warp(zoom=diameter / DIAMETER)(cv2.GaussianBlur(frame, (0, 0), 0.7)[None], side)[0]


def _stamp(
    frame: Array,
    centre: Array,
    axes: Array,
    angle: float,
    brightness: float,
    grain: float,
    random: np.random.Generator,
) -> None:
    left, top = np.clip(centre.astype(int) - 24, 0, len(frame) - 48)
    inside = np.zeros((48, 48), np.uint8)
    cv2.ellipse(inside, (tuple(centre - (left, top)), tuple(2 * axes), np.degrees(angle)), 1, -1)
    texture = cv2.GaussianBlur(random.standard_normal((48, 48), np.float32), (0, 0), 1.2)
    frame[top : top + 48, left : left + 48] += (
        inside * brightness * (1 + 4 * grain * texture).clip(0.1)
    )


def simulate(settings: SimulationSettings, dataset: Path, batch: Path) -> None:
    random = np.random.default_rng(settings.seed)
    for number in range(settings.movies):
        drawn = culture(random, arrest=1 + number % 2)
        split = {0: "test", 1: "validation"}.get(number, "train")
        for index, cell in enumerate(drawn.cells):
            for daughter in range(2 if (cell.stages == ANAPHASE).any() else 1):
                frames, masks = (
                    np.concatenate(
                        [
                            squares(frame, place[None, daughter], CROP, fill)
                            for frame, place in zip(stack, cell.places, strict=True)
                        ]
                    )
                    for stack, fill in ((drawn.frames, 200), (drawn.masks, 0))
                )
                masks &= (
                    np.hypot(*np.ogrid[-CROP // 2 : CROP // 2, -CROP // 2 : CROP // 2])
                    < np.where(cell.stages >= ANAPHASE, 13, 22)[:, None, None]
                )
                labelled = Labelled(frames, [SIX[stage] for stage in cell.stages], masks, DIAMETER)
                write_sequence(
                    dataset / split / f"{number}_{index}_{daughter}", f"{number}_{index}", labelled
                )
    rows = []
    for replicate in "123":
        for condition, arrest in (("control", 1), ("arrest", 3)):
            name = f"simulated_{condition}_{replicate}.tif"
            write_stack(batch / name, culture(random, arrest=arrest).frames, 32, INTERVAL)
            rows.append({"image": name, "condition": condition, "replicate": replicate})
    write_table(batch / "samples.csv", list(rows[0]), rows)
