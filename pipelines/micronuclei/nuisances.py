"""Faults of imaging, each made by computation on a real field."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.imaging import Array
from mitoflow.imaging.levels import level, otsu
from mitoflow.imaging.resample import resize, scaled_shape

# Of a float32 field, the fault's strength, and a second field of the same culture.
Nuisance = Callable[[Array, float, Array, Generator], Array]
DIAMETER = 28  # px; near enough for every field that the study spoils


def _signal(field: Array) -> float:
    return level(field, DIAMETER).signal


def blur(field: Array, sigma: float, other: Array, random: Generator) -> Array:
    return cv2.GaussianBlur(field, (0, 0), sigma)


def noise(field: Array, signal_to_noise: float, other: Array, random: Generator) -> Array:
    return field + random.normal(0, _signal(field) / signal_to_noise, field.shape)


def specks(field: Array, count: float, other: Array, random: Generator) -> Array:
    """Precipitate, from half to three times as bright as a nucleus."""
    grains = np.zeros_like(field)
    for x, y in random.integers(field.shape[::-1], size=(int(count), 2)).tolist():
        cv2.circle(grains, (x, y), int(random.integers(1, 4)), random.uniform(0.5, 3), cv2.FILLED)
    return field + _signal(field) * cv2.GaussianBlur(grains, (0, 0), 0.8)


def magnification(field: Array, factor: float, other: Array, random: Generator) -> Array:
    return resize(field, scaled_shape(field.shape, factor))


def crowding(field: Array, part: float, other: Array, random: Generator) -> Array:
    """That part of the field's rows gets the cells of the other field too."""
    rows, crowded = round(part * len(field)), field.copy()
    levelled = level(other, DIAMETER)
    crowded[:rows] += resize(levelled.pixels * _signal(field), field.shape)[:rows]
    return crowded


def hot_pixels(field: Array, count: float, other: Array, random: Generator) -> Array:
    spoilt = field.copy()
    places = random.integers(field.size, size=int(count))
    spoilt.flat[places] += _signal(field) * 2 ** random.uniform(0, 4, len(places))
    return spoilt


def black_margin(field: Array, width: float, other: Array, random: Generator) -> Array:
    inner = np.s_[int(width) : -int(width)]
    return np.pad(field[inner, inner], int(width))


def bright_nuclei(field: Array, count: float, other: Array, random: Generator) -> Array:
    """That many become 20 times as bright."""
    levelled = level(field, DIAMETER)
    above = levelled.pixels
    blobs, labels = cv2.connectedComponents((above > otsu(above.clip(0, 1))).view(np.uint8))
    nuclei = np.flatnonzero(np.bincount(labels.ravel(), minlength=blobs) > DIAMETER**2 / 3)[1:]
    chosen = np.isin(labels, random.permutation(nuclei)[: int(count)]).view(np.uint8)
    return field + 19 * levelled.signal * above * cv2.dilate(chosen, np.ones((5, 5)))


# Those that must be corrected for, and those for which a comparison may be withheld instead.
CORRECTED: dict[Nuisance, tuple[float, ...]] = {
    hot_pixels: (23,),
    black_margin: (100,),
    bright_nuclei: (3,),
}
JUDGED: dict[Nuisance, tuple[float, ...]] = {
    blur: (0.7, 1.3, 2),
    noise: (20, 10, 5),
    specks: (3, 10, 30),
    magnification: (1.5, 0.75, 0.5),
    crowding: (0.25, 0.5, 1),
}
