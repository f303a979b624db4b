"""One cell as the networks see it, whatever the camera and the magnification."""

import cv2
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.imaging.levels import otsu
from mitoflow.imaging.resample import resize, squares

SIDE = 64
SPAN = 1.25  # nuclear diameters across a crop
ALIKE = 1.15  # within this factor of `SIDE`, resampling would only blur the chromatin
TOP = 200  # the level of the cell's brightest pixel
SPECK = 3  # px
EQUALISED_GRAIN = 11.0  # mean step between neighbouring 8-bit pixels; `h2b-crops` has 13 and more


def cut(image: Array, centres: Array, diameter: float, fill: float = 0) -> Array:
    """float32 (N, SIDE, SIDE) around each (x, y)."""
    side = round(SPAN * diameter)
    side = SIDE if 1 / ALIKE < side / SIDE < ALIKE else side
    windows = squares(image, centres, side, fill).astype(np.float32)
    return np.array([resize(window, (SIDE, SIDE)) for window in windows]).reshape(-1, SIDE, SIDE)


def as_bytes(crops: Array) -> Array:
    """From the background to the brightest chromatin in the middle, since cells differ in H2B."""
    if not len(crops):
        return crops.astype(np.uint8)
    dark = np.percentile(crops[:, ::2, ::2], 3, (1, 2), keepdims=True)
    bright = crops[:, SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].max((1, 2), keepdims=True)
    gain = TOP / (bright.astype(float) - dark).clip(1e-9)
    return np.clip((crops - dark) * gain.astype(np.float32), 0, 255).astype(np.uint8)


def equalise(crops: Array) -> Array:
    clahe = cv2.createCLAHE(10, (8, 8))
    return np.array([clahe.apply(crop) for crop in crops], np.uint8).reshape(crops.shape)


def looks_equalised(frames: Array) -> bool:
    steps = np.abs(np.diff(frames.astype(np.float32))).mean()
    return frames.dtype == np.uint8 and bool(steps > EQUALISED_GRAIN)


def centre_mask(crop: Array) -> Array:
    """The bright object nearest the middle, by Otsu's threshold."""
    smooth = cv2.GaussianBlur(crop.astype(np.float32), (0, 0), len(crop) / 32)
    _, labels = cv2.connectedComponents((smooth > otsu(smooth)).view(np.uint8))
    y, x = np.nonzero(labels * (np.bincount(labels.ravel()) > SPECK)[labels])
    if not len(y):
        return np.zeros(crop.shape, bool)
    nearest = np.hypot(y - crop.shape[0] / 2, x - crop.shape[1] / 2).argmin()
    return labels == labels[y[nearest], x[nearest]]


def stack_diameter(frames: Array) -> float:
    """Of the cell in the middle of a stack, in its larger frames, which are the interphase ones."""
    areas = [centre_mask(frame).sum() for frame in frames[:: max(1, len(frames) // 60)]]
    return max(5.0, float(disc_diameter(np.percentile(areas, 85))))


def framed(frames: Array, diameter: float | None, fill: float | None = None) -> Array:
    """A stack of one cell at the networks' size. Without a diameter it is taken whole."""
    if not diameter:
        return np.array([resize(frame.astype(np.float32), (SIDE, SIDE)) for frame in frames])
    middle = (np.array([frames.shape[:0:-1]]) - 1) / 2
    dark = float(np.percentile(frames[0], 3)) if fill is None else fill
    return np.concatenate([cut(frame, middle, diameter, dark) for frame in frames])


def from_stack(frames: Array, diameter: float, equalised: bool, equalising: bool) -> Array:
    """uint8 crops for a model that is `equalising` or not. `equalised` ones stay as they are."""
    if equalised:
        return framed(frames, None).round().astype(np.uint8)
    crops = as_bytes(framed(frames, diameter))
    return equalise(crops) if equalising else crops


def one_stain(pixels: Array, label: str) -> Array:
    """The DNA of a colour picture, provided that it holds nothing else."""
    if pixels.ndim == 2:
        return pixels
    colours = pixels[::3, ::3].reshape(-1, 3).T.astype(float)
    lit = colours[colours.std(1) > 0.1 * colours.std(1).max()]
    if len(lit) > 1 and np.corrcoef(lit).min() < 0.97:
        raise MitoflowError(f"{label}: say which colour is DNA, as in --dna red")
    return np.ascontiguousarray(pixels[..., colours.std(1).argmax()])
