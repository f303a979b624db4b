"""Binary patches, centring, and balanced, augmented sets (section II-D)."""

import cv2
import numpy as np

from mitoflow.assays.divisions.examples import LABELLED, Examples
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp

CLUSTERS = 4
CONVERGED = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 20, 0.5)


def binarised(patch: Array) -> Array:
    """The brightest of four k-means clusters of (x, y, intensity), as 0 and 1."""
    if patch.min() == patch.max():
        return np.zeros_like(patch)
    pixels = np.column_stack([*np.indices(patch.shape).reshape(2, -1), patch.ravel()])
    # Starting from the quartiles of brightness, not at random, makes it repeatable.
    start = np.empty((patch.size, 1), np.int32)
    start[np.argsort(patch.ravel(), kind="stable"), 0] = (
        np.arange(patch.size) * CLUSTERS // patch.size
    )
    _, clusters, centres = cv2.kmeans(
        pixels.astype(np.float32), CLUSTERS, start, CONVERGED, 1, cv2.KMEANS_USE_INITIAL_LABELS
    )
    return (clusters == centres[:, 2].argmax()).reshape(patch.shape).astype(np.uint8)


def centring(mask: Array) -> tuple[float, float]:
    """The shift that puts a mask's centroid in the middle."""
    moments, middle = cv2.moments(mask), (len(mask) - 1) / 2
    if not moments["m00"]:
        return 0.0, 0.0
    return moments["m10"] / moments["m00"] - middle, moments["m01"] / moments["m00"] - middle


def balanced_set(examples: Examples, rotation: int, seed: int) -> list[tuple[int, Warp, bool]]:
    """(example, its turn, whether it divides): every copy of each division, and as many others."""
    turns = [Warp()]
    if rotation:
        turns = [
            Warp(angle, mirror) for angle in range(0, 360, rotation) for mirror in (False, True)
        ]
    positives = [i for i in examples.where(1) if examples.rows[i, LABELLED]]
    negatives, wanted = examples.where(0), len(positives) * len(turns)
    drawn = np.random.default_rng(seed).choice(negatives, wanted, wanted > len(negatives))
    return [(i, turn, True) for i in positives for turn in turns] + [
        (i, Warp(), False) for i in drawn
    ]
