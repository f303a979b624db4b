"""How wide a rounded cell is: the size at which cells are seen to round up and then part."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER, Frame, levelled, luminance
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.scans import SIZE, Scan, scan
from mitoflow.assays.divisions.windows import Viewer, frame_step, to_working
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.inputs.source import Source
from mitoflow.results.workers import in_parallel

TRIALS = WORKING_DIAMETER * 2.0 ** np.arange(-1, 4)  # the network bears half an octave either way
USUAL_MICRONS = 12, 45  # across a rounded mammalian cell, with its halo
IMPLAUSIBLE = 0.3  # the weight of a size outside them; a file's pixel size may be wrong
CONFIDENT, CLEARLY_ROUND = 0.8, 0.93  # a division's score, and its cell's
ONE_SIZE = 1.4  # cells within this factor of a size bear it out
ENOUGH, FEWEST = 5, 2  # divisions: to stop looking, and to answer at all
MAJORITY = 0.7
FEWEST_ROUNDED = 8
ALIKE = 1.15  # a size this close to the working one needs no resizing
FIRST_STRETCH, LONGEST_STRETCH, OVERLAP = 6, 32, 3  # frames
MOST_PIXELS, MOST_FRAMES = 1.5e6, 400  # of a frame at the working scale; to look through
MOST_WORK = 150e6  # px of frames to look through


@dataclass
class Survey:
    """Sizes in px of what was seen at any scale, each with its weight."""

    pixel_size: float | None = None
    divisions: list[tuple[float, float]] = field(default_factory=list)
    rounded: list[tuple[float, float]] = field(default_factory=list)
    cells_seen: bool = False

    def weight(self, size: float) -> float:
        low, high = USUAL_MICRONS
        return 1 if not self.pixel_size or low <= size * self.pixel_size <= high else IMPLAUSIBLE

    def add(self, found: Scan) -> None:
        # A stretch's last frames are seen again in the next.
        events = found.events[found.events[:, 0] <= len(found.moments) - OVERLAP]
        self.divisions += [(size, self.weight(size)) for size in events[:, SIZE].tolist()]
        self.rounded += [(size, 1) for size in found.sizes.tolist() if self.weight(size) == 1]
        self.cells_seen |= any(moment.covered for moment in found.moments)

    def of_divisions(self, fewest: float = FEWEST) -> float | None:
        return _agreed(self.divisions, fewest)

    def of_rounded_cells(self) -> float | None:
        """Nucleoli and debris are round too, and only a pixel size tells them from cells."""
        return _agreed(self.rounded, FEWEST_ROUNDED) if self.pixel_size else None


def surveyed(sources: Sequence[Source], detector: Detector, cores: int) -> Survey:
    """Look through movies of one acquisition at every scale, until the divisions agree on one."""
    survey, work, frames = Survey(sources[0].pixel_size), 0, 0
    viewer = replace(detector.viewer, candidates=partial(_clearly_round, detector.viewer))
    detector = replace(detector, viewer=viewer, threshold=CONFIDENT)
    turns = zip_longest(*(_stretches(source, detector, cores) for source in sources))
    for stretch in (stretch for turn in turns for stretch in turn if stretch is not None):
        # A scale at which hardly a cell fits in the frame can show nothing.
        trials = TRIALS[min(stretch.shape[1:]) > 2 * TRIALS].tolist()
        for found in in_parallel(partial(_scanned, stretch, detector), trials, cores):
            survey.add(found)
        work, frames = work + stretch.size, frames + len(stretch)
        if survey.of_divisions(ENOUGH) or work > MOST_WORK or frames > MOST_FRAMES:
            break
    return survey


def _clearly_round(viewer: Viewer, frame: Frame) -> Array:
    cells = viewer.candidates(frame)
    return cells[cells[:, 2] >= CLEARLY_ROUND]


def _stretches(source: Source, detector: Detector, cores: int) -> Iterator[Array]:
    """(T, Y, X), each twice as long as the last, since a large field answers at once."""
    movie, start, length = source.movie, 0, FIRST_STRETCH
    numbers = range(0, len(movie), frame_step(source.interval, detector.minutes))
    longest = int(np.clip(MOST_WORK / 3 / np.prod(movie.first.shape), length, LONGEST_STRETCH))
    with suppress(MitoflowError):  # it is reported when its own turn comes
        while start == 0 or start + OVERLAP < len(numbers):
            loaders = movie.loaders(numbers[start : start + length])
            yield np.stack(list(in_parallel(lambda load: luminance(load()), loaders, cores)))
            start, length = start + length - OVERLAP, min(2 * length, longest)


def _scanned(stretch: Array, detector: Detector, trial: float) -> Scan:
    """Where enlarging makes the frames too large, their middle stands for the whole."""
    shape = np.array(stretch.shape[1:])
    part = min(1, trial / WORKING_DIAMETER * (MOST_PIXELS / shape.prod()) ** 0.5)
    top, left = (shape * (1 - part) / 2).astype(int)
    middle = stretch[:, top : shape[0] - top, left : shape[1] - left]
    return scan(Movie.of(middle), Extent(range(len(middle)), middle.shape[1:], trial), detector, 1)


def _agreed(votes: list[tuple[float, float]], fewest: float) -> float | None:
    """The size that at least `fewest` votes bear out, if they are most of all."""
    if not votes:
        return None
    sizes, weights = np.array(sorted(votes)).T
    # The finer the scale, the more places there are at which something passes for a cell.
    totals = np.append(0, np.cumsum(weights * sizes))
    first, last = (np.searchsorted(sizes, sizes * factor) for factor in (1 / ONE_SIZE, ONE_SIZE))
    best = int((totals[last] - totals[first]).argmax())
    agreeing = slice(first[best], last[best])
    if (
        weights[agreeing].sum() < fewest
        or (weights * sizes)[agreeing].sum() < MAJORITY * totals[-1]
    ):
        return None
    size = float(np.median(sizes[agreeing]))
    return WORKING_DIAMETER if 1 / ALIKE < size / WORKING_DIAMETER < ALIKE else round(size, 1)


def labelled_diameter(movie: Movie, divisions: Array, detector: Detector) -> float | None:
    """From the rounded cells that the finder sees, at any scale, where `divisions` are marked."""
    votes = []
    some = divisions[:: max(1, len(divisions) // 12)]
    for point, frame in zip(some, movie.frames(some[:, 0].astype(int).tolist()), strict=True):
        for trial in TRIALS[min(frame.shape[:2]) > 2 * TRIALS]:
            left, top = np.maximum(point[1:3] - 5 * trial, 0).astype(int)
            around = frame[top:, left:][: round(10 * trial), : round(10 * trial)]
            cells = detector.viewer.candidates(levelled(around, trial))
            apart = np.hypot(*(cells[:, :2] - to_working(point[1:3] - (left, top), trial)).T)
            near = cells[apart < WORKING_DIAMETER / 2]
            votes += [(size * trial / WORKING_DIAMETER, weight**2) for *_, weight, size in near]
    return _agreed(votes, 0.5)
