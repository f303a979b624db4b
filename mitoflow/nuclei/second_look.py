"""A closer look at each candidate micronucleus.

Micronuclei are a few pixels across and are judged much better enlarged. Enlarging only their
surroundings costs a small part of enlarging the field.
"""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, square
from mitoflow.inference.runtime import Forward
from mitoflow.nuclei.maps import compress, logit

CLOSE_DIAMETER = 50.0  # px across a nucleus
WINDOW = 80  # px at the close scale
CONTEXT = 18  # px at the window's edge, where nothing is judged
CANDIDATE = 0.15  # the first look's probability that is worth a second
NOTHING = -20.0
WINDOWS_AT_ONCE = 8


def second_look(forward: Forward, first_logits: Array, levelled: Array, diameter: float) -> Array:
    """Micronucleus logits at the size of `levelled`. `first_logits` may be at any scale."""
    candidates = (first_logits > logit(CANDIDATE)).view(np.uint8)
    chains, _ = cv2.findContours(candidates, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    x, y, width, height = np.reshape([cv2.boundingRect(chain) for chain in chains[::-1]], (-1, 4)).T
    boxes = np.column_stack([y, x, y + height, x + width])
    zoom = diameter / CLOSE_DIAMETER
    boxes = boxes * (levelled.shape[0] / first_logits.shape[0]) + zoom * np.array([-3, -3, 3, 3])
    boxes = np.rint(boxes).astype(int).clip(0, np.tile(levelled.shape, 2))
    side = round(WINDOW * zoom)
    groups = _group(boxes, side, side - 2 * round(CONTEXT * zoom))

    logits = np.full(levelled.shape, NOTHING, np.float32)
    for start in range(0, len(groups), WINDOWS_AT_ONCE):
        some = groups[start : start + WINDOWS_AT_ONCE]
        views = np.stack([resize(square(levelled, at, side), (WINDOW, WINDOW)) for at, _ in some])
        for (corner, members), answer in zip(some, forward(compress(views)[:, None]), strict=True):
            answer = cv2.resize(answer[2], (side, side))
            for top, left, bottom, right in (members - np.tile(corner, 2)).clip(0, side).tolist():
                target = logits[corner[0] + top :, corner[1] + left :]
                target[: bottom - top, : right - left] = answer[top:bottom, left:right]
    return logits


def _group(boxes: Array, side: int, judged: int) -> list[tuple[Array, Array]]:
    """Windows, as a corner and the boxes judged in it. Neighbours share one where they fit."""
    groups = []
    waiting = boxes
    while len(waiting):
        bounds, taken = waiting[0].copy(), [0]
        for other in np.flatnonzero(np.abs(waiting - bounds).max(1) < judged)[1:]:
            low, high = (
                np.minimum(bounds, waiting[other])[:2],
                np.maximum(bounds, waiting[other])[2:],
            )
            if (high - low).max() <= judged:
                bounds = np.append(low, high)
                taken.append(other)
        groups.append(((bounds[:2] + bounds[2:] - side) // 2, waiting[taken]))
        waiting = np.delete(waiting, taken, 0)
    return groups
