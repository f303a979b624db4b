"""From a field to crops centred on its nuclei, and from a montage to its tiles."""

from dataclasses import dataclass

import numpy as np

from mitoflow.assays.cell_cycle.settings import Standardising
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.levels import otsu
from mitoflow.imaging.resample import resize, squares
from mitoflow.nuclei import phenotypes
from mitoflow.nuclei.locations import Located

BORDER, CONDENSED = "border", "condensed"


@dataclass(frozen=True)
class Levels:
    """What a field's raw values are less, and then divided by; one for each channel."""

    offset: Array
    scale: Array

    @classmethod
    def of(cls, field: Array, kind: Standardising) -> "Levels":
        pixels = field[:, ::3, ::3].reshape(len(field), -1).astype(np.float32)
        if kind == "none":
            return cls(np.zeros(len(field)), np.ones(len(field)))
        if kind == "field":
            return cls(pixels.mean(1), pixels.std(1).clip(1e-9))
        # Unlike a field's deviation, a stain's own brightness does not follow the number of cells.
        tops = [otsu(plane) for plane in pixels]
        dark = np.array(
            [np.median(plane[plane <= top]) for plane, top in zip(pixels, tops, strict=True)]
        )
        lit = [np.median(plane[plane >= top]) for plane, top in zip(pixels, tops, strict=True)]
        return cls(dark, (lit - dark).clip(1e-9))

    def __call__(self, crops: Array) -> Array:
        offset, scale = (
            values.astype(np.float32)[:, None, None] for values in (self.offset, self.scale)
        )
        return (crops.astype(np.float32, copy=False) - offset) / scale


def crops_at(field: Array, centres: Array, side: int, zoom: float = 1.0) -> Array:
    """float32 (N, C, side, side). `zoom` enlarges a field whose pixels are coarser than wanted."""
    width = round(side / zoom)
    windows = np.stack(
        [squares(plane, centres, width, np.median(plane[::9, ::9])) for plane in field], 1
    )
    if width == side:
        return windows.astype(np.float32)
    flat = [
        resize(plane, (side, side))
        for plane in windows.reshape(-1, width, width).astype(np.float32)
    ]
    return np.array(flat, np.float32).reshape(len(centres), len(field), side, side)


def left_out(
    found: Located, diameter: float, classifier: phenotypes.PhenotypeClassifier
) -> list[str]:
    """For each nucleus why it is not scored, or the empty text."""
    probabilities = classifier.at(found.levelled.pixels, found.centres, diameter)
    condensed = np.isin(phenotypes.most_probable(probabilities), phenotypes.CONDENSED)
    return np.select([found.border, condensed], [BORDER, CONDENSED], "").tolist()


def tiles(montage: Array, side: int, label: str) -> tuple[Array, Array]:
    """(N, C, side, side), column by column and without the blank ones, and their centres."""
    channels, height, width = montage.shape
    if height % side or width % side:
        raise MitoflowError(
            f"{label}: {width} x {height} px is not a whole number of {side} px tiles"
        )
    grid = montage.reshape(channels, height // side, side, width // side, side)
    every = grid.transpose(3, 1, 0, 2, 4).reshape(-1, channels, side, side)
    centres = np.mgrid[0:width:side, 0:height:side].reshape(2, -1).T + (side - 1) / 2
    filled = np.ptp(every, axis=(2, 3)).any(1)
    return every[filled], centres[filled]
