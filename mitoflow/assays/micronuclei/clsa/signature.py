"""Colour layer signature analysis of one nucleus (section 2.4 of the paper).

The paper gives no units, and on a chain of pixels its equation 2 can never reach mu = 4. Here each
outline is first made round by its own second moments, then sampled at 100 equal steps, and the
signature is in per cent of the mean radius. So an ellipse of any size or angle is a flat line.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter

SAMPLES = 100
WINDOW = 10
CONSECUTIVE_LAYERS = 3
DIRECTIONS = 72
ANALYSED_DIAMETER = 64  # px; small nuclei are enlarged so that the pixel grid leaves no peaks
LEAST_AREA = 0.4  # of the nucleus; a smaller layer outlines only its texture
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


def read_nucleus(values: Array, nucleus: Array, others: Array, bounds: Array) -> Reading:
    """`values` is a window on the nucleus `own`; `bounds` are the k - 1 rising thresholds.

    A layer is passed over where it runs into `others` or out of the window.
    """
    zoom = ANALYSED_DIAMETER / disc_diameter(nucleus.sum())
    size = round(values.shape[1] * zoom), round(values.shape[0] * zoom)
    enlarged = cv2.resize(
        values, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
    )
    blocked = cv2.resize(others.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    blocked[[0, -1]] = blocked[:, [0, -1]] = 1
    k = len(bounds) + 1
    layers, outlines, radii = [], [], []
    for layer in middle_layers(k):
        inside = (enlarged > bounds[k - 1 - layer]).view(np.uint8)
        chains, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        chain = max(chains, key=len, default=None)
        if chain is None or blocked[chain[:, 0, 1], chain[:, 0, 0]].any():
            continue
        moments = cv2.moments(chain)
        if moments["m00"] >= LEAST_AREA * np.pi * ANALYSED_DIAMETER**2 / 4:
            points, distances = _sampled(chain[:, 0] @ (1, 1j), moments)
            layers.append(layer)
            outlines.append(points)
            radii.append(distances)
    if not layers:
        return Reading(np.empty(0, int), np.empty((0, SAMPLES, 2)), *np.empty((2, 0, SAMPLES)))

    signatures = np.fft.irfft(np.fft.rfft(radii) * BAND, SAMPLES)
    signatures *= 100 / signatures.mean(1, keepdims=True)
    energies = energy(signatures)
    points = np.array(outlines)
    xy = (np.stack([points.real, points.imag], -1) + 0.5) * np.divide(
        values.shape[::-1], size
    ) - 0.5
    curves = np.array(layers), xy, signatures, energies

    strength, rows, samples = _agreement(curves[0], points, energies)
    if not strength:
        return Reading(*curves)
    # The place is where those layers stray farthest from round; a bump wins a near tie.
    stray = signatures[rows, samples] - 100
    best = np.argmax(np.maximum(stray, -0.7 * stray))
    x, y = xy[rows[best], samples[best]]
    return Reading(*curves, strength, (float(x), float(y)), bool(stray[best] > 0))


def _sampled(chain: Array, moments: dict[str, float]) -> tuple[Array, Array]:
    """Points at equal steps along the rounded outline, as x + iy, and their distances."""
    closed = np.append(chain, chain[0])
    offset = closed - complex(moments["m10"], moments["m01"]) / moments["m00"]
    xx, xy, yy = moments["mu20"], moments["mu11"], moments["mu02"]
    root = np.sqrt(xx * yy - xy**2)
    rounded = (  # the inverse square root of the covariance, up to scale
        (yy + root) * offset.real - xy * offset.imag
    ) + 1j * ((xx + root) * offset.imag - xy * offset.real)
    along = np.append(0, np.cumsum(np.abs(np.diff(rounded))))
    steps = np.arange(SAMPLES) * (along[-1] / SAMPLES)
    return np.interp(steps, along, closed), np.interp(steps, along, np.abs(rounded))


def _agreement(layers: Array, points: Array, energies: Array) -> tuple[float, Array, Array]:
    """The highest peak that three consecutive layers share in one direction, and its samples."""
    starts = np.flatnonzero(
        layers[CONSECUTIVE_LAYERS - 1 :] - layers[: 1 - CONSECUTIVE_LAYERS]
        == CONSECUTIVE_LAYERS - 1
    )
    if not starts.size:
        return 0.0, starts, starts
    turn = np.angle(points - points.mean()) / (2 * np.pi)
    directions = np.rint(turn * DIRECTIONS).astype(int) % DIRECTIONS
    heights = np.zeros((len(layers), DIRECTIONS))
    np.maximum.at(heights, (np.arange(len(layers))[:, None], directions), peak_heights(energies))
    heights = np.maximum(heights, np.roll(heights, 1, 1))  # a sample may skip a direction
    shared = np.min([heights[starts + step] for step in range(CONSECUTIVE_LAYERS)], 0)
    start, direction = np.unravel_index(shared.argmax(), shared.shape)
    apart = np.abs((directions - direction + DIRECTIONS // 2) % DIRECTIONS - DIRECTIONS // 2)
    near = apart <= DIRECTIONS // 6
    near[: starts[start]] = near[starts[start] + CONSECUTIVE_LAYERS :] = False
    rows, samples = np.nonzero(near)
    return float(shared.max()), rows, samples
