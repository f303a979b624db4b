"""PNG, JPEG and BMP."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin

from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Read, Scene

# Opened directly, since `Image.open` refuses scans that are well within our own size limit.
HEADERS: dict[str, type[ImageFile.ImageFile]] = {
    ".png": PngImagePlugin.PngImageFile,
    ".jpg": JpegImagePlugin.JpegImageFile,
    ".jpeg": JpegImagePlugin.JpegImageFile,
    ".bmp": BmpImagePlugin.BmpImageFile,
}
GREY_MODES = {"1", "L", "LA", "I", "I;16"}


def decode(path: Path) -> Array:
    """(Y, X) or (Y, X, samples), at the file's own depth."""
    if path.suffix.lower() == ".png":  # Pillow would cut 16-bit colour to 8
        return imagecodecs.png_decode(path.read_bytes())
    with HEADERS[path.suffix.lower()](path) as picture:
        return np.asarray(picture.convert("L" if picture.mode in GREY_MODES else "RGB"))


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with HEADERS[path.suffix.lower()](path) as picture:
        shape, mode = (picture.height, picture.width), picture.mode

    @contextmanager
    def reading() -> Iterator[Read]:
        pixels = decode(path)
        yield lambda _, channel: cv2.extractChannel(pixels, channel) if pixels.ndim > 2 else pixels

    if mode in GREY_MODES:
        return [Scene(shape, "uint16" if mode.startswith("I") else "uint8", reading)]
    return [Scene(shape, "uint8", reading, RGB, photograph=True)]
