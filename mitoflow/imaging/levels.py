"""Fluorescence on a common scale: background 0, a typical nucleus 1.

Percentile scaling would stretch the noise of a nearly empty field into texture. Here the scale
comes from the objects that stand clear of the noise, however few, and never falls below it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.defects import blank_margin, remove_hot_pixels
from mitoflow.imaging.labels import nearest_value
from mitoflow.imaging.resample import resize

COARSE_DIAMETER = 7  # px across a nucleus in the shrunken image that the levels are read from
BACKGROUND_DIAMETERS = 5  # anything wider than this many nuclei is uneven lighting
CLEAR_OF_NOISE = 6.0
LEAST_SIGNAL_TO_NOISE = 4.0
SMALLEST_SHARE = 0.1  # of a squared diameter; with less clear of the noise, a field is empty
ROUNDING = 0.5  # the least noise of whole numbers
MAD_TO_SIGMA = 1.4826
BRIGHTEST_VOTE = 3.0  # times the median nucleus; a brighter one counts as this bright


@dataclass(frozen=True)
class Levelled:
    """`pixels` is float32 (Y, X); `signal` is the raw intensity that became 1.

    In a field where nothing stands clear of the noise, every pixel is 0. So is its `margin`.
    """

    pixels: Array
    signal: float
    noise: float = 0.0  # the deviation of `pixels` in the background
    margin: Array | None = None  # True where nothing was imaged


def level(image: Array, diameter: float) -> Levelled:
    """Remove the background of a (Y, X) image whose nuclei are about `diameter` px across."""
    pixels, margin = image.astype(np.float32), blank_margin(image)
    grain = max(pixel_noise(pixels, margin), ROUNDING * (image.dtype.kind != "f"))
    remove_hot_pixels(pixels, grain)
    step = max(1, min(round(diameter / COARSE_DIAMETER), *image.shape))
    height, width = image.shape[0] // step, image.shape[1] // step
    coarse = resize(pixels[: height * step, : width * step], (height, width))
    imaged = np.ones(coarse.shape, bool)
    if margin is not None:
        imaged = (
            resize(margin[: height * step, : width * step].astype(np.float32), coarse.shape) == 0
        )
        if not imaged.any():
            return Levelled(np.zeros_like(pixels), 1.0, margin=margin)
        coarse = nearest_value(coarse, imaged)

    reach = int(BACKGROUND_DIAMETERS * diameter / step) | 1
    floor = cv2.morphologyEx(
        cv2.blur(coarse, (3, 3)), cv2.MORPH_OPEN, np.ones((reach, reach), np.uint8)
    )
    floor = cv2.blur(floor, (reach, reach))
    offset, coarse_noise = _background((coarse - floor)[imaged][::3])
    above = (coarse - floor - offset) * imaged

    clear = CLEAR_OF_NOISE * coarse_noise
    votes = np.minimum(above[imaged], BRIGHTEST_VOTE * _median_nucleus(above, clear))
    compressed = np.sqrt(np.maximum(votes - clear, 0))
    objects = votes[compressed > otsu(compressed)]
    if objects.size < SMALLEST_SHARE * (diameter / step) ** 2:
        return Levelled(np.zeros_like(pixels), 1.0, margin=margin)
    signal = max(float(np.median(objects)), LEAST_SIGNAL_TO_NOISE * max(grain, coarse_noise))

    pixels -= resize(floor + offset, image.shape)
    pixels *= 1 / signal
    if margin is not None:
        pixels[margin] = 0
    return Levelled(pixels, signal, grain / signal, margin)


def _median_nucleus(above: Array, clear: float) -> float:
    """Its brightness in the coarse image, with one vote for each blob of a nucleus's size."""
    solid = cv2.erode(above, np.ones((3, 3), np.uint8))
    peaks = solid == cv2.dilate(solid, np.ones((COARSE_DIAMETER,) * 2, np.uint8))
    ground = cv2.erode(above, np.ones((2 * COARSE_DIAMETER - 3,) * 2, np.uint8))
    peaks &= (solid > max(2 * clear, solid.max() / 50)) & (ground < 0.3 * solid)
    return float(np.median(above[peaks])) if peaks.sum() >= 3 else np.inf


def _background(values: Array) -> tuple[float, float]:
    """The level and deviation of the dark part. The opening follows the noise's dips, below it."""
    top = otsu(values)
    for _ in range(3):  # with no objects Otsu cuts the noise itself in two, so the cut is raised
        dark = values[values <= top]
        middle = float(np.median(dark))
        deviation = MAD_TO_SIGMA * float(np.median(middle - dark[dark <= middle]))
        if middle + 4 * deviation <= top:
            break
        top = middle + 5 * deviation
    return middle, deviation


def otsu(values: Array) -> float:
    """Otsu's threshold of float values; objects are the values above it."""
    low, high = float(values.min()), float(values.max())
    if high <= low:
        return high
    binned = ((values - low) * (255 / (high - low))).astype(np.uint8).reshape(1, -1)
    last_dark_bin, _ = cv2.threshold(binned, 0, 255, cv2.THRESH_OTSU)
    return low + (last_dark_bin + 1) * (high - low) / 255


def pixel_noise(pixels: Array, margin: Array | None = None) -> float:
    """Deviation of the noise, from differences between nearby pixels, which edges barely move."""
    differences = pixels[::8, 2::4] - pixels[::8, :-2:4]
    if margin is not None:
        differences = differences[~margin[::8, 2::4]]
    if not differences.size:
        return 0.0
    return MAD_TO_SIGMA * float(np.median(np.abs(differences))) / 2**0.5
