"""The diameter of an interphase nucleus, which an arrest must not shrink."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.assays.mitosis import crops
from mitoflow.assays.mitosis.sightings import central_nucleus
from mitoflow.assays.mitosis.wide_crops import without_background
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.scale import richest_window
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.diameter import CONDENSED_SIZE, find_diameter
from mitoflow.nuclei.locations import locate
from mitoflow.nuclei.phenotypes import CONDENSED, PhenotypeClassifier, most_probable
from mitoflow.nuclei.quality import OTHER_STAIN_LIMIT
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

    def shows_other_stain(self, frame: Array, diameter: float) -> bool:
        """Whether what is bright in a frame is cytoplasm, or the halos of transmitted light."""
        window = richest_window(frame, round(10 * diameter))
        found = locate(window, diameter, self.segmenter)
        if len(found.area) < 3:
            return False
        answers = self.phenotypes.at(found.levelled.pixels, found.centres, diameter)
        return bool(np.average(answers[:, -1], weights=found.area) > OTHER_STAIN_LIMIT)


def frames_of(movie: Movie, count: int) -> Array:
    """(T, Y, X): up to so many frames, evenly from the first to the last."""
    return np.stack([crops.one_stain(f, movie.label) for f in movie.frames(movie.spread(count))])
