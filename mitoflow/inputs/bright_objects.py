"""What the bright objects of two images say of whether both show one field."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.imaging.levels import MAD_TO_SIGMA, otsu

CLEAR_OF_NOISE, SMALLEST = 6, 12  # deviations; px
FEWEST = 3
FILTER_SHIFT, FAR = 6, 30  # px by which a filter cube may move an image; and beyond any such shift
MOSTLY, BY_CHANCE = 0.65, 0.002
SAME_OUTLINE, SAME_PLACE = 0.93, 0.55  # of the smaller of two objects, inside the other
SAME_SIZE, ROUND = 1.5, 0.85  # of diameters; the part of its box's ellipse that an object fills


@dataclass(frozen=True)
class BrightObjects:
    labels: Array  # (Y, X)
    areas: Array  # (N,)
    sides: Array  # (N, 2): of their boxes

    @classmethod
    def of(cls, pixels: Array) -> "BrightObjects":
        smooth = cv2.GaussianBlur(cv2.medianBlur(pixels.astype(np.float32), 3), (0, 0), 1.5)
        above = (smooth - float(np.quantile(smooth[::4, ::4], 0.25))).clip(0)
        noise = MAD_TO_SIGMA * float(np.median(np.abs(smooth - cv2.blur(smooth, (15, 15)))))
        # The root keeps a few very bright objects from hiding the others.
        least = max(otsu(np.sqrt(above[::2, ::2])) ** 2, CLEAR_OF_NOISE * noise)
        _, labels, boxes, _ = cv2.connectedComponentsWithStats((above > least).view(np.uint8))
        kept = boxes[:, 4] >= SMALLEST
        kept[0] = False
        return cls((np.cumsum(kept) * kept)[labels], boxes[kept, 4], boxes[kept, 2:4])

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def area(self) -> int:
        return int(self.areas.sum())

    @property
    def diameter(self) -> float:
        return float(disc_diameter(np.median(self.areas)))

    @property
    def may_be_nuclei(self) -> bool:
        filled = self.areas / (np.pi / 4 * self.sides.prod(1))
        return len(self) >= FEWEST and bool(np.median(filled) > ROUND)


def _shared(first: BrightObjects, second: BrightObjects) -> tuple[Array, tuple[int, int]]:
    """The area that they share at each shift of the second, and the best of the small shifts.

    No shift is in the middle of that (Y, X) array.
    """
    spectra = np.fft.rfft2(first.labels > 0) * np.fft.rfft2(second.labels > 0).conj()
    shared = np.fft.fftshift(np.fft.irfft2(spectra, first.labels.shape)).astype(np.float32)
    near = shared[
        tuple(slice(n // 2 - FILTER_SHIFT, n // 2 + FILTER_SHIFT + 1) for n in shared.shape)
    ]
    row, column = divmod(int(near.argmax()), len(near))
    return shared, (row - FILTER_SHIFT, column - FILTER_SHIFT)


def marks_a_few(first: BrightObjects, second: BrightObjects) -> bool:
    """One's objects lie on a few of the other's, as a stain of mitotic or damaged cells does."""
    few, many = sorted((first, second), key=lambda objects: objects.area)
    if len(few) < 2 or len(many) < 2 * FEWEST:
        return False
    shared, shift = _shared(many, few)
    under = many.labels[np.roll(few.labels, shift, (0, 1)) > 0]
    if not 2 <= len(np.unique(under[under > 0])) <= len(many) / 2:
        return False
    best = cv2.dilate(shared, np.ones((2 * FILTER_SHIFT + 1,) * 2, np.uint8))
    rows, columns = (np.arange(side) - side // 2 for side in best.shape)
    in_place = np.count_nonzero(under)
    as_good = np.mean(best[np.hypot(rows[:, None], columns) > FAR] >= 0.98 * in_place)
    return bool(in_place >= MOSTLY * few.area and as_good < BY_CHANCE)


def collide(first: BrightObjects, second: BrightObjects) -> bool:
    """Both show nuclei of one size, and some lie across each other, as none in one field could."""
    if not (first.may_be_nuclei and second.may_be_nuclei):
        return False
    if not 1 / SAME_SIZE < first.diameter / second.diameter < SAME_SIZE:
        return False
    moved = np.roll(second.labels, _shared(first, second)[1], (0, 1))
    both = (first.labels > 0) & (moved > 0)
    pairs, shared = np.unique([first.labels[both], moved[both]], axis=1, return_counts=True)
    inside = shared / np.minimum(first.areas[pairs[0] - 1], second.areas[pairs[1] - 1])
    if len(inside) < 2:
        return False
    # A stain of some nuclei has outlines of its own, which fit theirs only roughly.
    as_many = min(len(first), len(second)) > 0.9 * max(len(first), len(second))
    return bool(np.median(inside) < (SAME_OUTLINE if as_many else SAME_PLACE))
