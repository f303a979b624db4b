"""Labelled fields as they are stored for training: levelled, with their label images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mitoflow.imaging import Array

PARTLY_LABELLED_WEIGHT = 0.35  # how often such a patch is drawn, beside a fully labelled one


@dataclass(frozen=True)
class Patch:
    pixels: Array
    nuclei: Array
    micronuclei: Array
    diameter: float
    micronuclei_labelled: bool  # if not, a small object may be one that nobody marked
    abnormal: Array = field(default_factory=lambda: np.empty(0, int))  # ids of nuclei

    @cached_property
    def nucleus_pixels(self) -> Array:
        return np.argwhere(self.nuclei[::4, ::4]) * 4

    @cached_property
    def micronucleus_points(self) -> Array:
        """One (y, x) in each micronucleus, so that small ones are drawn as often as large."""
        _, first = np.unique(self.micronuclei, return_index=True)
        return np.column_stack(np.unravel_index(first[1:], self.micronuclei.shape))

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            pixels=self.pixels.astype(np.float16),
            nuclei=self.nuclei,
            micronuclei=self.micronuclei,
            diameter=self.diameter,
            micronuclei_labelled=self.micronuclei_labelled,
            abnormal=self.abnormal,
        )

    @classmethod
    def load(cls, path: Path) -> "Patch":
        with np.load(path) as stored:
            return cls(
                stored["pixels"].astype(np.float32),
                stored["nuclei"],
                stored["micronuclei"],
                float(stored["diameter"]),
                bool(stored["micronuclei_labelled"]),
                stored["abnormal"],
            )


def load_patches(folder: Path) -> list[Patch]:
    return [Patch.load(path) for path in sorted(folder.glob("*.npz"))]


def chances(patches: Sequence[Patch]) -> Array:
    """How often to draw each. Sparse ones, often from another microscope, are favoured."""
    nuclei = np.array([len(patch.nucleus_pixels) / patch.diameter**2 for patch in patches])
    whole = np.array([patch.micronuclei_labelled for patch in patches])
    weights = (nuclei + 0.1) ** 0.3 * np.where(whole, 1, PARTLY_LABELLED_WEIGHT)
    return weights / weights.sum()
