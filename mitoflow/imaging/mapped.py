"""Scans stay on disk, mapped as arrays. These read any (Y, X) array without holding all of one."""

import mmap
from collections.abc import Iterator

import numpy as np

from mitoflow.imaging import Array

SCAN_PIXELS = 40_000_000  # a larger plane is mapped, where its format allows
BAND_ROWS = 256


def window_of(image: Array, window: tuple[slice, slice]) -> Array:
    """`image[window]`; a mapped image's part is copied, and its pages are given back."""
    part = image[window]
    return np.concatenate(list(bands(part))) if _mapping(image) and len(part) else part


def every(image: Array, step: int) -> Array:
    """Each `step`-th pixel of each `step`-th row."""
    return window_of(image, np.s_[::step, ::step])


def brightest(image: Array) -> np.generic:
    return np.max([band.max() for band in bands(image)])


def bands(image: Array) -> Iterator[Array]:
    """From top to bottom. An image that is in memory anyway comes whole."""
    if not (mapping := _mapping(image)):
        yield image
        return
    rows = max(1, min(BAND_ROWS, 16_000_000 // image.strides[0]))
    for top in range(0, len(image), rows):
        yield image[top : top + rows].copy()
        if hasattr(mapping, "madvise"):
            mapping.madvise(mmap.MADV_DONTNEED)


def _mapping(image: Array) -> mmap.mmap | None:
    """Only a read-only one, since giving pages back would undo what was written to them."""
    owner: object = image
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, mmap.mmap) and not image.flags.writeable else None
