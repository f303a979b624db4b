"""Tiles of one size that overlap. `corners` holds the (y, x) of each, in pixels."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mitoflow.imaging import Array

NARROWEST = 3  # px; less is the rounding of tiles that only touch


def overlapping(corners: Array, shape: tuple[int, int]) -> list[list[int]]:
    """The tiles of each patch that hangs together."""
    pairs, count = _neighbours(corners, shape), len(corners)
    patches, labels = connected_components(
        coo_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False
    )
    return [np.flatnonzero(labels == patch).tolist() for patch in range(patches)]


def _neighbours(corners: Array, shape: tuple[int, ...]) -> Array:
    reach = np.maximum(1, np.subtract(shape, NARROWEST - 0.5))
    return KDTree(corners / reach).query_pairs(1, p=np.inf, output_type="ndarray")


def _window(corner: Array, shape: Sequence[int] | Array) -> tuple[slice, slice]:
    return slice(corner[0], corner[0] + shape[0]), slice(corner[1], corner[1] + shape[1])


def seams_match(tiles: Sequence[Array], corners: Array) -> bool:
    """Whether most overlaps that show anything show the same in both tiles."""
    contrast = np.mean([_blobs(tile).var() for tile in tiles[:: len(tiles) // 8 + 1]])
    matches = []
    for pair in _neighbours(corners, tiles[0].shape):
        start = corners[pair].max(0)
        size = corners[pair].min(0) + tiles[0].shape - start
        first, second = (_blobs(tiles[n][_window(start - corners[n], size)]) for n in pair)
        if (content := first.var() + second.var()) > 0.2 * contrast:
            matches.append((first - second).var() < 0.5 * content)
    return sum(matches) >= 0.8 * len(matches)


def _blobs(pixels: Array) -> Array:
    """Without noise and shading, in which two tiles differ."""
    values = pixels.astype(np.float32)
    return cv2.GaussianBlur(values, (0, 0), 2) - cv2.GaussianBlur(values, (0, 0), 10)


def joined(tiles: Sequence[Array], corners: Array) -> Array:
    """Each pixel comes from the tile in which it lies deepest, so no cell is doubled."""
    shape = tiles[0].shape
    down, across = (np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)) for side in shape)
    depth = np.minimum.outer(down, across).astype(np.uint16)
    plane = np.zeros(corners.max(0) + shape, tiles[0].dtype)
    deepest = np.zeros(plane.shape, np.uint16)
    for tile, corner in zip(tiles, corners, strict=True):
        window = _window(corner, shape)
        np.copyto(plane[window], tile, where=depth > deepest[window])
        np.maximum(deepest[window], depth, out=deepest[window])
    return plane
