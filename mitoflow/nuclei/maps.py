"""What goes into the network and what comes out: the input's curve, and three maps to objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs

MAPS = ("nucleus", "core", "micronucleus")
WORKING_DIAMETER = 30.0  # px across a nucleus, as the whole field is seen
CLOSE_DIAMETER = 42.0  # and as candidate micronuclei are
CLOSE_ENOUGH = 1.15  # nearer than this to the working scale, resampling would only blur
STRIDE = 16
LEAST_CORE = 0.02  # areas as shares of a typical nucleus
LEAST_NUCLEUS = 0.06


@dataclass(frozen=True)
class Thresholds:
    """Probabilities that turn maps into objects; chosen on validation fields."""

    core: float = 0.5
    outline: float = 0.5
    peak: float = 0.7


def working_factor(diameter: float) -> float:
    factor = WORKING_DIAMETER / diameter
    return 1.0 if 1 / CLOSE_ENOUGH <= factor <= CLOSE_ENOUGH else factor


def compress(levelled: Array) -> Array:
    """A logarithmic curve, so that a dim micronucleus and a mitotic figure both show."""
    shifted = np.clip(levelled, -0.15, 12)
    shifted *= 4
    shifted += 1
    return np.log(shifted, out=shifted)


def padded(image: Array, multiple: int = STRIDE) -> Array:
    """(Y, X) to (1, 1, Y', X'), with background at the bottom and right up to a multiple."""
    below, right = (-side % multiple for side in image.shape)
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)[None, None]


def logit(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))


def find_nuclei(body: Array, core: Array, diameter: float, thresholds: Thresholds) -> Array:
    """Label nuclei from their logits. A blob with several cores is shared out among them."""
    inside = (body > 0).view(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(inside, connectivity=4)
    typical = np.pi * diameter**2 / 4
    cores = (core > logit(thresholds.core)).view(np.uint8)
    given = 0
    nuclei = np.zeros(labels.shape, np.int32)
    for blob in range(1, count):
        x, y, width, height, area = boxes[blob]
        if area < LEAST_NUCLEUS * typical:
            continue
        window = np.s_[y : y + height, x : x + width]
        own = labels[window] == blob
        parts = split(own, cores[window] & own, LEAST_CORE * typical)
        np.add(parts, given, out=nuclei[window], where=own & (parts > 0))
        given += int(parts.max())
    return nuclei


def split(blob: Array, cores: Array, least_area: float) -> Array:
    """Give each pixel the number of its nearest core; all 0 if there is no core."""
    count, seeds = cv2.connectedComponents(cores, connectivity=4)
    if count <= 2:
        return np.full(blob.shape, count - 1, np.int32)
    large = np.bincount(seeds.ravel()) >= least_area
    large[0] = False
    if large.sum() <= 1:
        return np.ones(blob.shape, np.int32)
    return nearest_label((np.cumsum(large) * large)[seeds].astype(np.int32))


def nearest_label(seeds: Array) -> Array:
    """Fill the background of a label image with the nearest label."""
    _, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return seeds[seeds > 0][nearest - 1]


def find_micronuclei(logits: Array, thresholds: Thresholds) -> tuple[Array, Array]:
    """Label the regions above `outline` that somewhere reach `peak`; give each id's own peak."""
    inside = logits > logit(thresholds.outline)
    count, labels = cv2.connectedComponents(inside.view(np.uint8), connectivity=8)
    where = np.flatnonzero(inside)
    ids = labels.ravel()[where]
    peaks = np.zeros(count)
    np.maximum.at(peaks, ids, 1 / (1 + np.exp(-logits[inside].astype(float))))
    labels.ravel()[where[peaks[ids] <= thresholds.peak]] = 0
    return labels, peaks


def without_micronuclei(nuclei: Array, micronuclei: Array) -> Array:
    """Drop each nucleus that is mostly covered by micronuclei: one object is not both."""
    runs = Runs.of(nuclei)
    where, ids = runs.pixels()
    covered = np.bincount(ids, micronuclei.ravel()[where] > 0) > np.bincount(ids) / 2
    nuclei.ravel()[where[covered[ids]]] = 0
    return nuclei
