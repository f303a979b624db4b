"""Writing frames as one compressed TIFF, which carries its interval and pixel size."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import tifffile

from mitoflow.imaging import Array
from mitoflow.storage import replacing


def write_stack(
    path: Path,
    frames: Iterable[Array],
    length: int,
    interval: float | None = None,
    pixel_size: float | None = None,
) -> None:
    """Frames are (Y, X) or RGB (Y, X, 3), and are taken one at a time."""
    remaining = iter(frames)
    first = next(remaining)
    # A fixed UUID keeps the bytes the same for the same frames.
    metadata: dict[str, Any] = {"axes": "TYXS"[: first.ndim + 1], "UUID": "urn:uuid:0"}
    metadata |= {"TimeIncrement": 60 * interval} if interval else {}
    metadata |= {"PhysicalSizeX": pixel_size, "PhysicalSizeY": pixel_size} if pixel_size else {}
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            chain([first], remaining),
            shape=(length, *first.shape),
            dtype=first.dtype,
            photometric="rgb" if first.ndim == 3 else "minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            bigtiff=length * first.nbytes > 2**31,
            ome=True,
            metadata=metadata,
        )
