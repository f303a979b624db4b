"""From a phase-contrast image to its cells."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, scaled_shape
from mitoflow.inference.models import GRAPH, open_model
from mitoflow.inference.runtime import Device, Forward, Hardware, load_graph
from mitoflow.nuclei.maps import Thresholds, find_nuclei, padded

WEIGHTS_FOLDER = Path(__file__).parent / "weights"
SHRINK = 0.5
ZOOMS, SIZING_IMAGES, CONFIDENT = (1.0, 0.7, 0.5, 0.35, 0.25), 4, 2.2  # the last is a logit
CORE_DIAMETER = 14  # px; a smaller core is a lobe of its neighbour


def as_input(image: Array, zoom: float = 1) -> Array:
    """At half size, with the lighting removed and the contrast set by the strongest detail."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, SHRINK * zoom))
    small = small - cv2.blur(cv2.blur(small, (61, 61)), (61, 61))
    return np.arcsinh(small * (3 / max(float(np.percentile(np.abs(small[::2, ::2]), 99)), 1e-9)))


@cache
def shipped(device: Device = "cpu") -> Forward:
    return load_graph(open_model(WEIGHTS_FOLDER).folder / GRAPH, Hardware(device))


def best_zoom(images: Iterable[Array], device: Device = "cpu") -> float | None:
    """The size at which the network is sure of the most ground; None without an image."""

    def confident_fraction(image: Array, zoom: float) -> float:
        small = as_input(image, zoom)
        logits = shipped(device)(padded(small))[0, 0, : len(small), : small.shape[1]]
        return float(np.mean(logits > CONFIDENT))

    shares = [
        [confident_fraction(image, zoom) for zoom in ZOOMS]
        for image in islice(images, SIZING_IMAGES)
    ]
    return ZOOMS[int(np.mean(shares, 0).argmax())] if shares else None


def outline_cells(
    image: Array, smallest: int, zoom: float = 1, forward: Forward | None = None
) -> Array:
    """A label image, in which cells that touch are told apart."""
    if image.min() == image.max():
        return np.zeros(image.shape, np.int32)
    small = as_input(image, zoom)
    maps = (forward or shipped())(padded(small))[0, :2, : small.shape[0], : small.shape[1]]
    body, core = (resize(np.ascontiguousarray(logits), image.shape) for logits in maps)
    labels = find_nuclei(body, core, CORE_DIAMETER / zoom, Thresholds(core=0.4))
    return np.where((np.bincount(labels.ravel()) >= smallest)[labels], labels, 0)
