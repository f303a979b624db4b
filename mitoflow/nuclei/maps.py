"""What goes into the network and what comes out: the input's curve, and three maps to objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, nearest_value, on_border

MAPS = ("nucleus", "core", "micronucleus")
WORKING_DIAMETER = 30.0  # px across a nucleus, as the whole field is seen
CLOSE_ENOUGH = 1.3  # nearer than this to the working scale, resampling would only blur
STRIDE = 16
LEAST_CORE = 0.08  # areas as shares of a typical nucleus
LEAST_CUT_CORE = 0.02
LEAST_NUCLEUS = 0.06


@dataclass(frozen=True)
class Thresholds:
    """Probabilities that turn maps into objects; chosen on validation fields."""

    core: float = 0.5
    outline: float = 0.6
    peak: float = 0.7
    sure: float = 0.0  # for a nucleus's micronuclei together; under it they are shown, not scored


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
    inside, typical = body > 0, np.pi * diameter**2 / 4
    count, labels = cv2.connectedComponents(inside.view(np.uint8), connectivity=4)
    sure = (core > logit(thresholds.core)) & inside
    _, seeds = cv2.connectedComponents(sure.view(np.uint8), connectivity=4)
    blobs, cores = Runs.of(labels), Runs.of(seeds)
    blob_of = np.zeros(cores.ids.max(initial=0) + 1, int)
    blob_of[cores.ids] = labels[cores.rows, cores.starts]
    # A small core is a lobe of its neighbour, unless the image's edge has cut it short.
    least = np.full(len(blob_of), LEAST_CORE)
    least[on_border(seeds)] = LEAST_CUT_CORE
    large = cores.areas() >= least * typical

    kept = blobs.areas() >= LEAST_NUCLEUS * typical
    kept &= np.bincount(blob_of, minlength=count) > 0
    labels.ravel()[blobs[~kept[blobs.ids]].indices()] = 0
    shared = kept & (np.bincount(blob_of[large], minlength=count) > 1)
    boxes = blobs[shared[blobs.ids]].boxes().tolist()
    for blob, (top, left, bottom, right) in zip(
        np.flatnonzero(shared).tolist(), boxes, strict=True
    ):
        window = np.s_[top:bottom, left:right]
        own = labels[window] == blob
        parts = nearest_label(seeds[window] * (own & large[seeds[window]]))
        labels[window][own] = count + parts[own]
    return labels


def nearest_label(seeds: Array) -> Array:
    """Fill the background of a label image with the nearest label."""
    return nearest_value(seeds, seeds > 0)


def find_micronuclei(logits: Array, thresholds: Thresholds) -> tuple[Array, Array]:
    """Label the regions above `outline` that somewhere reach `peak`; give each id's own peak."""
    inside = logits > logit(thresholds.outline)
    count, labels = cv2.connectedComponents(inside.view(np.uint8), connectivity=8)
    where = np.flatnonzero(inside)
    ids = labels.ravel()[where]
    peaks = np.zeros(count)
    np.maximum.at(
        peaks, ids, 1 / (1 + np.exp(-logits[np.divmod(where, inside.shape[1])].astype(float)))
    )
    labels.ravel()[where[peaks[ids] <= thresholds.peak]] = 0
    return labels, peaks


def without_micronuclei(nuclei: Array, micronuclei: Array) -> Array:
    """Drop each nucleus that is mostly covered by micronuclei: one object is not both."""
    marked = np.bincount(nuclei.ravel()[np.flatnonzero(micronuclei > 0)], minlength=1)
    if not marked[1:].any():
        return nuclei
    runs = Runs.of(nuclei)
    areas = runs.areas()
    covered = np.pad(marked, (0, len(areas) - len(marked))) > areas / 2
    nuclei.ravel()[runs[covered[runs.ids]].indices()] = 0
    return nuclei
