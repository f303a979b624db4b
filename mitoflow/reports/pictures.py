"""Fields and objects as JPEG pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.resample import resize, scaled_shape, square

OVERLAY_SIDE = 1600
THUMBNAIL = 80
Layer = tuple[Runs, Sequence[str]]  # a mask, and the colour of each of its ids
_CURVE = (255 * np.linspace(0, 1, 256) ** 0.65).astype(np.uint8)


def colour_bytes(colour: str) -> tuple[int, ...]:
    """`#rrggbb` in OpenCV's order."""
    return tuple(bytes.fromhex(colour[1:])[::-1])


def displayed(pixels: Array, black: float, white: float, linear: bool = False) -> Array:
    """8-bit grey. Unless it is `linear`, a curve lifts dim objects."""
    gain = 255 / (white - black)
    pixels = pixels if pixels.dtype in (np.uint8, np.uint16) else pixels.astype(np.float32)
    grey = cv2.addWeighted(pixels, gain, pixels, 0, -black * gain, dtype=cv2.CV_8U)
    return grey if linear else cv2.LUT(grey, _CURVE)


def jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def overlay(pixels: Array, black: float, white: float, layers: Sequence[Layer]) -> bytes:
    return outlined(displayed(pixels, black, white), layers)


def outlined(grey: Array, layers: Sequence[Layer]) -> bytes:
    """An 8-bit field with outlines, each just outside its object, so that it hides nothing."""
    shape = scaled_shape(grey.shape, min(1.0, OVERLAY_SIDE / max(grey.shape)))
    picture = cv2.cvtColor(resize(grey, shape), cv2.COLOR_GRAY2BGR)
    for mask, colours in layers:
        if not colours:
            continue
        labels = (mask if mask.shape == shape else mask.shrunk(shape)).dense()
        labels = labels if labels.dtype == np.uint16 else labels.astype(np.float32)
        grown = cv2.dilate(labels, np.ones((3, 3), np.uint8))
        rim = np.flatnonzero(grown != labels)
        palette = np.array([colour_bytes(colour) for colour in colours], np.uint8)
        picture.reshape(-1, 3)[rim] = palette[grown.ravel()[rim].astype(int) - 1]
    return jpeg(picture)


def thumbnail(pixels: Array, black: float, white: float, x: float, y: float, side: float) -> bytes:
    return jpeg(displayed(_view(pixels, black, x, y, side), black, white))


def _view(pixels: Array, black: float, *place: float) -> Array:
    x, y, side = map(round, place)
    return resize(square(pixels, (y - side // 2, x - side // 2), side, black), (THUMBNAIL,) * 2)
