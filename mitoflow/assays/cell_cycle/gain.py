"""How brightly each stain was imaged, told apart from how many cells are in each phase.

An arrest moves cells from one class to another, and each class has its own size and brightness.
A gain moves every class together and leaves sizes alone. Both are fitted at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.cell_cycle.crops import Levels
from mitoflow.imaging import Array

FEWEST_CELLS, MOST_CELLS = 15, 300
CELLS_A_COMPONENT, MOST_COMPONENTS = 40, 3
LEAST_VARIANCE = 4e-4  # of a log
OUTLIERS = 0.02  # their density: clumps, debris, and neighbours that touch
LOG_GAIN_PRIOR, ITERATIONS = 0.3, 40
# Nats a cell, for each squared log gain, by which a fit must beat one nearer to no gain. Classes
# that differ in brightness alone could otherwise be taken for one another.
RELUCTANCE = 1.5
DARKER_WHEN_TRANSMITTED = 0.25  # of the squared contrast
SURROUNDINGS = 1.4  # radii


def spread_out(cells: Array) -> Array:
    """At most `MOST_CELLS` of them."""
    return cells[:: max(1, -(-len(cells) // MOST_CELLS))]


def background(crops: Array) -> Array:
    """(C,) from (N, C, Y, X): the level along the crops' edges."""
    edges = [crops[:, :, 0], crops[:, :, -1], crops[..., 0], crops[..., -1]]
    values = np.sort(np.concatenate(edges, 2).swapaxes(0, 1).reshape(crops.shape[1], -1))
    # The mean of the middle half, since a median of whole numbers is too coarse for a dim channel.
    return values[:, values.shape[1] // 4 : 1 + 3 * values.shape[1] // 4].mean(1, float)


def size_and_levels(crops: Array, outlined_by: int) -> Array:
    """(N, C, Y, X) over the background to (N, 1 + C): logs of the area and of each stain."""
    side, rows = crops.shape[-1], []
    away = np.hypot(*(np.indices((side, side)) - (side - 1) / 2))
    for crop in crops.astype(np.float32, copy=False):
        smooth = cv2.GaussianBlur(np.abs(crop[outlined_by]), (0, 0), 1.5)
        # Relative to the cell itself, so that no gain can change it.
        lit = smooth > 0.5 * np.percentile(smooth[away <= max(3, side / 10)], 75)
        parts = cv2.connectedComponents(lit.view(np.uint8))[1]
        area = np.sum(parts == parts.ravel()[np.where(lit, away, side).argmin()])
        near = crop[:, away <= max(1, SURROUNDINGS * np.sqrt(area / np.pi))]
        rows.append([area, *np.sqrt(np.mean(near**2, 1))])
    return np.log(np.array(rows).reshape(len(crops), 1 + crops.shape[1]).clip(1e-9))


@dataclass(frozen=True)
class Brightness:
    """The training cells' `size_and_levels`, as a few Gaussians for each class."""

    outlined_by: int
    background: Array  # (C,), of the crops as the network was given them
    # (C,): whether cells are seen by transmitted light. Then the background shows the gain, and
    # their contrast, which follows the focus, does not.
    transmitted: Array
    classes: Array  # (M,), of each Gaussian
    weights: Array  # within its class
    means: Array
    covariances: Array

    @classmethod
    def fitted(cls, crops: Array, labels: Array, ground: Array, outlined_by: int) -> "Brightness":
        from sklearn.mixture import GaussianMixture

        parts = []
        for label in np.unique(labels):
            members = crops[np.flatnonzero(labels == label)[: 10 * MOST_CELLS]]
            measured = size_and_levels(members - ground[:, None, None], outlined_by)
            count = int(np.clip(len(members) // CELLS_A_COMPONENT, 1, MOST_COMPONENTS))
            fit = GaussianMixture(count, reg_covar=LEAST_VARIANCE, random_state=0).fit(measured)
            parts.append((np.full(count, label), fit.weights_, fit.means_, fit.covariances_))
        contrast = spread_out(crops) - ground[:, None, None]
        darker = (contrast.clip(max=0) ** 2).sum((0, 2, 3)) / (contrast**2).sum((0, 2, 3)).clip(
            1e-9
        )
        transmitted = (darker > DARKER_WHEN_TRANSMITTED) & (ground > 3 * contrast.std((0, 2, 3)))
        return cls(outlined_by, ground, transmitted, *map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Brightness":
        arrays = {name: np.array(values) for name, values in stored.items()}
        return cls(int(arrays.pop("outlined_by")), **arrays)

    def stored(self) -> dict[str, Any]:
        return {name: np.asarray(values).tolist() for name, values in vars(self).items()}

    def matched(self, levels: Levels, crops: Array, ground_is_known: bool = False) -> Levels:
        """`levels`, changed so that they bring these raw (N, C, Y, X) to the training cells'."""
        if len(crops) < FEWEST_CELLS:
            return levels
        crops = levels(spread_out(crops))
        ground = self.background if ground_is_known else background(crops)
        gain = self._gain(size_and_levels(crops - ground[:, None, None], self.outlined_by))
        lit = self.transmitted & (ground > 0)
        gain[lit] = ground[lit] / self.background[lit]
        offset = levels.offset + levels.scale * (ground - gain * self.background)
        return Levels(offset, levels.scale * gain)

    def of_field(self, levels: Levels, crops: Array, standardised: str) -> Levels:
        if standardised == "field":  # as published, which no gain can change
            return levels
        return self.matched(levels, crops, ground_is_known=standardised == "foreground")

    def _gain(self, measured: Array) -> Array:
        middles = [
            np.average(self.means, 0, self.weights * (self.classes == label))
            for label in np.unique(self.classes)
        ]
        # As if the cells were all of one class, or of all alike.
        starts = (np.median(measured, 0) - [*middles, np.mean(middles, 0)])[:, 1:]
        fits = [self._climb(measured, start) for start in (0 * starts[0], *starts)]
        return np.exp(max(fits, key=lambda fit: fit[0] - RELUCTANCE * fit[1] @ fit[1])[1])

    def _climb(self, measured: Array, shift: Array) -> tuple[float, Array]:
        """Expectation and maximisation; the mean log likelihood, and the log gains."""
        precisions, frequencies = np.linalg.inv(self.covariances), np.ones(self.classes.max() + 1)
        heights = self.weights / np.sqrt(np.linalg.det(2 * np.pi * self.covariances))
        apart, prior = measured[:, None] - self.means, np.eye(len(shift)) / LOG_GAIN_PRIOR**2
        pulls = np.einsum("mij,nmj->nmi", precisions[:, 1:], apart)
        for _ in range(ITERATIONS):
            left = apart - np.append(0, shift)
            distances = (np.einsum("mij,nmj->nmi", precisions, left) * left).sum(2)
            density = frequencies[self.classes] / frequencies.sum() * heights
            density = density * np.exp(-distances / 2)
            total = density.sum(1, keepdims=True) + OUTLIERS
            members = density / total
            frequencies = np.bincount(self.classes, members.sum(0)) + 0.5
            stiffness = np.tensordot(members.sum(0), precisions[:, 1:, 1:], 1) + prior
            shift = np.linalg.solve(stiffness, np.einsum("nm,nmi->i", members, pulls))
        return float(np.log(total).mean()), shift
