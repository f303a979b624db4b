"""One pass over a movie: its divisions, the ground that cells cover, and its wound."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from tempfile import TemporaryFile

import numpy as np

from mitoflow.assays.divisions import wound as wounds
from mitoflow.assays.divisions.contrast import BLOCK, GREY, WORKING_DIAMETER, levelled
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import BLIND_BORDER, Extent, strongest
from mitoflow.assays.divisions.windows import BEFORE, Surroundings, surroundings, to_movie
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.resample import squares
from mitoflow.reports.pictures import jpeg
from mitoflow.results.workers import in_parallel

STRIP_SIDE = 56
BANDS = 8  # of distance from the wound; the last has no end


@dataclass
class Moment:
    """One frame. Areas and lengths are in the movie's pixels."""

    covered: float
    judged_cover: float  # without the blind border
    wound: float = np.nan
    edge: float = np.nan
    cover_by_band: Array = field(default_factory=lambda: np.zeros(BANDS))


@dataclass
class Scan:
    extent: Extent
    events: Array  # (N, 5): frame, x, y, score, distance from the wound
    moments: list[Moment]
    last_frame: Array
    band: float  # px


def scan(
    movie: Movie,
    extent: Extent,
    detector: Detector,
    cores: int,
    band: float | None = None,
    keep: Callable[[bytes], None] | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> Scan:
    """With `band`, in cell diameters, a wound is looked for in the first frame.

    Each event's film strip is handed to `keep`, in order, so that none is held here.
    """
    diameter, block = extent.diameter, BLOCK * extent.scale
    scratch = None
    if band:
        first = next(movie.frames(extent.frames[:1]))
        scratch = wounds.find_scratch(levelled(first, diameter).covered)
    inner = (slice(rim := round(BLIND_BORDER / BLOCK), -rim),) * 2
    band_blocks = (band or 1) * WORKING_DIAMETER / BLOCK

    def work(around: Surroundings) -> tuple[Array, Array, list[bytes], Moment]:
        covered, places = around.seen.frame.covered, around.seen.candidates[:, :2]
        scores = detector.scores(around, places, extent.step)
        places, scores = places[scores >= detector.threshold], scores[scores >= detector.threshold]
        moment = Moment(covered.sum() * block**2, covered[inner].sum() * block**2)
        distances = np.full(len(places), np.nan)
        if scratch is not None:
            wound = wounds.measure_wound(covered, scratch)
            moment.wound, moment.edge = wound.area * block**2, wound.edge * block
            if wound.distances is not None:
                at = np.minimum(places[:, ::-1] // BLOCK, np.array(covered.shape) - 1).astype(int)
                distances = wound.distances[tuple(at.T)] * block
                bands = band_of(wound.distances[inner][covered[inner]], band_blocks)
                moment.cover_by_band = np.bincount(bands, minlength=BANDS) * block**2
        frames = np.full(len(places), around.number)
        rows = np.column_stack([frames, to_movie(places, diameter), scores, distances])
        strips = _strips(around, places, extent.step) if keep else []
        return around.seen.frame.grey, rows, strips, moment

    with TemporaryFile() as pictures:
        found, moments = [], []
        ends = [0]
        stream = surroundings(movie, extent.frames, detector.viewer, diameter, extent.step, cores)
        for grey, rows, strips, moment in in_parallel(work, stream, cores):
            last = grey
            found.append(rows)
            ends += accumulate(map(pictures.write, strips), initial=ends.pop())
            moments.append(moment)
            on_frame()
        every = np.concatenate(found)
        kept = strongest(every, every[:, 3], detector.threshold, extent)
        if keep:
            for index in kept:
                pictures.seek(ends[index])
                keep(pictures.read(ends[index + 1] - ends[index]))
    return Scan(extent, every[kept], moments, last, band_blocks * block)


def band_of(distances: Array, width: float) -> Array:
    return np.minimum(distances // width, BANDS - 1).astype(int)


def _strips(around: Surroundings, places: Array, step: int) -> list[bytes]:
    """For each place its window's frames side by side, with a bar under the frame meant."""
    blank = np.zeros((len(places), STRIP_SIDE, STRIP_SIDE), np.uint8)
    frames = [
        squares(seen.frame.grey, places, STRIP_SIDE, GREY) if seen else blank
        for seen in around.window(step)
    ]
    frames[BEFORE][:, -2:] = 255
    return [jpeg(strip) for strip in np.concatenate(frames, 2)]
