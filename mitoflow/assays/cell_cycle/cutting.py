"""A source's cells as raw crops, with the levels that they start from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mitoflow.assays.cell_cycle.channels import dna_channel, model_channels
from mitoflow.assays.cell_cycle.crops import Levels, crops_at, left_out, tiles
from mitoflow.assays.cell_cycle.gain import spread_out
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source
from mitoflow.nuclei.locations import locate
from mitoflow.nuclei.phenotypes import PhenotypeClassifier
from mitoflow.nuclei.segmenter import Segmenter

SAME_SCALE = 0.03


@dataclass(frozen=True)
class Cut:
    pixels: Array  # (C, Y, X), of the model's channels
    centres: Array
    reasons: list[str]  # why each is not scored, or the empty text
    crops: Callable[[Array], Array]  # from the indices of cells to (N, C, side, side)
    levels: Levels
    side: float  # of a crop, in the source's pixels
    outlines: Runs | None = None

    @property
    def scored(self) -> Array:
        return np.flatnonzero(np.array(self.reasons, str) == "")

    def sample(self) -> Array:
        return self.crops(spread_out(self.scored))


@dataclass(frozen=True)
class Cutter:
    description: Mapping[str, Any]
    options: PredictOptions

    def inputs(self, source: Source) -> list[int]:
        return model_channels(source, self.description, self.options)

    def dna(self, source: Source) -> int:
        return dna_channel(source, self.description, self.options)

    def field(
        self, source: Source, diameter: float, segmenter: Segmenter, phenotypes: PhenotypeClassifier
    ) -> Cut:
        inputs, place, side = self.inputs(source), self.dna(source), self.description["side"]
        pixels = source.read(inputs)
        dna = pixels[inputs.index(place)] if place in inputs else source.read([place])[0]
        found = locate(dna, diameter, segmenter)
        sizes = source.pixel_size, self.description["pixel_size"]
        zoom = sizes[0] / sizes[1] if sizes[0] and sizes[1] else 1.0
        zoom = 1.0 if abs(zoom - 1) < SAME_SCALE else zoom
        return Cut(
            pixels,
            found.centres,
            left_out(found, diameter, phenotypes),
            lambda some: crops_at(pixels, found.centres[some], side, zoom),
            Levels.of(pixels, self.description["standardise"]),
            side / zoom,
            found.mask,
        )

    def tiles(self, source: Source) -> Cut:
        """One crop, or a montage of them."""
        side, pixels = self.description["side"], source.read(self.inputs(source))
        if {self.options.tile or length for length in pixels.shape[1:]} != {side}:
            raise MitoflowError(f"the model takes crops of {side} x {side} px, and no others")
        crops, centres = tiles(pixels, side, source.label)
        if not len(crops):
            raise MitoflowError("the image is blank")
        # A crop has no field to be standardised by, so it starts from the training fields' levels.
        usual = self.description["levels"]
        levels = Levels(*np.array(usual)) if usual else Levels.of(pixels, "none")
        return Cut(pixels, centres, [""] * len(crops), crops.__getitem__, levels, side)
