"""The size and contrast at which the outliner sees an image."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, scaled_shape

DIAMETER = 36  # px, of a disc with the median cell's area


def levelled(image: Array, factor: float) -> Array:
    """(Y, X) resized, with the lighting removed and the contrast set by the strongest detail."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, factor))
    small = small - cv2.blur(cv2.blur(small, (81, 81)), (81, 81))
    contrast = max(float(np.percentile(np.abs(small[::2, ::2]), 99)), 1e-9)
    return (small * (3 / contrast)).clip(-100, 100)
