"""Finding and measuring the objects of one field, at a given size of nuclei."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.layers import stained_region
from mitoflow.imaging.levels import Levelled, level
from mitoflow.imaging.mapped import window_of
from mitoflow.imaging.tiles import Tile
from mitoflow.nuclei import given, quality
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.measure import Objects, measure
from mitoflow.nuclei.scans import over_tiles, tiles_for
from mitoflow.nuclei.traces import traces


@dataclass(frozen=True)
class Found:
    objects: Objects
    diameter: float
    imaged: Array  # on the grid of `quality.ground_distances`; False in and beside a blank margin
    blank_pixels: int

    @property
    def interphase(self) -> float:
        """Its frequency among the whole objects; where the scale is far too large, specks count."""
        nuclei, specks = self.objects.nuclei, self.objects.micronuclei
        whole, alone = ~nuclei["border"], np.sum(specks["nucleus"] == 0)
        return np.sum(nuclei["phenotype"][whole] == "interphase") / max(1, whole.sum() + alone)


@dataclass(frozen=True)
class Search:
    label: str  # for messages
    dna: Array
    ceiling: np.generic  # its brightest value
    cytoskeleton: Array | None
    outlined: Array | None  # nuclei that the user gave
    binary: bool  # whether those may hold several nuclei each
    finder: CellFinder
    settings: CountSettings
    threads: int

    def at(self, diameter: float) -> Found:
        blank = np.zeros(quality.ground_grid(self.dna.shape, diameter), np.uint8)
        blank_pixels = []

        def analyse(tile: Tile) -> Objects:
            dna = window_of(self.dna, tile.window)
            levelled = level(dna, diameter)
            if levelled.margin is not None:
                margin = levelled.margin[tile.core_in_window]
                blank_pixels.append(np.count_nonzero(margin))
                self._mark(blank, tile, margin)
            return self._objects(tile, dna, levelled, diameter)

        objects = over_tiles(tiles_for(self.dna.shape, diameter), analyse, diameter, self.threads)
        imaged = cv2.dilate(blank, np.ones((5, 5), np.uint8)) == 0
        return Found(objects, diameter, imaged, int(sum(blank_pixels)))

    def _objects(self, tile: Tile, dna: Array, levelled: Levelled, diameter: float) -> Objects:
        found = self.finder.detector.detect(levelled, diameter)
        if self.outlined is not None:
            found = self._with_given_nuclei(found, self.outlined, tile)
        found = self.finder.name(found, levelled, diameter, join=self.outlined is None)
        if diameter < self.settings.least_diameter:
            found.micronuclei[:] = 0
        flags = {"saturated": dna == self.ceiling}
        if self.cytoskeleton is not None:
            stain = window_of(self.cytoskeleton, tile.window)
            flags["cytoskeleton"] = stained_region(stain, diameter)
        objects = measure(found, levelled, diameter, flags)
        centres = np.column_stack([objects.nuclei["x"], objects.nuclei["y"]])
        objects.nuclei["blur"] = quality.edge_blur(levelled.pixels, found.nuclei, centres, diameter)
        if (logits := found.micronucleus_logits) is not None:
            objects.nuclei["trace"] = traces(logits, objects.nucleus_mask, diameter)
        return objects

    def _with_given_nuclei(self, found: Detection, outlined: Array, tile: Tile) -> Detection:
        nuclei = outlined[tile.window].copy()
        if not nuclei.any() and not outlined.any() and len(np.unique(found.nuclei)) > 3:
            raise MitoflowError(f"{self.label}: it shows nuclei, but its mask is empty")
        nuclei = given.split_like(nuclei, found.nuclei) if self.binary else nuclei
        micronuclei = given.without_whole_nuclei(found.micronuclei, nuclei)
        return replace(found, nuclei=nuclei, micronuclei=micronuclei)

    def _mark(self, blank: Array, tile: Tile, margin: Array) -> None:
        """Set the points of the coarse grid that the margin of a tile's core reaches."""
        rows, columns = (
            slice(core.start * size // whole, -(-core.stop * size // whole))
            for core, size, whole in zip(tile.core, blank.shape, self.dna.shape, strict=True)
        )
        part = blank[rows, columns]
        shrunk = cv2.resize(
            margin.view(np.uint8) * 255, part.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        part[shrunk > 0] = 1
