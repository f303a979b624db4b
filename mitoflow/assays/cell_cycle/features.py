"""Area, mean and deviation of each channel's signal, and the cell with its texture removed."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.levels import otsu

KINDS = ("area", "mean", "deviation")


def feature_names(channels: list[str]) -> list[str]:
    return [f"{channel} {kind}" for channel in channels for kind in KINDS]


def thresholds(images: Array) -> list[float]:
    """One for each channel, for all cells alike. Images have their background at 0."""
    some = np.abs(images[:: max(1, len(images) // 300)]).swapaxes(0, 1)
    return [otsu(np.sqrt(channel.ravel())) ** 2 for channel in some]


def signal(plane: Array, threshold: float) -> Array:
    """What stands out from the background either way, less neighbours cut by the crop's edge."""
    _, labels = cv2.connectedComponents((np.abs(plane) > threshold).view(np.uint8))
    edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    height, width = plane.shape
    middle = labels[3 * height // 8 : 5 * height // 8, 3 * width // 8 : 5 * width // 8]
    kept = np.ones(labels.max() + 1, bool)
    kept[edge], kept[middle], kept[0] = False, True, False
    return kept[labels]


def measured(images: Array, limits: list[float]) -> Array:
    """(N, 3 C)."""
    rows = np.zeros((len(images), len(limits), len(KINDS)))
    for (cell, channel), _ in np.ndenumerate(rows[..., 0]):
        plane = images[cell, channel]
        if (values := plane[signal(plane, limits[channel])]).size:
            rows[cell, channel] = values.size, values.mean(), values.std()
    return rows.reshape(len(images), -1)


def filled(images: Array, limits: list[float]) -> Array:
    """Each channel's signal as its mean, on zero."""
    flat = np.zeros_like(images)
    for cell, channel in np.ndindex(images.shape[:2]):
        if (mask := signal(plane := images[cell, channel], limits[channel])).any():
            flat[cell, channel][mask] = plane[mask].mean()
    return flat
