"""Labelled fields as they are stored for training: levelled, with their label images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.imaging import Array


@dataclass(frozen=True)
class Patch:
    pixels: Array
    nuclei: Array
    micronuclei: Array
    diameter: float
    micronuclei_labelled: bool  # if not, a small object may be one that nobody marked
    abnormal: Array = field(default_factory=lambda: np.empty(0, int))  # ids of nuclei
    nuclei_labelled: bool = True  # if not, it is a crop around one nucleus
    known: Array | None = None  # where the labels hold, if a person judged only part of it
    dataset: str = ""
    lab: bool = False  # whether that dataset is the lab's own

    @cached_property
    def nucleus_pixels(self) -> Array:
        inside = self.nuclei if self.nuclei_labelled else self.pixels > 0.5
        return self.known_among(np.argwhere(inside[::4, ::4]) * 4)

    @cached_property
    def micronucleus_points(self) -> Array:
        """One (y, x) in each micronucleus, so that small ones are drawn as often as large."""
        _, first = np.unique(self.micronuclei, return_index=True)
        points = np.column_stack(np.unravel_index(first[1:], self.micronuclei.shape))
        return self.known_among(points)

    def known_among(self, points: Array) -> Array:
        return points if self.known is None else points[self.known[tuple(points.T)]]

    def save(self, path: Path) -> None:
        optional: dict[str, Any] = {} if self.known is None else {"known": self.known}
        np.savez_compressed(
            path,
            pixels=self.pixels.astype(np.float16),
            nuclei=self.nuclei,
            micronuclei=self.micronuclei,
            diameter=self.diameter,
            micronuclei_labelled=self.micronuclei_labelled,
            abnormal=self.abnormal,
            nuclei_labelled=self.nuclei_labelled,
            dataset=self.dataset,
            lab=self.lab,
            **optional,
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
                bool(stored.get("nuclei_labelled", True)),
                stored.get("known"),
                str(stored.get("dataset", "")),
                bool(stored.get("lab", False)),
            )


def load_patches(folder: Path) -> list[Patch]:
    return [Patch.load(path) for path in sorted(folder.glob("*.npz"))]


def draw_probabilities(patches: Sequence[Patch], nuclei_only: float, crops: float) -> Array:
    """How often to draw each. Sparse ones, often from another microscope, are favoured.

    `nuclei_only` weighs a field without labels of micronuclei, and `crops` a crop without labels
    of nuclei, against a field that has both.
    """
    nuclei = np.array([len(patch.nucleus_pixels) / patch.diameter**2 for patch in patches])
    kinds = [
        (1 if patch.micronuclei_labelled else nuclei_only) if patch.nuclei_labelled else crops
        for patch in patches
    ]
    weights = (nuclei + 0.1) ** 0.3 * kinds
    return weights / weights.sum()
