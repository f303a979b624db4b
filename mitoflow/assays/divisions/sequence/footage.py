"""Levelled frames with their marks: what this method trains and validates on."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER, levelled
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.synthetic.cells import log_uniform
from mitoflow.assays.divisions.synthetic.movies import Mark, simulated_movie
from mitoflow.imaging import Array
from mitoflow.results.workers import usable_cores
from mitoflow.storage import read_json

SIMULATED_FRAMES, SIMULATED_SIDE = 18, 160
TOLERATED = 1.45  # the factor by which the diameter may be wrong, and divisions still be found
WRONG_SCALES = ((0.28, 0.5), (2.0, 5.5))
WRONG_SCALE = 0.2  # of the simulated movies
WORTH_PROCESSES = 100  # movies


@dataclass(frozen=True)
class Footage:
    frames: Array  # uint8 (T, Y, X), at the working scale
    marks: Array  # (N, 5): frame, x, y, `Mark`, diameter
    offsets: Array  # (T, 2): of the stage
    step: int = 1
    minutes: float | None = None  # of a step
    simulated: bool = False  # then every cell is marked in every frame
    lab: bool = False
    scale: tuple[float, ...] = ()  # the movie's own height and width, and its cells' diameter

    @property
    def extent(self) -> Extent:
        return Extent(range(len(self.frames)), self.frames.shape[1:], step=self.step)

    def marked(self, *kinds: Mark) -> Array:
        return self.marks[np.isin(self.marks[:, 3], kinds)]


def read_footage(folder: Path, split: str) -> list[Footage]:
    """The frames stay on disk."""
    return [
        Footage(
            np.load(folder / f"{split}-{number}.npy", mmap_mode="r"),
            np.reshape(clip["marks"], (-1, 5)),
            np.array(clip["offsets"]),
            clip["step"],
            clip["minutes"],
            lab=clip["lab"],
            scale=tuple(clip["scale"]),
        )
        for number, clip in enumerate(read_json(folder / f"{split}.json"))
    ]


def simulated_footage(seed: int, split: str, count: int) -> list[Footage]:
    """The same for a seed, and different for each split."""
    seeds = [[seed, *split.encode(), number] for number in range(count)]
    if count < WORTH_PROCESSES:
        return list(map(_simulated, seeds))
    with ProcessPoolExecutor(usable_cores(), get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        return list(pool.map(_simulated, seeds, chunksize=10))


def wrong_scale(random: np.random.Generator) -> float:
    return log_uniform(random, *WRONG_SCALES[random.random() < 0.7])


def _simulated(seed: list[int]) -> Footage:
    """Some are at a wrong scale. Nothing in them is a division, so that a scale can be searched."""
    random = np.random.default_rng(seed)
    wrong = random.random() < WRONG_SCALE
    scale = TOLERATED ** random.triangular(-1.15, 0, 1.15)
    if wrong:
        scale = wrong_scale(random)
    side = SIMULATED_SIDE if scale > 0.5 else SIMULATED_SIDE // 2 + 16
    movie = simulated_movie(random, SIMULATED_FRAMES, side, scale * WORKING_DIAMETER)
    frames = np.stack([levelled(frame, WORKING_DIAMETER).grey for frame in movie.frames])
    marks = movie.marks
    if wrong:
        marks[marks[:, 3] != Mark.SPREAD, 3] = Mark.WRONG_SCALE
    if wrong and scale > 1:  # nucleoli, blebs and granules are then as large as cells should be
        parts = np.repeat(marks, 10, axis=0)
        parts[:, 1:3] += random.normal(0, 0.3 * scale * WORKING_DIAMETER, (len(parts), 2))
        parts[:, 3] = Mark.WRONG_SCALE
        marks = np.vstack([marks, parts])
    return Footage(frames, marks, np.zeros((len(frames), 2)), simulated=True)
