"""How many pixels across the nuclei of an image are."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.levels import level
from mitoflow.imaging.mapped import every, window_of
from mitoflow.imaging.resample import resize, scaled_shape

FIRST_GUESS = 60.0
MEASURED_AT = 20.0  # px across
WIDTH_TO_DIAMETER = 1.12  # a nucleus is narrower than the disc of equal area
LARGEST_SIDE = 2048
SMALLEST_NUCLEUS = 5.0  # px across; anything less is a speck


def richest_window(image: Array, side: int) -> Array:
    """The part of a large image, `side` square, with the most contrast."""
    if max(image.shape) <= side:
        return image
    tops, lefts = (
        np.linspace(0, max(0, length - side), -(-length // side)).astype(int)
        for length in image.shape
    )
    windows = [np.s_[top : top + side, left : left + side] for top in tops for left in lefts]
    return window_of(image, max(windows, key=lambda part: float(every(image[part], 8).std())))


def nucleus_diameters(image: Array) -> Array:
    """One estimate for each nucleus found; none in an empty field.

    The estimate is the largest disc that fits inside, which neighbours that touch do not change.
    """
    image = richest_window(image, LARGEST_SIDE).astype(np.float32)
    guess, diameters = FIRST_GUESS, np.empty(0)
    for _ in range(4):
        factor = min(2.0, MEASURED_AT / guess)
        diameters = _inscribed(resize(image, scaled_shape(image.shape, factor))) / factor
        diameters = diameters[diameters >= SMALLEST_NUCLEUS]
        if not diameters.size:
            if guess < FIRST_GUESS:
                break
            guess = MEASURED_AT  # small nuclei may have been smoothed away
            continue
        previous, guess = guess, typical_diameter(diameters)
        if abs(np.log(guess / previous)) < 0.2:
            break
    return diameters


def typical_diameter(diameters: Array) -> float:
    """The median, weighted by size so that specks and micronuclei do not pull it down."""
    return float(np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf"))


def _inscribed(image: Array) -> Array:
    smooth = cv2.GaussianBlur(level(image, MEASURED_AT).pixels, (0, 0), 1.0)
    # Half of the brightness nearby is the true edge of a dim nucleus and of a bright one alike.
    nearby = cv2.dilate(smooth, np.ones((7, 7), np.uint8))
    inside = ((smooth > 0.45 * nearby) & (smooth > 0.35)).view(np.uint8)
    chains, _ = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    nucleoli = [chain for chain in chains if 0 < cv2.contourArea(chain, oriented=True) < 40]
    cv2.drawContours(inside, nucleoli, -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5)
    reach = max(3, int(2 * np.quantile(depth[depth > 0], 0.9))) if inside.any() else 3
    peaks = (depth == cv2.dilate(depth, np.ones((2 * reach + 1,) * 2, np.uint8))) & (depth > 1.2)
    peaks &= nearby > 0.6
    _, labels = cv2.connectedComponents(cv2.dilate(peaks.view(np.uint8), np.ones((3, 3), np.uint8)))
    _, first = np.unique(labels[peaks], return_index=True)
    return 2 * WIDTH_TO_DIAMETER * depth[peaks][first]
