"""Fields as JPEG pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.resample import resize, scaled_shape

OVERLAY_SIDE = 1600
Layer = tuple[Runs, Sequence[str]]  # a mask, and the colour of each of its ids
_LEVELS = np.linspace(0, 1, 256)
_CURVE = (255 * 1.35 * _LEVELS / (_LEVELS + 0.35)).round().astype(np.uint8)


def colour_bytes(colour: str) -> tuple[int, ...]:
    """`#rrggbb` in OpenCV's order."""
    return tuple(bytes.fromhex(colour[1:])[::-1])


def displayed(pixels: Array, black: float, white: float, linear: bool = False) -> Array:
    """8-bit grey. Unless it is `linear`, a curve lifts dim objects and spares bright ones."""
    gain = 255 / (white - black)
    if pixels.dtype == np.uint8 and pixels.size > 256:  # one pass, through a table
        return cv2.LUT(pixels, displayed(np.arange(256, dtype=np.uint8), black, white, linear))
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
    names = [colour for _, colours in layers for colour in colours]
    labels, first = np.zeros(shape, np.uint16 if len(names) < 2**16 else np.float32), 0
    for mask, colours in layers:
        shown = mask if mask.shape == shape else mask.shrunk(shape)
        ids = (shown.ids + first).astype(labels.dtype)
        labels.ravel()[shown.indices()] = np.repeat(ids, shown.lengths)
        first += len(colours)
    grown = cv2.dilate(labels, np.ones((3, 3), np.uint8))
    rim = np.flatnonzero(grown != labels)
    known = {name: colour_bytes(name) for name in set(names)}
    palette = np.array([known[name] for name in names], np.uint8).reshape(-1, 3)
    # As items of three bytes, a pixel is set in one step.
    picture.view("V3").ravel()[rim] = palette.view("V3").ravel()[grown.ravel()[rim].astype(int) - 1]
    return jpeg(picture)
