"""How wide a rounded cell is, from the brightest round things that come and go."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER, halved, luminance
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, scaled_shape

DIAMETERS = WORKING_DIAMETER * 2 ** (np.arange(-4, 10) / 4)
BLOBS_A_FRAME = 3
SIGMA, ACROSS = 1.5, 4.6  # of the filter and of the cell, in a copy shrunk for each diameter
LARGER_WINS = 0.3  # the power of the diameter that keeps a cell's highlights from passing for it
CLEAR = 3.0  # times the frame's usual response
ALIKE = 1.25  # training varies the size about this much, so closer sizes need no resizing


def rounded_diameter(movies: Iterable[Iterable[Array]]) -> float:
    """From a few frames of each movie. The working diameter itself if no cell rounds up."""
    sizes = [
        size
        for frames in movies
        for before, now in pairwise(map(_responses, frames))
        for size in _new_blobs(before, now)
    ]
    found = float(np.median(sizes)) if len(sizes) >= BLOBS_A_FRAME else WORKING_DIAMETER
    return WORKING_DIAMETER if 1 / ALIKE < found / WORKING_DIAMETER < ALIKE else round(found, 1)


def _responses(frame: Array) -> dict[float, Array]:
    """For each diameter, the weaker of the two downward curvatures, which a halo's ridge lacks."""
    octave, responses = halved(luminance(frame)).astype(np.float32), {}
    for diameter in DIAMETERS[min(frame.shape[:2]) / 4 > DIAMETERS]:
        shape = scaled_shape(frame.shape, ACROSS / diameter)
        octave = halved(octave) if len(octave) >= 4 * shape[0] else octave
        smooth = cv2.GaussianBlur(resize(octave, shape), (0, 0), SIGMA)
        xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
        responses[diameter] = np.maximum(-(xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy), 0)
    return responses


def _new_blobs(before: dict[float, Array], now: dict[float, Array]) -> list[float]:
    blobs = []
    for diameter, response in now.items():
        floor = CLEAR * float(np.percentile(response[::3, ::3], 95))
        # Dust and dead cells were there before.
        new = response - cv2.dilate(before[diameter], np.ones((3, 3), np.uint8))
        for _ in range(BLOBS_A_FRAME):
            _, top, _, place = cv2.minMaxLoc(new)
            if top > floor:
                x, y = np.array(place) * diameter / ACROSS
                blobs.append((top * diameter**LARGER_WINS, x, y, diameter))
            cv2.circle(new, place, round(ACROSS), 0, -1)
    kept: list[tuple[float, ...]] = []
    for blob in sorted(blobs, reverse=True):
        if all(np.hypot(blob[1] - x, blob[2] - y) > size for _, x, y, size in kept):
            kept.append(blob)
    return [blob[3] for blob in kept[:BLOBS_A_FRAME]]
