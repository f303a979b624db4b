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
from mitoflow.assays.divisions.following import Follower, once_each
from mitoflow.assays.divisions.windows import Seen, Surroundings, followed, surroundings, to_movie
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.resample import squares
from mitoflow.reports.pictures import displayed, jpeg
from mitoflow.results.workers import in_parallel

STRIP_SIDE = 64
BANDS = 8  # of distance from the wound; the last has no end
SCORE, DISTANCE, SIZE = 3, 4, 5  # the columns of `Scan.events`, after frame, x and y


@dataclass
class Moment:
    """One frame. Areas and lengths are in the movie's pixels."""

    covered: float
    judged_cover: float  # without the blind border
    contrast: float  # of the cells, in the camera's levels
    match: float  # its correlation with the frame before
    shift_x: float  # of the stage, since the first frame
    shift_y: float
    wound: float = np.nan
    edge: float = np.nan
    cover_by_band: Array = field(default_factory=lambda: np.zeros(BANDS))


@dataclass
class Scan:
    extent: Extent
    events: Array  # (N, 6); the distance is from the wound, and the size is the cell's diameter
    sizes: Array  # the diameter of each rounded cell, when first seen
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
    """With `band`, in cell diameters, a wound is looked for in the first frame that shows cells.

    Each event's film strip is handed to `keep`, in order, so that none is held here.
    """
    scratch, band_blocks = None, (band or 1) * WORKING_DIAMETER / BLOCK
    if band:
        covers = (levelled(frame, extent.diameter).covered for frame in movie.frames(extent.frames))
        first = next((covered for covered in covers if covered.any()), None)
        scratch = None if first is None else wounds.find_scratch(first)

    def work(around: Surroundings) -> tuple[Seen, Array, Array, list[bytes], Moment]:
        cells = around.seen.candidates
        scores = detector.scores(around, cells[:, :2], extent.step)
        called = scores >= detector.threshold
        places = cells[called, :2]
        moment, distances = _measured(around.seen, places, extent, scratch, band_blocks)
        sizes = cells[called, 3] * extent.scale if detector.viewer.sizes else distances * np.nan
        frames, in_movie = np.full(len(places), around.number), to_movie(places, extent.diameter)
        rows = np.column_stack([frames, in_movie, scores[called], distances, sizes])
        strips = _strips(around, places, extent.step) if keep and len(places) else []
        return around.seen, called, rows, strips, moment

    with TemporaryFile() as pictures:
        found, tracks, sizes, moments = [], [], [np.zeros(0)], list[Moment]()
        ends, follower = [0], Follower(extent.step)
        stream = surroundings(
            movie, extent.frames, detector.viewer, extent.diameter, extent.step, cores
        )
        for seen, called, rows, strips, moment in in_parallel(work, stream, cores):
            if detector.viewer.sizes:
                known = follower.tracks
                track = follower.follow(len(moments), seen.candidates[:, :2] - seen.offset)
                tracks.append(track[called])
                sizes.append(seen.candidates[track >= known, 3] * extent.scale)
            found.append(rows)
            ends += accumulate(map(pictures.write, strips), initial=ends.pop())
            moments.append(moment)
            on_frame()
        every = np.concatenate(found)
        kept = _one_a_division(every, tracks, moments, detector.threshold, extent)
        if keep:
            for index in kept:
                pictures.seek(ends[index])
                keep(pictures.read(ends[index + 1] - ends[index]))
    band_pixels = band_blocks * BLOCK * extent.scale
    return Scan(extent, every[kept], np.concatenate(sizes), moments, seen.frame.grey, band_pixels)


def _one_a_division(
    calls: Array, tracks: list[Array], moments: list[Moment], threshold: float, extent: Extent
) -> Array:
    shifts = np.array([(0, moment.shift_x, moment.shift_y) for moment in moments])
    steady = calls[:, :3] - shifts[calls[:, 0].astype(int) - extent.frames.start]
    kept = strongest(steady, calls[:, SCORE], threshold, extent)
    if not tracks:
        return kept
    track = np.concatenate(tracks)[kept]
    return kept[once_each(calls[kept, 0], track, calls[kept, SCORE], extent.step)]


def _measured(
    seen: Seen, places: Array, extent: Extent, scratch: Array | None, band_blocks: float
) -> tuple[Moment, Array]:
    """The frame's figures, and the distance of each of `places` from the wound."""
    covered, block = seen.frame.covered, BLOCK * extent.scale
    inner = (slice(rim := round(BLIND_BORDER / BLOCK), -rim),) * 2
    areas = covered.sum() * block**2, covered[inner].sum() * block**2
    shift_x, shift_y = (seen.offset * extent.scale).round(1).tolist()
    moment = Moment(*areas, seen.frame.contrast, round(seen.match, 3), shift_x, shift_y)
    distances = np.full(len(places), np.nan)
    if scratch is not None and covered.any():
        wound = wounds.measure_wound(covered, scratch)
        moment.wound, moment.edge = wound.area * block**2, wound.edge * block
        if wound.distances is not None:
            at = np.minimum(places[:, ::-1] // BLOCK, np.array(covered.shape) - 1).astype(int)
            distances = wound.distances[tuple(at.T)] * block
            bands = band_of(wound.distances[inner][covered[inner]], band_blocks)
            moment.cover_by_band = np.bincount(bands, minlength=BANDS) * block**2
    return moment, distances


def band_of(distances: Array, width: float) -> Array:
    return np.minimum(distances // width, BANDS - 1).astype(int)


def _strips(around: Surroundings, places: Array, step: int) -> list[bytes]:
    """For each place, those frames of its window that the movie has, side by side."""
    frames = [
        squares(seen.frame.grey, moved, STRIP_SIDE, GREY)
        for seen, moved in followed(around.window(step), places)
        if seen
    ]
    return [jpeg(displayed(strip, GREY / 3, 255)) for strip in np.concatenate(frames, 2)]
