"""Cutting a large image into tiles that overlap."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from mitoflow.imaging import Array


@dataclass(frozen=True)
class Tile:
    """`window` is read; `core`, which no other tile shares, is the part this tile answers for."""

    window: tuple[slice, slice]
    core: tuple[slice, slice]

    @property
    def corner(self) -> tuple[int, int]:
        return self.window[0].start, self.window[1].start

    @property
    def core_in_window(self) -> tuple[slice, slice]:
        (rows, columns), (top, left) = self.core, self.corner
        return np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]

    def depth(self, y: Array, x: Array) -> Array:
        """How far points of the whole image lie inside the core; negative outside."""
        rows, columns = self.core
        return np.min([y - rows.start, rows.stop - y, x - columns.start, columns.stop - x], axis=0)


def tiles(shape: tuple[int, ...], side: int, margin: int) -> list[Tile]:
    """Cores of about equal size, at most `side`, each read with `margin` around it."""

    def spans(length: int) -> list[tuple[slice, slice]]:
        edges = np.linspace(0, length, -(-length // side) + 1).round().astype(int).tolist()
        return [
            (slice(max(0, start - margin), min(length, stop + margin)), slice(start, stop))
            for start, stop in pairwise(edges)
        ]

    return [
        Tile((rows[0], columns[0]), (rows[1], columns[1]))
        for rows, columns in product(spans(shape[0]), spans(shape[1]))
    ]
