"""A movie as a stream of short windows, each around one frame and its candidates."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER, Frame, levelled
from mitoflow.assays.divisions.registration import Stage, spectrum
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Loader, Movie
from mitoflow.results.workers import in_parallel

BEFORE, AFTER = 3, 5
USUAL_MINUTES = 12.0  # between the frames of a window: a mitosis then fills three or four


@dataclass(frozen=True)
class Seen:
    frame: Frame
    candidates: Array  # (N, 3 or more): x, y at the working scale, and how much each stands out
    offset: Array = field(default_factory=lambda: np.zeros(2))  # how far the stage has moved it
    match: float = np.nan  # its correlation with the frame before


Window = list[Seen | None]  # the frame meant is at `BEFORE`; None is beyond the movie's ends


@dataclass(frozen=True)
class Viewer:
    """How a method finds its candidates, and cuts what it judges them by."""

    candidates: Callable[[Frame], Array]
    patches: Callable[[Window, Array], Array]
    with_colour: bool = False
    sizes: bool = False  # its candidates are rounded cells, and their fourth column is the diameter


@dataclass(frozen=True)
class Surroundings:
    number: int
    frames: dict[int, Seen]

    @property
    def seen(self) -> Seen:
        return self.frames[self.number]

    def window(self, step: int) -> Window:
        return [self.frames.get(self.number + step * n) for n in range(-BEFORE, AFTER + 1)]


def followed(window: Window, places: Array) -> Iterator[tuple[Seen | None, Array]]:
    """Each frame, with where the stage has carried `places` of the frame meant."""
    meant = window[BEFORE]
    for seen in window:
        yield seen, (places[:, :2] + seen.offset - meant.offset) if seen and meant else places


def frame_step(interval: float | None, minutes: float | None = None) -> int:
    """How many frames apart a window's frames are taken."""
    return min(30, max(1, int((minutes or USUAL_MINUTES) / interval + 0.3))) if interval else 1


def to_working(places: Array, diameter: float) -> Array:
    return (places + 0.5) * (WORKING_DIAMETER / diameter) - 0.5


def to_movie(places: Array, diameter: float) -> Array:
    return (places + 0.5) * (diameter / WORKING_DIAMETER) - 0.5


def surroundings(
    movie: Movie, numbers: range, viewer: Viewer, diameter: float, step: int, cores: int
) -> Iterator[Surroundings]:
    """Only the frames of one window are held, however long the movie."""
    frames = in_parallel(partial(_seen, viewer, diameter), movie.loaders(numbers), cores)
    stage = Stage()
    return windowed(
        (Seen(frame, found, *stage.register(waves)) for frame, found, waves in frames),
        numbers,
        step,
    )


def _seen(viewer: Viewer, diameter: float, load: Loader) -> tuple[Frame, Array, Array | None]:
    frame = levelled(load(), diameter, viewer.with_colour)
    return frame, viewer.candidates(frame), spectrum(frame)


def windowed(frames: Iterable[Seen], numbers: range, step: int) -> Iterator[Surroundings]:
    held: dict[int, Seen] = {}
    stream = zip(numbers, frames, strict=True)
    for number in numbers:
        while min(number + AFTER * step, numbers[-1]) not in held:
            held.update([next(stream)])
        held.pop(number - BEFORE * step - 1, None)
        yield Surroundings(number, dict(held))
