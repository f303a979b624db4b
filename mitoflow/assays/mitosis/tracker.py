"""From a movie, or a stack of one cell, to tracks with a stage in every frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.assays.mitosis.classifier import TOGETHER
from mitoflow.assays.mitosis.decoder import decode
from mitoflow.assays.mitosis.linking import Linker
from mitoflow.assays.mitosis.plausibility import mend, with_halvings
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.sightings import (
    BORDER,
    DNA,
    FRAME,
    Observer,
    Sighting,
    X,
    Y,
    central_nucleus,
)
from mitoflow.assays.mitosis.stages import has_three, without_recovery
from mitoflow.assays.mitosis.tracking import Track, as_tracks, keep_true_divisions, rejoin
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Loader, Movie
from mitoflow.results.workers import in_parallel
from mitoflow.training.scores import softmax

LARGEST_CROP = 512
UNCLEAR, CUT = 0.1, 0.5  # the weight of what a nucleus looks like when blurred, or at the border
SLIVER = 0.3  # diameters from the edge; what is left there of any nucleus looks like a plate
MOTHERS_FRAMES = 20  # that a recurrent network sees before a daughter's
DARK, BLURRED = 0.4, 0.7  # of the nuclei, and of the sharpness, of the frames around
FEW_NUCLEI = 4
AROUND = 10  # frames on either side


class CropFile:
    """Crops in a scratch file, by their row, so that a long movie needs no more memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def add(self, some: Array) -> None:
        self.file.write(some.tobytes())

    def __getitem__(self, rows: Sequence[int] | Array) -> Array:
        found = np.empty((len(rows), crops.SIDE, crops.SIDE), np.uint8)
        for row, crop in zip(rows, found, strict=True):
            self.file.seek(int(row) * crop.size)
            crop[:] = np.frombuffer(self.file.read(crop.size), np.uint8).reshape(crop.shape)
        return found


@dataclass(frozen=True)
class Tracked:
    nuclei: Array
    tracks: list[Track]
    stages: list[Array]  # as decoded; of three classes, with the recovery to interphase
    names: Sequence[str]
    length: int
    diameter: float
    dark: list[int]  # the frames that were passed over

    def reported(self) -> list[Array]:
        if not has_three(self.names):
            return self.stages
        return list(map(without_recovery, self.stages))


