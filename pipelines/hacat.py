"""The `hacat` movie, which no shipped model has seen, and its divisions."""

from pathlib import Path

import numpy as np
import tifffile

from mitoflow.imaging import Array

INTERVAL = 15  # minutes
REACH = 45  # px, within which a call matches a division
# Frame, x and y, at the first frame with two masses of chromatin. Model-labelled, from H2B.
DIVISIONS = np.array(
    [
        (5, 191, 109),
        (12, 95, 96),
        (19, 134, 146),
        (48, 162, 85),
        (90, 219, 156),
        (98, 184, 96),
        (98, 127, 114),
        (106, 265, 142),
        (107, 219, 82),
    ]
)


def frames(dataset: Path, channel: str) -> Array:
    """(T, Y, X) of `PhC`, which is phase contrast, or `G`, which is H2B."""
    return np.stack([tifffile.imread(path) for path in sorted(dataset.rglob(f"{channel}/*.tif"))])
