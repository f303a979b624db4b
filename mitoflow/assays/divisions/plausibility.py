"""Frames in which nothing can be judged, and movies that contradict their own count."""

import cv2
import numpy as np
import pandas as pd

from mitoflow.assays.divisions.contrast import halved
from mitoflow.imaging import Array

NEIGHBOURS = 15  # frames that say what a frame should look like
POOR = 0.4  # of their cover or contrast
UNRELATED = 0.15  # the correlation between frames
# These two take a cell to cover no more ground than the square around a rounded one.
FASTEST_CYCLE = 6.0  # hours
MOST_CROWDING = 1.5  # divisions for each cell that the fullest frame has room for
FEW = 10  # divisions; so few may fall together by chance
ONLY_BRIGHTER = 0.06  # how far below the ground the image reaches, over how far above


def poor_frames(covered: Array, contrast: Array) -> Array:
    """(T,): dark or out of focus. Both arguments are (T,)."""
    measures = pd.DataFrame({"covered": covered, "contrast": contrast})
    # The upper quartile, so that a run of dark frames does not become the norm.
    usual = measures.rolling(NEIGHBOURS, min_periods=1, center=True).quantile(0.75)
    return np.asarray((measures < POOR * usual).any(axis=1) | ((covered == 0) & covered.any()))


def unrelated(matches: Array) -> bool:
    """Whether the frames, by each one's correlation with the last, show different fields."""
    known = matches[np.isfinite(matches)]
    return bool(len(known)) and float(np.median(known)) < UNRELATED


def contradiction(divisions: int, cover: Array, diameter: float, hours: float) -> str:
    """Why so many divisions cannot be, on `cover` px² in frames `hours` apart; or no text."""
    room = cover / diameter**2
    if divisions < FEW:
        return ""
    if divisions > MOST_CROWDING * room.max():
        return (
            "there are more divisions than the growth in cell area can explain; look at the film "
            "strips, and check --diameter"
        )
    if divisions - 2 * divisions**0.5 > room.sum() * hours / FASTEST_CYCLE:
        return (
            f"every cell would divide in under {FASTEST_CYCLE:g} hours; "
            "check --interval, which is in minutes, and look at the film strips"
        )
    return ""


def looks_fluorescent(image: Array) -> bool:
    """In transmitted light some of a cell is darker than the bare ground. `image` is (Y, X)."""
    small = image.astype(np.float32)
    while min(small.shape) > 300:
        small = halved(small)
    small = cv2.GaussianBlur(small, (0, 0), 1)
    roughness = cv2.blur(np.abs(small - cv2.blur(small, (5, 5))), (9, 9))
    bare = (roughness <= np.percentile(roughness[::2, ::2], 15)).astype(np.float32)
    # The ground's level nearby, since the light may fall off towards the corners.
    reach = (max(3, min(small.shape) // 4),) * 2
    weight = cv2.blur(bare, reach)
    relief = (small - cv2.blur(small * bare, reach) / (weight + 1e-6))[weight > 0.02]
    below, above = np.percentile(relief, [0.5, 99.5]) if relief.size else (0, 0)
    return bool(-below < ONLY_BRIGHTER * above)
