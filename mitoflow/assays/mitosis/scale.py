"""The diameter of an interphase nucleus, which an arrest must not shrink; and whether it is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis import crops
from mitoflow.assays.mitosis.sightings import central_nucleus
from mitoflow.assays.mitosis.wide_crops import without_background
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.resample import resize
from mitoflow.imaging.scale import richest_window
from mitoflow.nuclei import quality
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.diameter import CONDENSED_SIZE, find_diameter
from mitoflow.nuclei.locations import locate
from mitoflow.nuclei.phenotypes import CONDENSED, OTHER_STAIN, PhenotypeClassifier, most_probable
from mitoflow.nuclei.segmenter import Segmenter

QUANTILE = 0.6  # of the interphase nuclei, whose smallest have only just divided
USUAL_CROP = 2.0  # diameters
STACKS, FRAMES_OF_STACKS = 6, 18


@dataclass(frozen=True)
class Ruler:
    segmenter: Segmenter
    phenotypes: PhenotypeClassifier

    def of_movies(self, frames: Iterator[Array]) -> float | None:
        return find_diameter(frames, CellFinder(self.segmenter, self.phenotypes), QUANTILE)

    def of_stacks(self, stacks: Sequence[Array]) -> float | None:
        """Of the cells in the middle of (T, Y, X) stacks, whose neighbours are cut off."""
        if not stacks:
            return None
        frames = [frame for stack in stacks for frame in stack]
        guess = float(np.median([crops.stack_diameter(stack) for stack in stacks]))
        guess = min(guess, min(frames[0].shape) / crops.SPAN)
        for _ in range(3):
            last, guess = guess, self._in_middles(frames, guess) or guess
            if abs(np.log(guess / last)) < 0.12:
                break
        return round(guess, 1)

    def _in_middles(self, frames: Sequence[Array], guess: float) -> float | None:
        sizes, kinds = [], []
        for frame in frames:
            pixels = without_background(frame)
            if found := central_nucleus(pixels, guess, self.segmenter):
                levelled = pixels * np.float32(found.area / max(found.total, 1e-6))
                kinds += [*most_probable(self.phenotypes.at(levelled, found.centre[None], guess))]
                sizes.append(disc_diameter(np.array(found.area)))
        condensed = np.isin(kinds, CONDENSED)
        if np.sum(~condensed) >= max(1, 0.2 * len(sizes)):
            # A stack of one division is mostly of its small daughter.
            return float(np.quantile(np.array(sizes)[~condensed], 0.75))
        if not sizes:
            return None
        # Condensed chromatin varies much in size, and the crop's own says as much.
        by_chromatin, by_crop = np.median(sizes) / CONDENSED_SIZE, min(frames[0].shape) / USUAL_CROP
        return float(np.sqrt(by_chromatin * by_crop))

    def why_not_dna(self, frame: Array, diameter: float) -> str:
        """Empty if a frame shows fluorescent nuclei, or nothing."""
        window = richest_window(frame, round(10 * diameter))
        found = locate(window, diameter, self.segmenter)
        answers = self.phenotypes.at(found.levelled.pixels, found.centres, diameter)
        nuclei = {"area": found.area, "intensity": found.total / found.area}
        distances = quality.ground_distances(found.mask, diameter)
        imaged = np.ones(distances.shape, bool)
        if (margin := found.levelled.margin) is not None:
            imaged = resize(margin.astype(np.float32), distances.shape) == 0
        return quality.why_not_dna(
            window, nuclei | {OTHER_STAIN: answers[:, -1]}, distances, imaged
        )


def frames_of(movie: Movie, count: int) -> Array:
    """(T, Y, X): up to so many frames, evenly from the first to the last."""
    return np.stack([crops.one_stain(f, movie.label) for f in movie.frames(movie.spread(count))])
