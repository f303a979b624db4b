"""How near the network came to seeing a micronucleus beside each nucleus."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.resample import resize

REACH = 0.35  # diameters from the outline


def traces(logits: Array, nuclei: Runs, diameter: float) -> Array:
    """The highest micronucleus logit near each nucleus, (N,). `logits` may be at any scale."""
    side = 2 * int(REACH * diameter) + 1
    near = cv2.dilate(resize(logits, nuclei.shape), np.ones((side, side), np.uint8))
    where, ids = nuclei.pixels()
    highest = np.full(ids.max(initial=0), -np.inf, np.float32)
    np.maximum.at(highest, ids - 1, near.ravel()[where].astype(np.float32, copy=False))
    return highest.astype(float).round(1)