@dataclass(frozen=True)
class Tracker:
    observer: Observer
    settings: TrackSettings
    interval: float  # minutes
    cores: int = 1
    on_frame: Callable[[], None] = lambda: None

    def in_movie(self, movie: Movie, kept: CropFile) -> Tracked:
        def look(load: Loader) -> Sighting:
            return self.observer.in_field(crops.one_stain(load(), movie.label))

        tables, judged, sharpness = [], [], []
        for number, seen in enumerate(in_parallel(look, movie.loaders(), self.cores)):
            tables.append(np.column_stack([np.full(len(seen.rows), number), seen.rows]))
            judged.append(seen.probabilities)
            sharpness.append(seen.sharpness)
            kept.add(seen.crops)
            self.on_frame()
        counts = np.array([len(table) for table in tables])
        usual = _around(counts)
        dark = (counts < DARK * usual) & ((counts == 0) | (usual - counts > FEW_NUCLEI))
        blurred = np.array(sharpness) < BLURRED * _around(np.where(dark, 0, sharpness), 0.6)

        classifier = self.observer.classifier
        nuclei, probabilities = np.concatenate(tables), np.concatenate(judged)
        places = nuclei[:, X : Y + 1]
        inside = np.minimum(places, np.array(movie.first.shape[::-1]) - 1 - places).min(1)
        weights = np.where(nuclei[:, BORDER], CUT * (inside > SLIVER * self.observer.diameter), 1)
        weights = weights * np.repeat(np.where(blurred, UNCLEAR, 1), counts)
        lit = np.flatnonzero(np.repeat(~dark, counts))
        linked, evidence = nuclei[lit], None
        if not classifier.memory:
            evidence = _weighted(probabilities, weights)[lit]
        linker = Linker(self.observer.diameter, self.interval, self.settings)
        tracks = as_tracks(len(lit), linker.successors(linked, evidence, classifier.names))
        nuclei[lit] = linked
        for track in tracks:
            track.rows = lit[track.rows]
        if classifier.memory:
            probabilities = self._judged_in_order(tracks, kept, len(nuclei))
        for track in tracks:
            track.probabilities = _weighted(probabilities[track.rows], weights[track.rows])
        for mended in (keep_true_divisions, rejoin):
            tracks = mended(tracks, nuclei, classifier.names, self.observer.diameter, self.interval)
        return self._decoded(nuclei, tracks, dark)

    def in_stack(self, movie: Movie, kept: CropFile) -> Tracked:
        frames, observer = stack_frames(movie), self.observer
        framing, diameter = observer.framing, observer.diameter
        middle, dark = (np.array(frames.shape[:0:-1]) - 1) / 2, np.zeros(len(frames), bool)
        nuclei = np.array([(number, *middle, np.nan, 0) for number in range(len(frames))])
        equalised = self.settings.equalised
        if equalised is None:  # grain alone cannot overrule a model that learnt raw close crops
            equalised = (framing.wide or framing.equalising) and crops.looks_equalised(frames)
        if framing.wide:
            images = list(map(wide_crops.without_background, frames))
            for row, image in zip(nuclei, images, strict=True):
                if found := central_nucleus(image, diameter, observer.segmenter):
                    row[X : DNA + 1] = *found.centre, max(found.total, 1e-6)
            seen = plain = np.concatenate(
                [
                    wide_crops.cut(image, centre, diameter)
                    for image, centre in zip(images, nuclei[:, None, X : Y + 1], strict=True)
                ]
            )
            light = np.mean(images, (1, 2))
            dark = np.isnan(nuclei[:, DNA]) & (light <= DARK * _around(light))
        else:
            plain = crops.from_stack(frames, diameter, equalised, equalising=False)
            seen = plain if equalised else framing.seen(plain)
        kept.add(plain)
        for _ in frames:
            self.on_frame()
        lit = np.flatnonzero(~dark)
        (probabilities,) = observer.classifier.probabilities([seen[lit]])
        tracks = [Track(lit, -1, probabilities)] if len(lit) else []
        return self._decoded(nuclei, tracks, dark, equalised)

    def _judged_in_order(self, tracks: list[Track], kept: CropFile, count: int) -> Array:
        classifier, framing = self.observer.classifier, self.observer.framing
        probabilities = np.zeros((count, len(classifier.names)))
        for first in range(0, len(tracks), TOGETHER):
            some = tracks[first : first + TOGETHER]
            rows = [
                np.append(tracks[track.parent].rows[-MOTHERS_FRAMES:], track.rows)
                if track.parent >= 0
                else track.rows
                for track in some
            ]
            judged = classifier.probabilities([framing.seen(kept[lineage]) for lineage in rows])
            for track, by_frame in zip(some, judged, strict=True):
                probabilities[track.rows] = by_frame[-len(track.rows) :]
        return probabilities

    def _decoded(
        self, nuclei: Array, tracks: list[Track], dark: Array, equalised: bool = False
    ) -> Tracked:
        names, parents = self.observer.classifier.names, [track.parent for track in tracks]
        stages = decode(
            [with_halvings(track, nuclei, names) for track in tracks],
            parents,
            names,
            self.settings.transitions,
            self.interval,
            [nuclei[track.rows, FRAME] for track in tracks],
        )
        if equalised:  # which makes a daughter as bright as her mother, as if she had slipped
            nuclei[:, DNA] = np.nan
        mend(stages, tracks, nuclei, names, self.interval)
        passed_over = np.flatnonzero(dark).tolist()
        return Tracked(
            nuclei, tracks, stages, names, len(dark), self.observer.diameter, passed_over
        )


def stack_frames(movie: Movie) -> Array:
    if max(movie.first.shape) > LARGEST_CROP:
        raise MitoflowError(
            f"{movie.label}: over {LARGEST_CROP} px is too large for a single cell; drop --crops"
        )
    return np.stack([crops.one_stain(frame, movie.label) for frame in movie.frames()])


def _around(values: Array, quantile: float = 0.8) -> Array:
    """For each frame, what is usual near it; where a long stretch has nothing, in the movie."""
    values = np.nan_to_num(values)
    near = sliding_window_view(np.pad(values, AROUND, "reflect"), 2 * AROUND + 1)
    usual = np.quantile(near, quantile, axis=1)
    return np.where(usual > 0, usual, np.quantile(values, quantile))


def _weighted(probabilities: Array, weights: Array) -> Array:
    return softmax(weights[:, None] * np.log(probabilities.clip(1e-3)))
