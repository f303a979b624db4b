"""How far the stage has moved between frames, from the cells themselves."""

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import BLOCK, GREY, Frame, halved
from mitoflow.imaging import Array

MOST_BLOCKS = 256  # a side; so many cells are enough, and more would only take longer
WEAKEST_MATCH = 0.2  # a correlation; unrelated frames reach about half of it
STEADY = 1.5  # px; the cells' own movement passes for a shift this large


def spectrum(frame: Frame) -> Array | None:
    """The Fourier transform of the frame's middle, in blocks, or None if it shows nothing."""
    top, left = np.maximum(np.array(frame.grey.shape) - MOST_BLOCKS * BLOCK, 0) // 2
    middle = frame.grey[top:, left:][: MOST_BLOCKS * BLOCK, : MOST_BLOCKS * BLOCK]
    small = halved(halved(middle)).astype(np.float32) - GREY
    # Clipped, so that one bright cell that moves cannot carry the frame with it.
    detail = np.clip(small - cv2.blur(small, (7, 7)), -12, 12)
    if not (size := float(np.linalg.norm(detail))) or min(detail.shape) < 8:
        return None
    rows, columns = (cv2.getOptimalDFTSize(side) - side for side in detail.shape)
    return cv2.dft(np.pad(detail / size, ((0, rows), (0, columns))))


class Stage:
    """Fed each frame's `spectrum` in order."""

    def __init__(self) -> None:
        self.last: Array | None = None
        self.moved = np.zeros(2)

    def register(self, now: Array | None) -> tuple[Array, float]:
        """How far, (x, y), the cells lie from where they first were; and how well they match."""
        match = np.nan
        if now is not None:
            if self.last is not None:
                shift, match = _shift(self.last, now)
                self.moved = self.moved + shift
            self.last = now
        return self.moved, match


def _shift(before: Array, now: Array) -> tuple[Array, float]:
    product = cv2.mulSpectrums(now, before, 0, conjB=True)
    match = np.fft.fftshift(cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT))
    _, best, _, (x, y) = cv2.minMaxLoc(match[1:-1, 1:-1])
    peak = match[y : y + 3, x : x + 3]
    between = [(a - c) / (2 * (a - 2 * b + c) - 1e-9) for a, b, c in (peak[1], peak[:, 1])]
    shift = BLOCK * (np.array([x, y]) + 1 + between - np.array(match.shape[::-1]) // 2)
    # In a small frame of few cells, chance alone gives a fair match somewhere.
    clear = best > max(WEAKEST_MATCH, 5 * float(match.std()))
    return shift if clear and np.hypot(*shift) > STEADY else np.zeros(2), best
