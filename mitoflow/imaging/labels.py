"""Label images: their outlines, their compact form, and their files."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any

import cv2
import numpy as np
import tifffile

from mitoflow.imaging import Array

STRIP_PIXELS = 4_000_000


@dataclass(frozen=True)
class Runs:
    """A label image as horizontal runs. A slide scan fits in megabytes, and sums are quick."""

    shape: tuple[int, ...]
    rows: Array
    starts: Array
    lengths: Array
    ids: Array

    @classmethod
    def of(cls, labels: Array) -> "Runs":
        flat, width = labels.ravel(), labels.shape[1]
        begins = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=begins[1:])
        begins[::width] = True
        where = np.flatnonzero(begins)
        ids = flat[where]
        objects = np.flatnonzero(ids > 0)
        first, ends = where[objects], np.append(where[1:], flat.size)[objects]
        rows = first // width
        parts = rows, first - rows * width, ends - first, ids[objects]
        return cls(labels.shape, *(part.astype(np.int32) for part in parts))

    @classmethod
    def joined(cls, parts: list["Runs"]) -> "Runs":
        columns = zip(*((p.rows, p.starts, p.lengths, p.ids) for p in parts), strict=True)
        return cls(parts[0].shape, *map(np.concatenate, columns))

    def placed(self, new_ids: Array, corner: tuple[int, int], shape: tuple[int, ...]) -> "Runs":
        """Moved into a larger image, with id i becoming `new_ids[i]`; 0 drops the object."""
        ids = new_ids[self.ids].astype(np.int32)
        kept = ids > 0
        rows, starts = self.rows[kept] + corner[0], self.starts[kept] + corner[1]
        return Runs(shape, rows, starts, self.lengths[kept], ids[kept])

    def shrunk(self, shape: tuple[int, ...]) -> "Runs":
        """At a smaller size, for display."""

        def scaled(places: Array, axis: int) -> Array:
            return (places.astype(np.int64) * shape[axis] // self.shape[axis]).astype(np.int32)

        starts, ends = scaled(self.starts, 1), scaled(self.starts + self.lengths, 1)
        return Runs(shape, scaled(self.rows, 0), starts, ends - starts, self.ids)

    def __getitem__(self, chosen: Array | slice) -> "Runs":
        columns = self.rows, self.starts, self.lengths, self.ids
        return Runs(self.shape, *(column[chosen] for column in columns))

    def indices(self) -> Array:
        """The flat index of every labelled pixel."""
        first = self.rows.astype(np.int64) * self.shape[1] + self.starts
        where = np.repeat(first - (np.cumsum(self.lengths) - self.lengths), self.lengths)
        where += np.arange(len(where))
        return where

    def pixels(self) -> tuple[Array, Array]:
        """The flat index and the id of every labelled pixel."""
        return self.indices(), np.repeat(self.ids, self.lengths)

    def areas(self) -> Array:
        """By id, from 0."""
        return np.bincount(self.ids, self.lengths, 1)

    def centres(self) -> Array:
        """(x, y) of each id present, in order: (N, 2)."""
        areas, middles = self.areas(), (self.starts + (self.lengths - 1) / 2, 1.0 * self.rows)
        sums = [np.bincount(self.ids, self.lengths * middle, 1) for middle in middles]
        return np.column_stack(sums)[areas > 0] / areas[areas > 0, None]

    def sums(self, *images: Array) -> list[Array]:
        """Of each (Y, X) image over each object; by id, from 0."""
        where, firsts = self.indices(), np.cumsum(self.lengths) - self.lengths
        by_run = (np.add.reduceat(image.ravel()[where], firsts, dtype=float) for image in images)
        return [np.bincount(self.ids, values, 1) for values in by_run]

    def boxes(self) -> Array:
        """(top, left, bottom, right), the last two exclusive, for each id present, in order."""
        order = np.argsort(self.ids, kind="stable")
        first = np.flatnonzero(np.diff(self.ids[order], prepend=0))
        corners = np.column_stack(
            [self.rows, self.starts, self.rows + 1, self.starts + self.lengths]
        )
        if not first.size:
            return corners
        corners = corners[order]
        return np.hstack(
            [np.minimum.reduceat(corners[:, :2], first), np.maximum.reduceat(corners[:, 2:], first)]
        )

    @property
    def dtype(self) -> type[np.unsignedinteger]:
        return np.uint16 if self.ids.max(initial=0) < 2**16 else np.uint32

    def dense(self) -> Array:
        """As an ordinary label image."""
        return self._painted(self.dtype)

    def covered(self) -> Array:
        """(Y, X), True on every object."""
        covered = np.empty(self.shape, bool)
        for top, strip in zip(count(0, self.strip_rows), self.strips()):
            np.greater(strip, 0, out=covered[top : top + len(strip)])
        return covered

    @property
    def strip_rows(self) -> int:
        return max(1, STRIP_PIXELS // self.shape[1])

    def strips(self) -> Iterator[Array]:
        """The label image from top to bottom, `strip_rows` at a time."""
        (height, width), dtype = self.shape, self.dtype
        tops = [*range(0, height, self.strip_rows), height]
        order = np.argsort(self.rows, kind="stable")
        limits = np.searchsorted(self.rows[order], tops)
        for (top, bottom), (first, last) in zip(pairwise(tops), pairwise(limits), strict=True):
            part = self[order[first:last]]
            yield replace(part, shape=(bottom - top, width), rows=part.rows - top)._painted(dtype)

    def _painted(self, dtype: type[np.unsignedinteger]) -> Array:
        labels = np.zeros(self.shape, dtype)
        labels.ravel()[self.indices()] = np.repeat(self.ids.astype(dtype), self.lengths)
        return labels

    def tiff(self, pixel_size: float | None = None) -> bytes:
        """Compressed, and made a strip at a time. `pixel_size` is in µm."""
        import imagecodecs

        file = io.BytesIO()
        strips = (imagecodecs.zlibng_encode(strip, level=2) for strip in self.strips())
        tifffile.imwrite(
            file,
            strips,
            shape=self.shape,
            dtype=self.dtype,
            compression="zlib",
            rowsperstrip=self.strip_rows,
            resolution=(10_000 / pixel_size,) * 2 if pixel_size else None,
            resolutionunit="centimeter" if pixel_size else None,
            metadata=None,
        )
        return file.getvalue()


def outline(mask: Array) -> Array:
    """The (x, y) chain around the largest piece of a boolean mask, (N, 2)."""
    chains, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(chains, key=len)[:, 0]


def on_border(labels: Array) -> Array:
    """The ids on the image's edge."""
    return np.unique(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))


