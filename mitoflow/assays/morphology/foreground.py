"""Where the cells are in a phase-contrast image, by the paper's two thresholds."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import without_small

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
LARGEST_HOLE = 8  # times the smallest cell


def holes_filled(mask: Array, largest: float) -> Array:
    return ~without_small(~mask, largest, 4)


def gradient_percentile(magnitudes: Array) -> float:
    """The empirical gradient threshold of Chalfoun et al. 2015, as a percentile."""
    shares = np.histogram(magnitudes, 1000)[0] * (100 / magnitudes.size)
    mode = round(float(np.argsort(-shares, kind="stable")[:3].mean()) + 1)
    low = np.flatnonzero(shares[mode:] < 0.05 * shares.max())
    last = max(18 * mode, mode + 1 + low[0] if low.size else len(shares))
    return float(np.clip(95 - 55 / 39 * (shares[3 * mode - 1 : last].sum() - 3), 25, 98))


def by_gradient(image: Array, smallest: int) -> Array:
    pixels = image.astype(np.float32)
    gradient = cv2.magnitude(cv2.Sobel(pixels, -1, 1, 0), cv2.Sobel(pixels, -1, 0, 1))
    if not (moving := gradient[gradient > 0]).size:
        return np.zeros(image.shape, bool)
    mask = holes_filled(
        gradient > np.percentile(moving, gradient_percentile(moving)), LARGEST_HOLE * smallest
    )
    return without_small(cv2.erode(mask.view(np.uint8), CROSS).view(bool), smallest)


def as_published(image: Array, smallest: int) -> Array:
    """The gradient threshold blacks out the ground; minimum cross-entropy outlines the rest."""
    from skimage.filters import threshold_li

    # CellProfiler smooths by this much before it thresholds.
    kept = cv2.GaussianBlur(image.astype(np.float32) * by_gradient(image, smallest), (0, 0), 1)
    if not kept.any():
        return kept > 0
    return without_small(
        holes_filled(kept > threshold_li(kept[::2, ::2]), LARGEST_HOLE * smallest), smallest
    )
