"""Label images: their outlines, their compact form, and their files."""

import io
from dataclasses import dataclass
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
        lengths = np.diff(where, append=flat.size)
        objects = flat[where] > 0
        parts = *np.divmod(where[objects], width), lengths[objects], flat[where[objects]]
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
        rows = self.rows.astype(np.int64) * shape[0] // self.shape[0]
        starts, ends = (
            edge.astype(np.int64) * shape[1] // self.shape[1]
            for edge in (self.starts, self.starts + self.lengths)
        )
        return Runs(shape, rows, starts, ends - starts, self.ids)

    def pixels(self) -> tuple[Array, Array]:
        """The flat index and the id of every labelled pixel."""
        first = self.rows.astype(np.int64) * self.shape[1] + self.starts
        before = np.cumsum(self.lengths) - self.lengths
        where = np.repeat(first - before, self.lengths) + np.arange(self.lengths.sum())
        return where, np.repeat(self.ids, self.lengths)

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

    def dense(self, top: int = 0, bottom: int | None = None) -> Array:
        """Rows `top` to `bottom` as an ordinary label image."""
        bottom = min(self.shape[0], bottom or self.shape[0])
        inside = (self.rows >= top) & (self.rows < bottom)
        parts = self.rows[inside] - top, self.starts[inside], self.lengths[inside], self.ids[inside]
        where, ids = Runs(self.shape, *parts).pixels()
        labels = np.zeros((bottom - top, self.shape[1]), self.dtype)
        labels.ravel()[where] = ids
        return labels

    def tiff(self, pixel_size: float | None = None) -> bytes:
        """Compressed, and made a strip at a time. `pixel_size` is in µm."""
        import imagecodecs

        rows, file = max(1, STRIP_PIXELS // self.shape[1]), io.BytesIO()
        strips = (
            imagecodecs.zlibng_encode(self.dense(top, top + rows), level=2)
            for top in range(0, self.shape[0], rows)
        )
        tifffile.imwrite(
            file,
            strips,
            shape=self.shape,
            dtype=self.dtype,
            compression="zlib",
            rowsperstrip=rows,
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
        count, parts = cv2.connectedComponents(inside.view(np.uint8), connectivity=4 + 4 * diagonal)
        labels[top:bottom, left:right][inside] = parts[inside] + given
        given += count - 1
    # Numbered in the order of their first pixels.
    _, firsts = np.unique(labels[runs.rows, runs.starts], return_index=True)
    return np.append(0, firsts.argsort().argsort() + 1).astype(np.int32)[labels]


def disc_diameter(area: Any) -> Any:
    """Of the disc with this area, for a number or an array."""
    return 2 * np.sqrt(area / np.pi)


def object_areas(labels: Array) -> Array:
    runs = Runs.of(labels)
    areas = np.bincount(runs.ids, runs.lengths)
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
