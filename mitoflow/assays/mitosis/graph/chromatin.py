"""Chromatin drawn for each stage, to fill in what labelled crops lack.

Each figure is float32 (SIDE, SIDE), about 1 bright, with the spindle along x. Lengths are in
diameters of an interphase nucleus.
"""

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.assays.mitosis.crops import SIDE
from mitoflow.assays.mitosis.wide_crops import DIAMETER
from mitoflow.imaging import Array
from mitoflow.nuclei.augment import smooth_noise

_Y, _X = ((np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2) / DIAMETER).astype(np.float32)
_ALONG_ARM = np.linspace(0, 1, 6)[:, None, None]


def _blurred(image: Array, deviation: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), deviation)


def _directions(count: int, random: Generator) -> Array:
    vectors = random.standard_normal((count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _disc(count: int, radius: float, random: Generator) -> Array:
    """Centromeres across the spindle, (N, 3); often more of them near the rim."""
    angle = random.uniform(0, 2 * np.pi, count)
    reach = radius * random.random(count) ** random.uniform(0.25, 0.5)
    return np.column_stack([np.zeros(count), reach * np.cos(angle), reach * np.sin(angle)])


def _imaged(roots: Array, arms: Array, tilt: float, random: Generator) -> Array:
    """Arms from their centromeres, both (N, 3), seen in a wide field or an optical section."""
    bend = 0.025 * random.standard_normal(roots.shape)
    x, y, z = (roots + _ALONG_ARM * arms + _ALONG_ARM**2 * bend).reshape(-1, 3).T
    x, z = x * np.cos(tilt) + z * np.sin(tilt), z * np.cos(tilt) - x * np.sin(tilt)
    column, row = ((axis * DIAMETER + SIDE / 2).astype(int).clip(0, SIDE - 1) for axis in (x, y))
    focus = np.exp(-((z / random.uniform(0.12, 0.6)) ** 2))
    sharp, hazy = (
        np.bincount(row * SIDE + column, weights, SIDE**2).reshape(SIDE, SIDE).astype(np.float32)
        for weights in (focus, 1 - focus)
    )
    image = _blurred(sharp, random.uniform(0.6, 1.2)) + random.random() * _blurred(hazy, 2)
    # Chromosomes cannot overlap, so a heap of them is only so bright.
    return np.tanh(image * np.float32(random.uniform(0.8, 2.2) / image.max()))


def prometaphase(random: Generator) -> Array:
    """A nucleus that has just collapsed, a loose heap, a rosette, or a tight ball."""
    if random.random() < 0.3:
        width = random.uniform(0.55, 0.85)
        outline = nucleus(random, width, width * random.uniform(1, 1.3), ragged=0.22)
        return outline * np.clip(2 * threads(random, 1.5) - 1, 0.25, 1.6)
    count, radius = int(random.integers(60, 170)), random.uniform(0.17, 0.38)
    outward = _directions(count, random)
    if random.random() < 0.3:
        outward[:, 2] *= 0.3
    roots = outward * radius * random.random((count, 1)) ** random.uniform(0.15, 0.45)
    roots *= [random.uniform(0.6, 1), random.uniform(1, 1.25), 1]
    roots += random.uniform(0, 0.07) * np.sin(roots[:, [1, 0, 2]] * 9 + random.uniform(0, 7, 3))
    arms = _directions(count, random) + random.random() * outward
    return _imaged(roots, arms * random.uniform(0.05, 0.15), 0, random)


def metaphase(random: Generator) -> Array:
    count = int(random.integers(90, 190))
    roots = _disc(count, random.uniform(0.27, 0.52), random)
    roots[:, 0] += random.uniform(0.015, 0.07) * random.standard_normal(count)
    roots[:, 0] += random.normal(0, 0.1) * roots[:, 1] ** 2
    arms = _directions(count, random) * random.uniform(0.06, 0.17)
    return _imaged(roots, arms, random.normal(0, 0.25), random)


def anaphase(random: Generator) -> Array:
    """Two sets with trailing arms. The centre is on one, or between them while they are close."""
    count, apart = int(random.integers(70, 130)), 0.3 * 4.3 ** random.random()
    radius = random.uniform(0.23, 0.45) * (1 - 0.22 * apart)
    roots = _disc(2 * count, radius, random)
    side = np.repeat([-1, 1], count)
    cup = random.uniform(0, 0.7) * (roots[:, 1] ** 2 + roots[:, 2] ** 2 - radius**2 / 2)
    roots[:, 0] = side * (apart / 2 + 0.04 - cup) + random.normal(
        0, random.uniform(0.02, 0.05), 2 * count
    )
    roots[:, 1] += side * random.normal(0, 0.05 * apart)
    arms = 0.05 * _directions(2 * count, random)
    arms[:, 0] -= side * random.uniform(0.04, 0.17) * random.uniform(0.4, 1.2, 2 * count)
    if apart > 0.85 or random.random() < 0.65:
        roots -= (roots + arms / 2)[:count].mean(0)
    roots[:, 0] = roots[:, 0].clip(None, 1.25)
    return _imaged(roots, arms, random.normal(0, 0.2), random)


def nucleus(random: Generator, width: float, height: float, ragged: float = 0.06) -> Array:
    """An uneven ellipse, with grain and nucleoli."""
    x = _X + random.normal(0, 0.25) / height * _Y**2
    reach = np.hypot(x * (2 / width), _Y * (2 / height))
    reach = reach + random.uniform(ragged / 3, ragged) * smooth_noise(
        SIDE, 9 if ragged < 0.1 else 15, random
    )
    dome = np.clip(1 - reach**2, 0, 1) ** random.uniform(0.05, 0.5)
    grain = random.uniform(0.01, 0.09) * smooth_noise(SIDE, int(random.integers(12, 34)), random)
    nucleoli = random.uniform(0, 0.5) * np.clip(smooth_noise(SIDE, 16, random) - 1, 0, 1)
    return _blurred((dome * (1 + grain - nucleoli)).astype(np.float32), 0.7)


def threads(random: Generator, coarseness: float = 1) -> Array:
    """What prophase does to an even nucleus: a factor about 1, of bright cords and dark gaps."""
    noise = random.standard_normal((SIDE, SIDE), np.float32)
    scale = coarseness * random.uniform(0.65, 1.3)
    bands = _blurred(noise, scale) - _blurred(noise, 1.8 * scale)
    cords = np.tanh(bands * np.float32(random.uniform(0.7, 1.6) / bands.std()))
    return _blurred(1 + 0.2 * 4 ** random.random() * cords, 0.55)


def dead(random: Generator) -> Array:
    """Smooth, round bodies of unequal size and brightness."""
    count = random.choice([1, 2, 3, 4, 6, 9])
    image, spread = np.zeros((SIDE, SIDE), np.float32), random.uniform(0.12, 0.28)
    for index in range(count):
        x, y = random.normal(0, spread if index else 0.04, 2).tolist()
        radius = random.uniform(0.04, 0.13) if index else random.uniform(0.08, 0.19)
        body = np.sqrt(np.maximum(1 - ((_X - x) ** 2 + (_Y - y) ** 2) / radius**2, 0))
        np.maximum(image, body * (random.uniform(0.3, 1) if index else 1), out=image)
    return _blurred(image, 0.7) + random.uniform(0, 0.6) * _blurred(image, 3)
