"""YOLOv3's grid of prior boxes, and the boxes that its output stands for."""

from functools import lru_cache

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.inference.runtime import Forward
from mitoflow.nuclei.maps import compress, logit, padded

# (width, height) at the working scale, for each stride.
ANCHORS = {
    8: ((20, 20), (26, 36), (36, 26)),
    16: ((42, 42), (34, 56), (56, 34)),
    32: ((64, 64), (60, 90), (90, 60)),
}
OUTPUTS = 6  # x, y, width, height, objectness, and the one class
REACH = 3  # cells across which a prior can place a centre
MOST_OVERLAP = 0.35


@lru_cache(maxsize=8)
def priors(height: int, width: int) -> Array:
    """For each row of the network's output: the cell's x and y, the stride, the anchor's size."""
    tables = []
    for stride, anchors in ANCHORS.items():
        y, x, anchor = np.mgrid[: height // stride, : width // stride, : len(anchors)].reshape(
            3, -1
        )
        tables.append(np.column_stack([x, y, np.full(len(x), stride), np.array(anchors)[anchor]]))
    return np.concatenate(tables).astype(np.float32)


def candidates(forward: Forward, levelled: Array, least_confidence: float) -> tuple[Array, Array]:
    """Boxes of normal nuclei as (x, y, width, height), and their confidences."""
    image = padded(compress(levelled), max(ANCHORS))
    outputs = forward(image)[0]
    confident = outputs[:, 4] > logit(least_confidence)
    outputs, table = outputs[confident], priors(*image.shape[2:])[confident]
    squashed = 1 / (1 + np.exp(-outputs))
    centres = (table[:, :2] + 0.5 + REACH * (squashed[:, :2] - 0.5)) * table[:, 2:3] - 0.5
    sizes = table[:, 3:] * np.exp(outputs[:, 2:4].clip(-2, 2))
    corners = np.hstack([centres - sizes / 2, sizes])
    kept = np.array(cv2.dnn.NMSBoxes(corners, squashed[:, 4], 0, MOST_OVERLAP), int)
    return np.hstack([centres, sizes])[kept], squashed[kept, 4]
