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
    columns = (
        nuclei.starts + np.outer([0, 1, 2], nuclei.lengths - 1) // 2
    )  # each run's ends and middle
    highest = np.full(nuclei.ids.max(initial=0), -np.inf, np.float32)
    np.maximum.at(highest, nuclei.ids - 1, near[nuclei.rows, columns].max(0))
    return highest.astype(float).round(1)
