"""The brightness of another stain in each nucleus and micronucleus, above its local background."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import MAD_TO_SIGMA
from mitoflow.nuclei.measure import Columns

FULL_SCALES = {2**bits - 1 for bits in range(8, 17)}
HALO = 0.1  # diameters around every object, into which its light spreads
REACHES = (0.35, 1.0, 3.0)  # diameters; the first that finds enough background is used
OWN_BLUR = 2  # px around a micronucleus that hold its own light
FEWEST_BACKGROUND_PIXELS = 20
COLUMNS = ("mean", "total", "background", "noise", "saturated")


def full_scale(image: Array) -> int | None:
    """The camera's top value, if the image reaches it. That of a float image is unknown."""
    top = image.max()
    # Without noise a drawn or thresholded nucleus is flat too, so the top must be a camera's.
    at_top = image.dtype.kind == "u" and top >= 255 and int(top) | 15 in FULL_SCALES
    return int(top) if at_top else None


def open_ground(masks: Sequence[Runs], diameter: float, margin: Array | None = None) -> Array:
    """(Y, X), True away from every object and from a `margin` that was not imaged."""
    taken = np.zeros(masks[0].shape, bool) if margin is None else margin.copy()
    for mask in masks:
        taken |= mask.covered()
    halo = max(2, round(HALO * diameter))
    y, x = np.ogrid[-halo : halo + 1, -halo : halo + 1]
    return cv2.dilate(taken.view(np.uint8), (x**2 + y**2 <= halo**2).view(np.uint8)) == 0


def intensities(image: Array, mask: Runs, ground: Array, diameter: float) -> Columns:
    """A row for each object of `mask` in a (Y, X) image, in the image's own units.

    `background` is the median of the `ground` around the object, and `noise` its deviation.
    `mean` and `total` are above that background, and NaN where no ground is near. `saturated`
    is the part of the object that is at the camera's full scale.
    """
    top, rows = full_scale(image), []
    for y, x in _pixels_by_object(mask):
        inside = image[y, x]
        background, noise = _surroundings(image, ground, y, x, diameter)
        mean = inside.mean(dtype=float) - background
        rows.append((mean, mean * inside.size, background, noise, np.mean(inside == top)))
    return dict(zip(COLUMNS, np.reshape(rows, (-1, len(COLUMNS))).T, strict=True))


def spill(
    image: Array, micronuclei: Runs, nuclei: Runs, backgrounds: Array, diameter: float
) -> Array:
    """For each micronucleus, how much of its mean is the blurred light of a nucleus beside it.

    Each of its pixels is given the median of those nearby that lie as far from a nucleus.
    """
    in_nuclei, in_micronuclei = nuclei.covered(), micronuclei.covered()
    reach, found = max(5, round(REACHES[0] * diameter)), []
    for (y, x), background in zip(_pixels_by_object(micronuclei), backgrounds, strict=True):
        window, inside = _window(y, x, 2 * reach, image.shape)
        from_nuclei = _distances(in_nuclei[window])
        near = (_distances(inside) <= reach) & (_distances(in_micronuclei[window]) > OWN_BLUR)
        steps, areas = np.unique(np.rint(from_nuclei[inside]), return_counts=True)
        light = 0.0
        for step, area in zip(steps[steps <= reach], areas, strict=False):
            alike = image[window][near & (np.rint(from_nuclei) == step)]
            light += area * (float(np.median(alike)) - background) if alike.size else 0
        found.append(max(0.0, light / len(y)))
    return np.array(found)


def _window(
    y: Array, x: Array, reach: int, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], Array]:
    """Around an object's pixels, and the object within it."""
    top, left = max(0, y.min() - reach), max(0, x.min() - reach)
    bottom, right = min(shape[0], y.max() + reach + 1), min(shape[1], x.max() + reach + 1)
    inside = np.zeros((bottom - top, right - left), bool)
    inside[y - top, x - left] = True
    return np.s_[top:bottom, left:right], inside


def _distances(region: Array) -> Array:
    return cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _pixels_by_object(mask: Runs) -> Iterator[tuple[Array, Array]]:
    order = np.argsort(mask.ids, kind="stable")
    for runs in np.split(order, np.flatnonzero(np.diff(mask.ids[order], prepend=0)))[1:]:
        parts = mask.rows[runs], mask.starts[runs], mask.lengths[runs], mask.ids[runs]
        yield np.divmod(Runs(mask.shape, *parts).pixels()[0], mask.shape[1])


def _surroundings(
    image: Array, ground: Array, y: Array, x: Array, diameter: float
) -> tuple[float, float]:
    for diameters in REACHES:
        reach = max(5, round(diameters * diameter))
        window, inside = _window(y, x, reach, image.shape)
        around = image[window][(_distances(inside) <= reach) & ground[window]].astype(float)
        if around.size >= FEWEST_BACKGROUND_PIXELS:
            middle = float(np.median(around))
            return middle, MAD_TO_SIGMA * float(np.median(np.abs(around - middle)))
    return np.nan, np.nan
