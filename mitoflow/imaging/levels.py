"""Fluorescence on a common scale: background 0, a typical nucleus 1.

Percentile scaling would stretch the noise of a nearly empty field into texture. Here the scale
comes from the objects that stand clear of the noise, however few, and never falls below it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize

COARSE_DIAMETER = 7  # px across a nucleus in the shrunken image that the levels are read from
BACKGROUND_DIAMETERS = 5  # anything wider than this many nuclei is uneven lighting
CLEAR_OF_NOISE = 6.0
LEAST_SIGNAL_TO_NOISE = 4.0
SMALLEST_SHARE = 0.1  # of a squared diameter; with less clear of the noise, a field is empty
ROUNDING = 0.5  # the least noise of whole numbers
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Levelled:
    """`pixels` is float32 (Y, X); `signal` is the raw intensity that became 1.

    In a field where nothing stands clear of the noise, every pixel is 0.
    """

    pixels: Array
    signal: float


def level(image: Array, diameter: float) -> Levelled:
    """Remove the background of a (Y, X) image whose nuclei are about `diameter` px across."""
    pixels = image.astype(np.float32)
    step = max(1, min(round(diameter / COARSE_DIAMETER), *image.shape))
    height, width = image.shape[0] // step, image.shape[1] // step
    coarse = resize(pixels[: height * step, : width * step], (height, width))

    reach = int(BACKGROUND_DIAMETERS * diameter / step) | 1
    floor = cv2.morphologyEx(
        cv2.blur(coarse, (3, 3)), cv2.MORPH_OPEN, np.ones((reach, reach), np.uint8)
    )
    floor = cv2.blur(floor, (reach, reach))
    above = (coarse - floor).ravel()

    offset, coarse_noise = _background(above[::3])
    above -= offset

    compressed = np.sqrt(np.maximum(above - CLEAR_OF_NOISE * coarse_noise, 0))
    objects = above[compressed > otsu(compressed)]
    if objects.size < SMALLEST_SHARE * (diameter / step) ** 2:
        return Levelled(np.zeros_like(pixels), 1.0)
    noise = max(pixel_noise(pixels), coarse_noise, ROUNDING * (image.dtype.kind != "f"))
    signal = max(float(np.median(objects)), LEAST_SIGNAL_TO_NOISE * noise)

    pixels -= resize(floor + offset, image.shape)
    pixels *= 1 / signal
    return Levelled(pixels, signal)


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


def pixel_noise(pixels: Array) -> float:
    """Deviation of the noise, from differences between nearby pixels, which edges barely move."""
    differences = pixels[::8, 2::4] - pixels[::8, :-2:4]
    if not differences.size:
        return 0.0
    return MAD_TO_SIGMA * float(np.median(np.abs(differences))) / 2**0.5
