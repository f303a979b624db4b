"""211 features of a grey patch: 3 of its levels, 144 from Gabor filters, 64 of its gradients."""

from functools import cache

import numpy as np
from scipy import fft

from mitoflow.imaging import Array

ORIENTATIONS, WAVELENGTHS = 6, (3, 5, 8, 13)
CELLS, DIRECTIONS = 4, 4


@cache
def _gabor_bank(side: int) -> Array:
    """In the frequency domain, one octave wide."""
    v, u = np.meshgrid(*[fft.fftfreq(side)] * 2, indexing="ij")
    angles = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
    return np.array(
        [
            np.exp(
                -2
                * (np.pi * 0.56) ** 2
                * ((u * length - np.cos(a)) ** 2 + (v * length - np.sin(a)) ** 2)
            )
            for length in WAVELENGTHS
            for a in angles
        ],
        np.float32,
    )


def _summary(values: Array) -> Array:
    """Mean, median and deviation over the last two axes."""
    flat = values.reshape(len(values), -1, values.shape[-1] ** 2)
    return np.hstack([flat.mean(2), np.median(flat, 2), flat.std(2)])


def _gradient_histograms(patches: Array) -> Array:
    """Gradient magnitude by direction in a grid of cells, all at the patch's one scale."""
    down, across = np.gradient(patches, axis=(1, 2))
    direction = np.rint(np.arctan2(down, across) * DIRECTIONS / (2 * np.pi)) % DIRECTIONS
    votes = np.hypot(down, across)[..., None] * (direction[..., None] == np.arange(DIRECTIONS))
    cell = patches.shape[1] // CELLS
    sums = votes.reshape(-1, CELLS, cell, CELLS, cell, DIRECTIONS).sum((2, 4))
    sums = sums.reshape(len(patches), -1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)


def features(patches: Array) -> Array:
    """float32 (N, side, side) to (N, 211)."""
    spectra = fft.fft2(patches - patches.mean((1, 2), keepdims=True))
    responses = fft.ifft2(spectra[:, None] * _gabor_bank(patches.shape[1]))
    parts = patches, np.abs(responses), np.angle(responses)
    return np.hstack([*map(_summary, parts), _gradient_histograms(patches)])
