"""Writing the images that this study composes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile


def write_channels(path: Path, pixels: np.ndarray, names: Sequence[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"axes": "CYX", "Channel": {"Name": list(names)}, "UUID": "urn:uuid:0"}
    whole = pixels.round().astype(np.uint16)
    tifffile.imwrite(path, whole, ome=True, photometric="minisblack", metadata=metadata)
