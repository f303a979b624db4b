"""The tiles of a CZI, from either generation of czifile.

The current one needs Python 3.12. Python 3.11 gets that of 2019, which knows no Zstd.
"""

from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np

from mitoflow.imaging import Array

ZSTD, ZSTD_WITH_HEADER = 5, 6
HIGH_BYTES_APART = b"\x03\x01\x01"  # the header's length, its one field, and that field's flag


@dataclass(frozen=True)
class Tile:
    entry: Any
    place: dict[str, int]  # S is the scene

    def start(self, axis: str) -> int:
        return int(self.place.get(axis, 0))

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and samples."""
        return self.entry.shape[-3:]

    def read(self, file: Any) -> Array:
        """(Z, Y, X, samples), with colours as red, green and blue."""
        entry = self.entry
        if hasattr(entry, "read_segment_data"):
            pixels = entry.read_segment_data(file).data()
        elif entry.compression in (ZSTD, ZSTD_WITH_HEADER):
            pixels = _unpacked(entry).reshape(entry.shape)[..., ::-1]
        else:
            pixels = entry.data_segment().data()
        return pixels.reshape(-1, *self.shape)


def tiles_of(file: Any) -> list[Tile]:
    """Without the reduced copies."""
    return [
        Tile(entry, _place(entry))
        for entry in file.subblock_directory
        if entry.shape == entry.stored_shape
    ]


def _place(entry: Any) -> dict[str, int]:
    if hasattr(entry, "scene_index"):
        return dict(zip(entry.dims, entry.start, strict=True)) | {"S": max(0, entry.scene_index)}
    return dict(zip(entry.axes, entry.start, strict=True))


def _unpacked(entry: Any) -> Array:
    packed, dtype = entry.data_segment().data(raw=True), np.dtype(entry.dtype).base
    header = packed[: packed[0]] if entry.compression == ZSTD_WITH_HEADER else b""
    size = int(np.prod(entry.shape)) * dtype.itemsize
    content = np.frombuffer(imagecodecs.zstd_decode(packed[len(header) :], out=size), np.uint8)
    if header == HIGH_BYTES_APART and dtype.itemsize == 2:
        content = content.reshape(2, -1).T.ravel()
    return content.view(dtype)
