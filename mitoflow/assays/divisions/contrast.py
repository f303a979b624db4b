"""Transmitted-light frames on a common scale, whatever their exposure, depth and cell density.

The background becomes `GREY`, and the texture of the cells themselves becomes `UNIT` levels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.levels import ROUNDING, pixel_noise
from mitoflow.imaging.resample import resize, scaled_shape

WORKING_DIAMETER = 24.0  # px across a rounded cell with its halo, after resizing
GREY, UNIT = 64, 12.0
BLUE_TO_CB = 0.564
BLOCK = 4  # px to a pixel of the map of covered ground
BACKGROUND_DIAMETERS = 5
FAINTEST_CELL = 0.3  # of the typical texture
FEWEST_BLOCKS = 30  # about one cell
SPECK = np.ones((5, 5), np.uint8)  # in blocks; dust spreads over less


@dataclass(frozen=True)
class Frame:
    grey: Array  # uint8 (Y, X)
    blueness: Array | None  # Cb less its median, on the scale of `grey`; None if there is no colour
    covered: Array  # bool (Y / BLOCK, X / BLOCK)
    contrast: float = 0.0  # the cells' texture, in the camera's levels


def luminance(pixels: Array) -> Array:
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32, copy=False)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def is_grey(pixels: Array) -> bool:
    """Whether RGB (Y, X, 3) holds the same in each colour, as many cameras save grey."""
    return bool((pixels[::4, ::4] == pixels[::4, ::4, :1]).all())


def levelled(pixels: Array, diameter: float, with_colour: bool = False) -> Frame:
    """From (Y, X) or RGB (Y, X, 3), with rounded cells `diameter` px across."""
    factor = WORKING_DIAMETER / diameter
    shape = scaled_shape(pixels.shape, factor)
    luma = luminance(pixels)
    noise = max(pixel_noise(luma[::2].astype(np.float32)), ROUNDING * (pixels.dtype.kind != "f"))
    luma = resize(luma, shape).astype(np.float32)

    small = halved(luma)
    background = _background(halved(small))
    texture = _texture(small)
    # Halving averages the noise down to a half, so this is at least three times what is left.
    textured = texture[::2, ::2][texture[::2, ::2] > 1.5 * noise * min(1, factor**0.5)]
    if textured.size < FEWEST_BLOCKS / 4:
        return Frame(np.full(shape, GREY, np.uint8), None, np.zeros(texture.shape, bool))
    typical = float(np.median(textured[textured > FAINTEST_CELL * np.percentile(textured, 90)]))
    gain = UNIT / typical
    grey = cv2.addWeighted(luma, gain, resize(background, shape), -gain, GREY, dtype=cv2.CV_8U)

    blueness = None
    if with_colour and pixels.ndim == 3:
        blueness = BLUE_TO_CB * (resize(pixels[..., 2].astype(np.float32), shape) - luma)
        blueness = gain * (blueness - np.median(blueness[::8, ::8]))
    covered = texture > max(FAINTEST_CELL * typical, noise * min(1, factor))
    covered = cv2.morphologyEx(covered.view(np.uint8), cv2.MORPH_OPEN, SPECK).view(bool)
    return Frame(grey, blueness, covered, typical)


def halved(image: Array) -> Array:
    height, width = max(1, image.shape[0] // 2), max(1, image.shape[1] // 2)
    return resize(image[: 2 * height, : 2 * width], (height, width))


def _background(blocks: Array) -> Array:
    reach = round(BACKGROUND_DIAMETERS * WORKING_DIAMETER / BLOCK / 2) | 1
    return cv2.blur(cv2.blur(halved(blocks), (reach, reach)), (reach, reach))


def _texture(small: Array) -> Array:
    """The local deviation of the detail, for each block."""
    detail = small - cv2.blur(small, (7, 7))
    return np.sqrt(np.maximum(cv2.blur(halved(detail * detail), (3, 3)), 0))
