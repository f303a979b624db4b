"""Fields and objects as JPEG pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.resample import resize, scaled_shape, square

OVERLAY_SIDE = 1600
THUMBNAIL = 80
SHEET_COLUMNS = 10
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


def overlay(
    pixels: Array, black: float, white: float, layers: Sequence[tuple[Runs, Sequence[str]]]
) -> bytes:
    """The field with outlines. A layer is a mask and the colour of each of its ids."""
    factor = min(1.0, OVERLAY_SIDE / max(pixels.shape))
    shape = scaled_shape(pixels.shape, factor)
    small = resize(
        pixels if pixels.dtype in (np.uint8, np.uint16) else pixels.astype("f4", copy=False), shape
    )
    picture = cv2.cvtColor(displayed(small, black, white), cv2.COLOR_GRAY2BGR)
    for mask, colours in layers:
        if not colours:
            continue
        labels = (mask if factor == 1 else mask.shrunk(shape)).dense()
        labels = labels if labels.dtype == np.uint16 else labels.astype(np.float32)
        grown = cv2.dilate(labels, np.ones((3, 3), np.uint8))
        rim = np.flatnonzero(grown != labels)  # outside each object, so that it hides nothing
        palette = np.array([colour_bytes(colour) for colour in colours], np.uint8)
        picture.reshape(-1, 3)[rim] = palette[grown.ravel()[rim].astype(int) - 1]
    return jpeg(picture)


def thumbnail_sheet(pixels: Array, black: float, white: float, places: Array) -> bytes:
    """A square picture for each (x, y, side) in `places`, in rows of `SHEET_COLUMNS`."""
    rows = -(-len(places) // SHEET_COLUMNS)
    sheet = np.full((rows * THUMBNAIL, SHEET_COLUMNS * THUMBNAIL), black, np.float32)
    for index, place in enumerate(places):
        row, column = (THUMBNAIL * step for step in divmod(index, SHEET_COLUMNS))
        sheet[row : row + THUMBNAIL, column : column + THUMBNAIL] = _view(pixels, black, *place)
    return jpeg(displayed(sheet, black, white))


def thumbnail(pixels: Array, black: float, white: float, x: float, y: float, side: float) -> bytes:
    return jpeg(displayed(_view(pixels, black, x, y, side), black, white))


def _view(pixels: Array, black: float, *place: float) -> Array:
    x, y, side = map(round, place)
    return resize(square(pixels, (y - side // 2, x - side // 2), side, black), (THUMBNAIL,) * 2)
