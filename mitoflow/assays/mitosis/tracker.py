"""From a movie, or a stack of one cell, to tracks with a stage in every frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from mitoflow.assays.mitosis import crops
from mitoflow.assays.mitosis.classifier import TOGETHER, Classifier
from mitoflow.assays.mitosis.decoder import decode
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.stages import THREE, without_recovery
from mitoflow.assays.mitosis.tracking import BORDER, Track, keep_true_divisions, link
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Loader, Movie
from mitoflow.nuclei.locations import locate
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.results.workers import in_parallel
from mitoflow.training.scores import softmax

LARGEST_CROP = 512
AT_THE_BORDER = 0.1  # the weight of what a cut nucleus looks like
MOTHERS_FRAMES = 20  # that a recurrent network sees before a daughter's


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

    def reported(self) -> list[Array]:
        if len(self.names) != len(THREE):
            return self.stages
        return list(map(without_recovery, self.stages))


@dataclass(frozen=True)
class Tracker:
    classifier: Classifier
    equalising: bool
    settings: TrackSettings
    cores: int = 1
    on_frame: Callable[[], None] = lambda: None

    def in_movie(
        self, movie: Movie, diameter: float, segmenter: Segmenter, kept: CropFile
    ) -> Tracked:
        def look(load: Loader) -> tuple[Array, Array, Array]:
            found = locate(crops.one_stain(load(), movie.label), diameter, segmenter)
            plain = crops.as_bytes(crops.cut(found.levelled.pixels, found.centres, diameter))
            rows = np.column_stack([found.centres, found.total, found.border])
            probabilities = self.classifier.of_frames(
                self._seen(plain)[: 0 if self.classifier.memory else None]
            )
            return rows, plain, probabilities

        tables, judged = [], []
        for number, (rows, plain, probabilities) in enumerate(
            in_parallel(look, movie.loaders(), self.cores)
        ):
            tables.append(np.column_stack([np.full(len(rows), number), rows]))
            judged.append(probabilities)
            kept.add(plain)
            self.on_frame()
        nuclei, every = np.concatenate(tables), np.concatenate(judged)
        tracks = link(nuclei, diameter, self.settings)
        if self.classifier.memory:
            self._judge_in_order(tracks, kept)
        for track in tracks:
            probabilities = (
                every[track.rows] if track.probabilities is None else track.probabilities
            )
            weight = np.where(nuclei[track.rows, BORDER], AT_THE_BORDER, 1)[:, None]
            track.probabilities = softmax(weight * np.log(probabilities.clip(1e-3)))
        tracks = keep_true_divisions(tracks, nuclei, self.classifier.names)
        return self._decoded(nuclei, tracks, len(movie), diameter)

    def in_stack(self, movie: Movie, diameter: float | None, kept: CropFile) -> Tracked:
        height, width = movie.first.shape
        if max(height, width) > LARGEST_CROP:
            raise MitoflowError(
                f"{movie.label}: over {LARGEST_CROP} px is no single cell; drop --crops"
            )
        frames = np.stack([crops.one_stain(frame, movie.label) for frame in movie.frames()])
        equalised, diameter = self.settings.equalised, diameter or crops.stack_diameter(frames)
        # Grain alone cannot overrule a model that was trained on raw crops.
        equalised = (
            self.equalising and crops.looks_equalised(frames) if equalised is None else equalised
        )
        plain = crops.from_stack(frames, diameter, equalised, equalising=False)
        kept.add(plain)
        (probabilities,) = self.classifier.probabilities(
            [plain if equalised else self._seen(plain)]
        )
        nuclei = np.array(
            [(n, (width - 1) / 2, (height - 1) / 2, np.nan, 0) for n in range(len(frames))]
        )
        for _ in frames:
            self.on_frame()
        return self._decoded(
            nuclei, [Track(np.arange(len(frames)), -1, probabilities)], len(frames), diameter
        )

    def _seen(self, plain: Array) -> Array:
        return crops.equalise(plain) if self.equalising else plain

    def _judge_in_order(self, tracks: list[Track], kept: CropFile) -> None:
        for first in range(0, len(tracks), TOGETHER):
            some = tracks[first : first + TOGETHER]
            rows = [
                np.append(tracks[track.parent].rows[-MOTHERS_FRAMES:], track.rows)
                if track.parent >= 0
                else track.rows
                for track in some
            ]
            judged = self.classifier.probabilities([self._seen(kept[lineage]) for lineage in rows])
            for track, probabilities in zip(some, judged, strict=True):
                track.probabilities = probabilities[-len(track.rows) :]

    def _decoded(self, nuclei: Array, tracks: list[Track], length: int, diameter: float) -> Tracked:
        names, parents = self.classifier.names, [track.parent for track in tracks]
        stages = decode(
            [np.asarray(track.probabilities) for track in tracks],
            parents,
            names,
            self.settings.transitions,
        )
        return Tracked(nuclei, tracks, stages, names, length, diameter)
