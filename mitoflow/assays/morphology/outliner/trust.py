"""Whether an image's outlines can be trusted, judged without knowing the true ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.morphology.outliner.model import Outliner, Outlines
from mitoflow.assays.morphology.outliner.scale import DIAMETER
from mitoflow.assays.morphology.outliner.scores import tally
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.levels import MAD_TO_SIGMA, pixel_noise
from mitoflow.imaging.resample import resize_labels

SECOND_ZOOM = 0.8
LEAST_RELIABILITY = 0.4
# Noise hides the same cells from both views, so they must agree the better.
RELIABILITY_IN_NOISE, MOST_MISSED_IN_NOISE = 0.6, 0.5
FAINT = 1.75  # times a pixel's noise: the contrast of cells that it begins to hide
CLEAR_OF_NOISE, FEWEST_SIGNS = 4.2, 0.001  # in deviations; of the image
FAINTEST_DETAIL, HALO = 0.12, 13  # in a levelled image; px
RIM = 14  # px, in which the lighting is not quite removed
BARE, BUSY, MOST_MISSED = 0.005, 0.15, 0.8  # fractions of the image, and of its detail


@dataclass(frozen=True)
class Trust:
    agreement: float  # F1 between two views
    explained: float  # of what may be cell, by the network, the part that was outlined
    detail: float  # the part of the image that is not bare ground
    missed: float  # of that, the part that lies away from any outline
    in_noise: bool  # it shows something, but faintly
    missed_in_noise: float  # of that, the part that lies away from any outline

    @classmethod
    def of(cls, first: Outlines, second: Outlines) -> "Trust":
        """Each ratio starts from one sound cell, so that a sparse field is not judged by chance."""
        same = tally(first.labels, resize_labels(second.labels, first.labels.shape))
        inside, body = first.labels > 0, (1 + np.tanh(first.maps[0] / 2)) / 2
        fine, coarse = (cv2.GaussianBlur(first.image, (0, 0), sigma) for sigma in (1, 3))
        floor = max(FAINTEST_DETAIL, pixel_noise(first.image) / 2)
        detail = cv2.GaussianBlur(np.abs(fine - coarse), (0, 0), 4) > floor
        near = cv2.dilate(inside.view(np.uint8), np.ones((HALO, HALO), np.uint8)) > 0
        signs, contrast = _signs_of_cells(first.image)
        return cls(
            2 * (same.matched + 1) / (same.found + same.true + 2),
            float((body[inside].sum() + DIAMETER**2) / (body.sum() + DIAMETER**2)),
            float(detail.mean()),
            float((detail & ~near).sum() / max(1, detail.sum())),
            bool(signs.mean() > FEWEST_SIGNS and contrast < FAINT * pixel_noise(first.image)),
            float((signs & ~near).sum() / max(1, signs.sum())),
        )

    @property
    def fault(self) -> str:
        """Why the outlines cannot be used, or the empty text."""
        reliability = self.agreement * self.explained
        if self.in_noise and (
            reliability < RELIABILITY_IN_NOISE or self.missed_in_noise > MOST_MISSED_IN_NOISE
        ):
            return "noise hides many of its cells"
        if self.detail > BUSY and self.missed > MOST_MISSED:
            return f"{self.missed:.0%} of its foreground was not segmented"
        if reliability >= LEAST_RELIABILITY:
            return ""
        if self.agreement < self.explained:
            return f"only {self.agreement:.0%} of its cells are segmented consistently in two views"
        return f"only {self.explained:.0%} of its possible cell area could be segmented"


def _signs_of_cells(image: Array) -> tuple[Array, float]:
    """Where a levelled image, smoothed, stands clear of its own noise; and its contrast there."""
    fine, coarse = (
        np.abs(cv2.GaussianBlur(image, (0, 0), sigma) - cv2.GaussianBlur(image, (0, 0), 3 * sigma))
        for sigma in (2, 4)
    )
    signs, inner = np.zeros(image.shape, bool), (slice(RIM, -RIM),) * 2
    for band in (fine, coarse):
        signs[inner] |= band[inner] > CLEAR_OF_NOISE * MAD_TO_SIGMA * np.median(band[::2, ::2])
    return signs, float(np.quantile(fine[signs], 0.93)) if signs.any() else 0.0


def judged(outliner: Outliner, image: Array, zoom: float) -> tuple[Outlines, Trust]:
    first = outliner.outline(image, zoom)
    return first, Trust.of(first, outliner.outline(image, SECOND_ZOOM * zoom, transposed=True))


def trusted_cells(outliner: Outliner, image: Array, zoom: float, smallest: int) -> Array:
    """The label image of a (Y, X) image, or an error that says what to do instead."""
    outlines, trust = judged(outliner, image, zoom)
    if not trust.fault:
        return outlines.enlarged(image.shape, smallest)
    if trust.detail < BARE and not trust.in_noise:
        return np.zeros(image.shape, np.int32)
    raise MitoflowError(
        f"its outlines cannot be trusted: {trust.fault}. Give masks from another segmenter with "
        "--masks (for training, as X_masks.png beside X), or retrain the outliner on a few"
    )
