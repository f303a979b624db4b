"""Zeiss CZI. Planes are put together from their own tiles, since scenes can lie far apart."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import czifile
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.formats.zeiss_tiles import Tile, tiles_of
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, colour_name


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with czifile.CziFile(path) as file:
        metadata = ElementTree.fromstring(file.metadata())
        by_scene, stamps = _by_scene(file), _time_stamps(file)
    listed = {
        int(scene.get("Index", -1)): scene
        for scene in metadata.findall(".//Dimensions/S/Scenes/Scene")
    }
    entries = [listed.get(number, Element("Scene")) for number in by_scene]
    named = units.wells_named([entry.get("Name", "") for entry in entries])
    size = units.microns(metadata.findtext(".//Scaling/Items/Distance[@Id='X']/Value"), "m")
    found = []
    for (number, tiles), entry, well in zip(by_scene.items(), entries, named, strict=True):
        if others := [axis for axis in "RIHVB" if len(_starts(tiles, axis)) > 1]:
            raise MitoflowError(f"has the unprocessed axis {others[0]}; process it in ZEN first")
        photograph, times = tiles[0].shape[-1] >= 3, len(_starts(tiles, "T"))
        found.append(
            Scene(
                _bounds(tiles)[1],
                np.dtype(tiles[0].entry.dtype).base.name,
                partial(_reading, path, number),
                RGB if photograph else tuple(_channel(metadata, c) for c in _starts(tiles, "C")),
                times,
                entry.get("Name", ""),
                size,
                photograph,
                _interval(stamps, metadata, times),
                well=_well(entry) or well,
                depth=len(_starts(tiles, "Z")),
            )
        )
    return found


def _by_scene(file: Any) -> dict[int, list[Tile]]:
    by_scene = defaultdict(list)
    for tile in tiles_of(file):
        by_scene[tile.start("S")].append(tile)
    return dict(sorted(by_scene.items()))


def _starts(tiles: list[Tile], axis: str) -> list[int]:
    return sorted({tile.start(axis) for tile in tiles})


def _well(scene: Element) -> str:
    row, column = (int(scene.findtext(f"Shape/{tag}Index") or 0) for tag in ("Row", "Column"))
    if row > 0 and column > 0:
        return units.well_at(row - 1, column - 1)
    shape = scene.find("Shape")
    name = scene.findtext("ArrayName") or ("" if shape is None else shape.get("Name", ""))
    return units.wells_named([name])[0]


def _channel(metadata: Element, number: int) -> Channel:
    entries = [
        entry
        for section in ("Information/Image/Dimensions", "DisplaySetting")
        for entry in metadata.findall(f".//{section}/Channels/Channel")[number : number + 1]
    ]

    def stated(tag: str) -> str:
        return next(filter(None, (entry.get(tag) or entry.findtext(tag) for entry in entries)), "")

    colour = colour_name(*bytes.fromhex((stated("Color") or "000000")[-6:]))
    return Channel(stated("Name"), colour, float(stated("EmissionWavelength") or 0) or None)


def _bounds(tiles: list[Tile]) -> tuple[Array, tuple[int, int]]:
    corners = np.array([(tile.start("Y"), tile.start("X")) for tile in tiles])
    height, width = (corners + [tile.shape[:2] for tile in tiles]).max(0) - corners.min(0)
    return corners.min(0), (int(height), int(width))


def _time_stamps(file: Any) -> list[float]:
    """Seconds."""
    if not file.header.attachment_directory_position:
        return []
    found = (part for part in file.attachments() if part.attachment_entry.name == "TimeStamps")
    return next((list(part.data()) for part in found), [])


def _interval(stamps: list[float], metadata: Element, times: int) -> float | None:
    positions = ".//Dimensions/T/Positions"
    offsets = list(map(float, metadata.findtext(f"{positions}/List/Offsets", "").split()))
    for clock in (stamps, offsets):
        if interval := units.mean_interval(dict(enumerate(clock[:times]))):
            return interval
    return units.minutes(metadata.findtext(f"{positions}/Interval/Increment"), "s")


@contextmanager
def _reading(path: Path, number: int) -> Iterator[Read]:
    with czifile.CziFile(path) as file:
        tiles = _by_scene(file)[number]
        (origin, shape), times, channels = _bounds(tiles), _starts(tiles, "T"), _starts(tiles, "C")
        by_plane = defaultdict(list)
        for tile in tiles:
            by_plane[tile.start("T"), tile.start("C")].append(tile)

        def read(time: int, channel: int) -> Array:
            stored, sample = (0, channel) if tiles[0].shape[-1] >= 3 else (channel, 0)
            if not (parts := by_plane[times[time], channels[stored]]):
                raise MitoflowError(f"channel {stored + 1} is missing at time point {time}")
            plane = np.zeros(shape, np.dtype(parts[0].entry.dtype).base)
            for tile in parts:
                pixels = tile.read(file)[..., sample].max(0)
                y, x = (tile.start("Y"), tile.start("X")) - origin
                window = plane[y : y + pixels.shape[0], x : x + pixels.shape[1]]
                np.maximum(window, pixels, out=window)
            return plane

        yield read
