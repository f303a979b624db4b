"""A nucleus with its surroundings, as the default network sees it at any magnification."""

import cv2
import numpy as np

from mitoflow.assays.mitosis.crops import SIDE
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, squares
from mitoflow.nuclei.cutouts import CROP_DIAMETERS

DIAMETER = SIDE / CROP_DIAMETERS  # px across an interphase nucleus in a crop
DARKEST, BRIGHTEST = -0.15, 2.85  # where the nucleus at the centre is 1
LINEAR = (DARKEST + (BRIGHTEST - DARKEST) * np.linspace(0, 1, 256) ** 2).astype(np.float32)

_y, _x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
_CENTRE = np.flatnonzero(np.hypot(_y, _x) < 0.42 * DIAMETER)


def as_bytes(crops: Array) -> Array:
    """Float (N, SIDE, SIDE) to uint8, scaled by the nucleus at the centre. `LINEAR` undoes it."""
    flat = crops.reshape(len(crops), SIDE * SIDE)
    dark = _quantile(flat[:, ::7], 0.15)
    signal = np.maximum(_quantile(flat[:, _CENTRE], 0.93) - dark, 1e-6)
    scaled = ((flat - dark) / signal - DARKEST) * (255**2 / (BRIGHTEST - DARKEST))
    return (np.sqrt(scaled.clip(0, 255**2)) + 0.5).astype(np.uint8).reshape(crops.shape)


def _quantile(rows: Array, fraction: float) -> Array:
    rank = int(fraction * rows.shape[1])
    return np.partition(rows, rank, 1)[:, rank, None]


def cut(image: Array, centres: Array, diameter: float) -> Array:
    """uint8 (N, SIDE, SIDE) around each (x, y) of a (Y, X) image whose background is 0."""
    windows = squares(image, centres, round(CROP_DIAMETERS * diameter), 0)
    crops = np.array([resize(window, (SIDE, SIDE)) for window in windows], np.float32)
    return as_bytes(crops.reshape(-1, SIDE, SIDE))


def without_background(frame: Array) -> Array:
    """A small image of one cell as float32, with its background at 0."""
    pixels = frame.astype(np.float32)
    return pixels - _quantile(cv2.blur(pixels, (3, 3))[::2, ::2].reshape(1, -1), 0.12)


def from_stack(frames: Array, diameter: float) -> Array:
    """uint8 (T, SIDE, SIDE) from (T, Y, X) frames with a cell in their middle."""
    middle = (np.array([frames.shape[:0:-1]]) - 1) / 2
    return np.concatenate([cut(without_background(frame), middle, diameter) for frame in frames])
