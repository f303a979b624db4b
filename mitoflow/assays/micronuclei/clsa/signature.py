"""Colour layer signature analysis of nuclei (section 2.4 of the paper).

The paper gives no units, and on a chain of pixels its equation 2 can never reach mu = 4. Here each
outline is first made round by its own second moments, then sampled at 100 equal steps, and the
signature is in per cent of the mean radius. So an ellipse of any size or angle is a flat line.
"""

from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from mitoflow.assays.micronuclei.clsa.contours import SAMPLES, Contours, trace
from mitoflow.imaging import Array

WINDOW = 10
CONSECUTIVE_LAYERS = 3
DIRECTIONS = 72
HARMONICS = np.arange(SAMPLES // 2 + 1)
# Keeps the mean and what is as narrow as a micronucleus. Waves up to the third are the shape of a
# healthy nucleus, such as a kidney's, and the finest are the pixel grid.
BAND = np.exp(-0.5 * (2 * np.pi * 1.3 * HARMONICS / SAMPLES) ** 2) * (
    (HARMONICS == 0) | (HARMONICS > 3)
)


@dataclass(frozen=True)
class Reading:
    """The curves of the layers that could be read, each (layers, SAMPLES)."""

    layers: Array  # numbered from the brightest, 1, to the background, k
    outlines: Array  # with a last axis of (x, y)
    signatures: Array
    energies: Array
    strength: float = 0.0  # the largest mu at which the three-layer rule still fires
    place: tuple[float, float] | None = None  # (x, y), on the outline
    outward: bool = False  # a bump, not a notch


def middle_layers(k: int) -> range:
    """All but the brightest and the darkest fifth: 4 to 12 for k = 15."""
    return range(k // 5 + 1, k - k // 5 + 1)


def energy(signatures: Array) -> Array:
    """Equation 2: the sum over a short window of the differences of the Haar detail."""
    detail = (signatures - np.roll(signatures, 1, -1)) / np.sqrt(2)
    # The sum telescopes. It is centred, so that a peak lies where its cause does.
    return np.roll(detail, -WINDOW // 2, -1) - np.roll(detail, WINDOW // 2, -1)


def peak_heights(energies: Array) -> Array:
    """Equations 3 and 4: over each stretch above half the mean, its greatest height; else 0."""
    size = np.abs(energies)
    above = size > size.mean(-1, keepdims=True) / 2
    stretches = np.cumsum(above & ~np.roll(above, 1, -1), -1)
    wrapped = np.where(stretches == 0, stretches[:, -1:], stretches)  # the outline is closed
    keys = wrapped + SAMPLES * np.arange(len(size))[:, None]
    heights = np.zeros(size.size)
    np.maximum.at(heights, keys[above], size[above])
    return heights[keys] * above


def read_nuclei(
    values: Array, labels: Array, ids: Array, windows: Array, diameters: Array, bounds: Array
) -> list[Reading]:
    """`bounds` are the k - 1 rising thresholds; the rest is as `contours.trace` takes it."""
    k = len(bounds) + 1
    layers = np.array(middle_layers(k))
    contours = trace(values, labels, ids, windows, diameters, bounds[k - 1 - layers])
    signatures = np.fft.irfft(np.fft.rfft(contours.radii) * BAND, SAMPLES)
    signatures *= 100 / signatures.mean(1, keepdims=True)
    energies = energy(signatures)
    strengths, near = _agreement(contours, energies, len(ids), len(layers))
    # The place is where those layers stray farthest from round; a bump wins a near tie.
    stray = signatures - 100
    prominence = np.where(near, np.maximum(stray, -0.7 * stray), -np.inf)
    xy = np.stack([contours.points.real, contours.points.imag], -1)

    readings = []
    limits = pairwise(np.searchsorted(contours.nuclei, np.arange(len(ids) + 1)).tolist())
    for rows, strength in zip(starmap(slice, limits), strengths.tolist(), strict=True):
        curves = layers[contours.levels[rows]], xy[rows], signatures[rows], energies[rows]
        if strength:
            best = divmod(int(prominence[rows].argmax()), SAMPLES)
            x, y = xy[rows][best].tolist()
            readings.append(Reading(*curves, strength, (x, y), bool(stray[rows][best] > 0)))
        else:
            readings.append(Reading(*curves))
    return readings


def _agreement(contours: Contours, energies: Array, count: int, levels: int) -> tuple[Array, Array]:
    """For each nucleus, the highest peak that three consecutive layers share in one direction.

    Also which samples, (N, SAMPLES), lie in those layers and about that direction.
    """
    nuclei, points = contours.nuclei, contours.points
    centres = np.zeros(count, complex)
    np.add.at(centres, nuclei, points.mean(1) / np.bincount(nuclei)[nuclei])
    turn = np.angle((points - centres[nuclei, None]).astype(np.complex64)) / (2 * np.pi)
    directions = np.rint(turn * DIRECTIONS).astype(int) % DIRECTIONS
    # A layer that was not read has no peak, so none is shared across it.
    heights = np.zeros((count, max(levels, CONSECUTIVE_LAYERS), DIRECTIONS))
    places = (nuclei * heights.shape[1] + contours.levels)[:, None] * DIRECTIONS + directions
    np.maximum.at(heights.ravel(), places.ravel(), peak_heights(energies).ravel())
    heights = np.maximum(heights, np.roll(heights, 1, 2))  # a sample may skip a direction
    last = heights.shape[1] - CONSECUTIVE_LAYERS + 1
    shared = np.min([heights[:, step : last + step] for step in range(CONSECUTIVE_LAYERS)], 0)
    start, direction = np.divmod(shared.reshape(count, -1).argmax(1)[nuclei], DIRECTIONS)
    apart = np.abs(directions - direction[:, None])
    near = np.minimum(apart, DIRECTIONS - apart) <= DIRECTIONS // 6
    agreeing = (start <= contours.levels) & (contours.levels < start + CONSECUTIVE_LAYERS)
    return shared.max((1, 2)), near & agreeing[:, None]