def without_small(mask: Array, least: float, connectivity: int = 8) -> Array:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        mask.view(np.uint8), connectivity=connectivity
    )
    large = stats[:, cv2.CC_STAT_AREA] >= least
    large[0] = False
    return large[labels]


def pieces(ids: Array, diagonal: bool = True) -> Array:
    """Number the connected regions of each id, so that no id stands for two objects."""
    runs, labels, given = Runs.of(ids), np.zeros(ids.shape, np.int32), 0
    for number, (top, left, bottom, right) in zip(np.unique(runs.ids), runs.boxes(), strict=True):
        inside = ids[top:bottom, left:right] == number
        found, parts = cv2.connectedComponents(inside.view(np.uint8), connectivity=4 + 4 * diagonal)
        labels[top:bottom, left:right][inside] = parts[inside] + given
        given += found - 1
    # Numbered in the order of their first pixels.
    _, firsts = np.unique(labels[runs.rows, runs.starts], return_index=True)
    return np.append(0, firsts.argsort().argsort() + 1).astype(np.int32)[labels]


def disc_diameter(area: Any) -> Any:
    """Of the disc with this area, for a number or an array."""
    return 2 * np.sqrt(area / np.pi)


def object_areas(labels: Array) -> Array:
    areas = Runs.of(labels).areas()
    return areas[areas > 0]


def median_diameter(labels: Array) -> float | None:
    areas = object_areas(labels)
    return float(disc_diameter(np.median(areas))) if areas.size else None


def nearest_value(image: Array, known: Array) -> Array:
    """(Y, X), with each pixel that is not `known` taken from the nearest that is."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return image[known][nearest - 1]
