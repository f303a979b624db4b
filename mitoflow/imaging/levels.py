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
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Levelled:
    """`pixels` is float32 (Y, X); `signal` is the raw intensity that became 1."""

    pixels: Array
    signal: float
    noise: float  # deviation of one background pixel, on the scale of `pixels`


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

    # The opening follows the dips of the noise, so the true background lies a little above it.
    dark = above[above <= otsu(above)][::3]
    offset = float(np.median(dark))
    coarse_noise = MAD_TO_SIGMA * float(np.median(offset - dark[dark <= offset]))
    above -= offset

    clear = CLEAR_OF_NOISE * coarse_noise
    compressed = np.sqrt(np.maximum(above - clear, 0))
    objects = above[compressed > otsu(compressed)]
    noise = max(pixel_noise(pixels), coarse_noise)
    signal = max(float(np.median(objects)) if objects.size else 0.0, LEAST_SIGNAL_TO_NOISE * noise)
    signal = signal or 1.0

    pixels -= resize(floor + offset, image.shape)
    pixels *= 1 / signal
    return Levelled(pixels, signal, noise / signal)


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
