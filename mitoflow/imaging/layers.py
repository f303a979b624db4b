"""Grey levels quantised into layers by k-means."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.levels import pixel_noise
from mitoflow.imaging.resample import resize, scaled_shape

BINS = 256


def layer_bounds(values: Array, k: int) -> Array:
    """The k - 1 rising thresholds between k clusters. In one dimension a histogram suffices."""
    low, high = float(values.min()), float(values.max())
    if high <= low:
        return np.full(k - 1, np.inf)
    counts, edges = np.histogram(values, BINS, (low, high))
    levels = (edges[1:] + edges[:-1]) / 2
    # An even start, so that the many background pixels do not claim most of the clusters.
    centres = np.linspace(low, np.quantile(values[values > low], 0.999), k)
    for _ in range(30):
        cluster = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)
        sizes = np.bincount(cluster, counts, k)
        means = np.bincount(cluster, counts * levels, k) / np.maximum(sizes, 1)
        centres = np.where(sizes > 0, means, centres)
    return (centres[1:] + centres[:-1]) / 2


def stained_region(image: Array, diameter: float, k: int = 15) -> Array:
    """Where a cytoplasmic stain is: everything above its darkest layer and clear of the noise."""
    small = resize(image.astype(np.float32), scaled_shape(image.shape, min(1.0, 8 / diameter)))
    small = cv2.GaussianBlur(small, (0, 0), 1.0)
    darkest = float(np.quantile(small, 0.005))
    above = np.clip(small - darkest, 0, np.quantile(small, 0.98) - darkest)
    threshold = max(layer_bounds(above, k)[0], pixel_noise(image[:512].astype(np.float32)))
    return resize(above, image.shape) > threshold
