"""Zeiss CZI. Planes are put together from their own tiles, since scenes can lie far apart."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import czifile
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, colour_name


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with czifile.CziFile(path) as file:
        metadata = ElementTree.fromstring(file.metadata())
        by_scene = _tiles(file)
    metres = metadata.findtext(".//Scaling/Items/Distance[@Id='X']/Value") or 0
    seconds = metadata.findtext(".//Dimensions/T/Positions/Interval/Increment") or 0
    names = {
        int(scene.get("Index", -1)): scene.get("Name", "")
        for scene in metadata.findall(".//Dimensions/S/Scenes/Scene")
    }
    found = []
    for number, tiles in sorted(by_scene.items()):
        if others := [axis for axis in "RIHVB" if len(_starts(tiles, axis)) > 1]:
            raise MitoflowError(f"has the unprocessed axis {others[0]}; process it in ZEN first")
        photograph = tiles[0].shape[-1] >= 3
        found.append(
            Scene(
                _bounds(tiles)[1],
                str(np.dtype(tiles[0].dtype).base),
                partial(_reading, path, number),
                RGB if photograph else tuple(_channel(metadata, c) for c in _starts(tiles, "C")),
                len(_starts(tiles, "T")),
                names.get(number, ""),
                float(metres) * 1e6 or None,
                photograph,
                float(seconds) / 60 or None,
            )
        )
    return found


def _channel(metadata: ElementTree.Element, number: int) -> Channel:
    entries = [
        entry
        for section in ("Information/Image/Dimensions", "DisplaySetting")
        for entry in metadata.findall(f".//{section}/Channels/Channel")[number : number + 1]
    ]
    name = next(filter(None, (entry.get("Name") for entry in entries)), "")
    colour = next(filter(None, (entry.findtext("Color") for entry in entries)), "#000000")
    return Channel(name, colour_name(*bytes.fromhex(colour[-6:])))


def _tiles(file: Any) -> dict[int, list[Any]]:
    by_scene = defaultdict(list)
    for tile in file.subblock_directory:
        if tile.shape == tile.stored_shape:  # not a reduced copy
            by_scene[_start(tile, "S")].append(tile)
    return by_scene


def _start(tile: Any, axis: str) -> int:
    return int(tile.start[tile.axes.index(axis)]) if axis in tile.axes else 0


def _starts(tiles: list[Any], axis: str) -> list[int]:
    return sorted({_start(tile, axis) for tile in tiles})


def _bounds(tiles: list[Any]) -> tuple[Array, tuple[int, int]]:
    corners = np.array([tile.start[-3:-1] for tile in tiles])
    height, width = (corners + [tile.shape[-3:-1] for tile in tiles]).max(0) - corners.min(0)
    return corners.min(0), (int(height), int(width))


@contextmanager
def _reading(path: Path, number: int) -> Iterator[Read]:
    with czifile.CziFile(path) as file:
        tiles = _tiles(file)[number]
        (origin, shape), times, channels = _bounds(tiles), _starts(tiles, "T"), _starts(tiles, "C")
        by_plane = defaultdict(list)
        for tile in tiles:
            by_plane[_start(tile, "T"), _start(tile, "C")].append(tile)

        def read(time: int, channel: int) -> Array:
            stored, sample = (0, channel) if tiles[0].shape[-1] >= 3 else (channel, 0)
            plane = np.zeros(shape, np.dtype(tiles[0].dtype).base)
            for tile in by_plane[times[time], channels[stored]]:
                pixels = tile.data_segment().data()[..., sample]
                pixels = pixels.reshape(-1, *pixels.shape[-2:]).max(0)
                y, x = tile.start[-3:-1] - origin
                window = plane[y : y + pixels.shape[0], x : x + pixels.shape[1]]
                np.maximum(window, pixels, out=window)
            return plane

        yield read
