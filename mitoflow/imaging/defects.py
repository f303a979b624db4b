"""Pixels that show nothing of the specimen: hot ones, and the blank margin of a stitched image."""

import cv2
import numpy as np

from mitoflow.imaging import Array

NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
LEAST_MARGIN = 9  # px wide, where it is not whole rows or columns


def remove_hot_pixels(pixels: Array, noise: float) -> None:
    """In place, on float32 (Y, X). Light is spread by the lens, so no true object is one pixel."""
    brightest = cv2.dilate(pixels, NEIGHBOURS)
    rise = cv2.subtract(pixels, brightest)
    rows, columns = np.divmod(np.flatnonzero(rise > 5 * noise), pixels.shape[1])
    down, across = np.argwhere(NEIGHBOURS).T - 1
    around = pixels[
        (rows[:, None] + down).clip(0, pixels.shape[0] - 1),
        (columns[:, None] + across).clip(0, pixels.shape[1] - 1),
    ]
    usual = np.median(around, 1)
    # The eight around a true speck are all lit, and those one step farther are not.
    floor = np.minimum(around.min(1), _two_away(pixels, rows, columns))
    hot = rise[rows, columns] / 4 > brightest[rows, columns] - floor
    pixels[rows[hot], columns[hot]] = usual[hot]


def _two_away(pixels: Array, rows: Array, columns: Array) -> Array:
    down, across = np.array([[-2, 2, 0, 0], [0, 0, -2, 2]])
    last_row, last_column = np.subtract(pixels.shape, 1)
    places = (
        (rows[:, None] + down).clip(0, last_row),
        (columns[:, None] + across).clip(0, last_column),
    )
    return np.median(pixels[places], 1)


def blank_margin(image: Array) -> Array | None:
    """True where a (Y, X) image was filled out with one dark value; None if nowhere.

    A background that was subtracted or clipped is one dark value too, and is no margin.
    """
    sample = image[4::8, 4::8]
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    darkest = sample.min(initial=rim.min())
    if np.mean(rim == darkest) < 0.1 and np.sum(sample == darkest) <= 0.01 * sample.size:
        return None
    blank = image == darkest
    if blank.all():
        return None
    frame = _blank_frame(blank)
    # A background that only fades into the darkest value has no step down to it.
    lit = sample[sample > darkest].astype(float) - darkest
    faintest, faint = np.quantile(lit, [0.02, 0.25]) if lit.size else (0, 0)
    if faintest <= max(0.4 * faint, image.dtype.kind != "f"):
        return frame
    square = np.ones((LEAST_MARGIN, LEAST_MARGIN), np.uint8)
    margin = cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, square)
    if frame is not None:
        margin |= frame
    if margin.any() and _is_one_exposure(blank, margin):
        return blank & (cv2.dilate(margin, square) > 0)
    return frame


def _blank_frame(blank: Array) -> Array | None:
    """Whole rows and columns at the edges, if the picture starts abruptly inside them."""
    rows, columns = (np.flatnonzero(~blank.all(axis)) for axis in (1, 0))
    window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    lit = ~blank[window]
    edges = [
        (lit[0], rows[0] > 0),
        (lit[-1], rows[-1] < blank.shape[0] - 1),
        (lit[:, 0], columns[0] > 0),
        (lit[:, -1], columns[-1] < blank.shape[1] - 1),
    ]
    if not any(framed and edge.mean() > 0.7 * lit.mean() for edge, framed in edges):
        return None
    frame = np.ones_like(blank)
    frame[window] = False
    return frame


def _is_one_exposure(blank: Array, margin: Array) -> bool:
    """What is left is a picture with its own background, and not nuclei standing on black."""
    imaged = 1 - margin
    _, _, boxes, _ = cv2.connectedComponentsWithStats(imaged)
    largest = boxes[1:, cv2.CC_STAT_AREA].max(initial=0)
    return bool(largest > 0.2 * blank.size and blank[imaged > 0].mean() < 0.005)
