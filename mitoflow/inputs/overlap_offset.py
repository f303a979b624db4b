"""Where one site lies against another, if their edges show the same cells."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.inputs.alignment import band_pass
from mitoflow.inputs.bright_objects import FEWEST, BrightObjects

THUMBNAIL = 160  # px a side, at most
LEAST_SHARED, MOST_SHARED = 0.01, 0.6  # of an image's detail; of its area
NARROWEST = 3  # px of a thumbnail
CANDIDATES, PROMISING = 3, 0.6
LEAST_MATCH, SLACK = 0.8, 0.004  # a few cells match by chance, so N may miss by only SLACK * N²
LEAD = 3  # times: cells in a regular array match elsewhere almost as well


@dataclass(frozen=True)
class Thumbnail:
    step: int  # px of the image
    spectrum: Array
    detail: Array  # at each shift, the part of the image's that an image so shifted covers
    covered: Array  # likewise of its area; 0 where that is only a sliver

    @classmethod
    def of(cls, pixels: Array) -> "Thumbnail":
        step = -(-max(pixels.shape) // THUMBNAIL)
        height, width = (side // step for side in pixels.shape)
        whole = _without_hot_pixels(pixels[: height * step, : width * step])
        small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        small = np.minimum(small, np.quantile(small, 0.998))  # or a bright speck is all its detail
        band = band_pass(np.sqrt(small - small.min()), 0.8, 3)
        band /= np.linalg.norm(band) or 1
        rows, columns = (_windows(side) for side in band.shape)
        spans = [windows.sum(1) * (windows.sum(1) >= NARROWEST) for windows in (rows, columns)]
        spectrum = np.fft.rfft2(band, (2 * height, 2 * width))
        return cls(step, spectrum, rows @ band**2 @ columns.T, np.outer(*spans) / band.size)


def _without_hot_pixels(pixels: Array) -> Array:
    return cv2.medianBlur(pixels.astype(np.float32), 3)


def _windows(side: int) -> Array:
    """(2 * side, side): for each shift from -side, the pixels that a shifted image covers."""
    places = np.arange(side) - np.arange(-side, side)[:, None]
    return ((places >= 0) & (places < side)).astype(np.float32)


def offset(
    first: Thumbnail, second: Thumbnail, read: Callable[[], tuple[Array, Array]]
) -> Array | None:
    """The (x, y) of the second's corner in the first. `read` gives both in full, if needed."""
    candidates = _candidates(first, second)
    if not candidates:
        return None
    images = read()
    fits = [_refined(*images, first.step * corner, first.step) for corner in candidates]
    (match, corner), *rivals = sorted(fits, key=lambda fit: -fit[0])
    if match < LEAST_MATCH or any(1 - other <= LEAD * (1 - match) + 0.01 for other, _ in rivals):
        return None
    shared = _shared(*images, corner)[0]
    if shared.size > MOST_SHARED * images[0].size:
        return None
    cells = len(BrightObjects.of(shared))
    return corner if cells >= FEWEST and 1 - match < SLACK * cells**2 else None


def _candidates(first: Thumbnail, second: Thumbnail) -> list[Array]:
    """The likeliest corners in the thumbnails; none if even the best is unlikely."""
    products = np.fft.fftshift(np.fft.irfft2(first.spectrum * second.spectrum.conj()))
    details = first.detail, np.roll(second.detail[::-1, ::-1], (1, 1), (0, 1))
    least = np.minimum(*details)
    matches = products / np.sqrt(details[0] * details[1] + 1e-12)
    matches *= (least >= LEAST_SHARED) & (first.covered > 0)
    # A small overlap matches well by chance, so it must match the better.
    scores = (np.arctanh(matches.clip(0, 0.97)) * least.clip(0) ** 0.4).astype(np.float32)
    peaks = np.flatnonzero((scores == cv2.dilate(scores, np.ones((5, 5), np.uint8))) & (scores > 0))
    best = peaks[np.argsort(-scores.flat[peaks])[:CANDIDATES]]
    if not np.any(matches.flat[best] > PROMISING):
        return []
    middle = np.array(scores.shape) // 2
    return [(np.unravel_index(peak, scores.shape) - middle)[::-1] for peak in best]


def _refined(first: Array, second: Array, corner: Array, reach: int) -> tuple[float, Array]:
    """The correlation of their fine detail at the best corner near this one, and that corner."""
    a, b = (band_pass(_without_hot_pixels(part), 1.2, 4) for part in _shared(first, second, corner))
    fits = cv2.matchTemplate(a, b[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED)
    _, match, _, place = cv2.minMaxLoc(fits)
    return match, corner + place - reach


def _shared(first: Array, second: Array, corner: Array) -> tuple[Array, Array]:
    def part(image: Array, x: int, y: int) -> Array:
        return image[max(y, 0) : len(image) + min(y, 0), max(x, 0) : image.shape[1] + min(x, 0)]

    return part(first, *corner.tolist()), part(second, *(-corner).tolist())
