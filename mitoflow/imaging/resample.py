"""Change of scale for intensities and for labels."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mitoflow.imaging import Array


def scaled_shape(shape: tuple[int, ...], factor: float) -> tuple[int, int]:
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def resize(image: Array, shape: tuple[int, ...]) -> Array:
    """Resize (Y, X) intensities: averaged when shrinking, interpolated when enlarging."""
    if image.shape[:2] == shape[:2]:
        return image
    method = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def resize_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    """Resize a (Y, X) label image without mixing ids."""
    if labels.shape == shape:
        return labels
    return cv2.resize(
        labels.astype(np.int32, copy=False),
        (shape[1], shape[0]),
        interpolation=cv2.INTER_NEAREST_EXACT,
    )


def squares(image: Array, centres: Array, side: int, fill: float = 0) -> Array:
    """(N, side, side) in the image's type, around each (x, y), filled out past its edges."""
    windows = np.full((len(centres), side, side), fill, image.dtype)
    corners = np.floor(centres[:, 1::-1] - (side - 1) / 2 + 0.5).astype(int)
    inside = ((corners >= 0) & (corners + side <= image.shape)).all(1)
    if inside.any():
        windows[inside] = sliding_window_view(image, (side, side))[tuple(corners[inside].T)]
    for index in np.flatnonzero(~inside):
        _copy_into(windows[index], image, corners[index].tolist())
    return windows


def square(image: Array, corner: Iterable[int], side: int, fill: float = 0) -> Array:
    """A float32 window from (top, left), filled out where it reaches past the image."""
    window = np.full((side, side), fill, np.float32)
    _copy_into(window, image, corner)
    return window


def _copy_into(window: Array, image: Array, corner: Iterable[int]) -> None:
    (top, left), side = corner, len(window)
    part = image[max(0, top) : max(0, top + side), max(0, left) : max(0, left + side)]
    window[max(0, -top) :, max(0, -left) :][: part.shape[0], : part.shape[1]] = part
