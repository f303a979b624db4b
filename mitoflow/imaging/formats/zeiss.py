"""Zeiss CZI, through Zeiss's own library. The tiles of each scene are joined."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from pylibCZIrw import czi

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, colour_name, project

DTYPES = {"Gray8": "uint8", "Bgr24": "uint8", "Gray16": "uint16", "Bgr48": "uint16"}
Place = dict[str, int]  # along each axis but Y and X
Box = tuple[int, int, int, int]  # x, y, width, height


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    by_scene: dict[int | None, list[Any]] = defaultdict(list)

    def note(_: int, tile: Any) -> bool:
        by_scene[tile.coordinate.to_dict().get("S")].append(tile)
        return True

    with czi.open_czi(str(path)) as file:
        metadata = ElementTree.fromstring(file.raw_metadata)
        file.enumerate_subblocks_subset(note, only_layer0=True)
    listed = {
        int(scene.get("Index", -1)): scene
        for scene in metadata.findall(".//Dimensions/S/Scenes/Scene")
    }
    numbers = sorted(by_scene, key=lambda number: number or 0)
    entries = [listed.get(number or 0, Element("Scene")) for number in numbers]
    named = units.wells_named([entry.get("Name", "") for entry in entries])
    size = units.microns(metadata.findtext(".//Scaling/Items/Distance[@Id='X']/Value"), "m")
    found = []
    for number, entry, well in zip(numbers, entries, named, strict=True):
        tiles = by_scene[number]
        places = [tile.coordinate.to_dict() for tile in tiles]
        along = {axis: sorted({place.get(axis, 0) for place in places}) for axis in "TCZRIHVB"}
        if others := [axis for axis in "RIHVB" if len(along[axis]) > 1]:
            raise MitoflowError(f"has the unprocessed axis {others[0]}; process it in ZEN first")
        stacks: dict[tuple[int, int], dict[int, Place]] = defaultdict(dict)
        times, channels = ({n: rank for rank, n in enumerate(along[axis])} for axis in "TC")
        for place in places:
            key = times[place.get("T", 0)], channels[place.get("C", 0)]
            stacks[key][place.get("Z", 0)] = place
        box, kind = _bounds(tiles), tiles[0].pixelType.name
        photograph = kind.startswith("Bgr")
        if photograph and len(channels) > 1:
            raise MitoflowError(
                "has channels that are each a colour picture; save the raw channels"
            )
        found.append(
            Scene(
                (box[3], box[2]),
                DTYPES.get(kind, "float32"),
                partial(_reading, path, number, box, dict(stacks), photograph),
                RGB if photograph else tuple(_channel(metadata, c) for c in channels),
                len(times),
                entry.get("Name", ""),
                size,
                photograph,
                _interval(path, metadata, len(times)) if len(times) > 1 else None,
                well=_well(entry) or well,
                depth=len(along["Z"]),
            )
        )
    return found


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


def _bounds(tiles: list[Any]) -> Box:
    boxes = np.array([[getattr(tile.logicalRect, side) for side in "xywh"] for tile in tiles])
    x, y = boxes[:, :2].min(0).tolist()
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(0).tolist()
    return x, y, right - x, bottom - y


def _interval(path: Path, metadata: Element, times: int) -> float | None:
    positions = ".//Dimensions/T/Positions"
    offsets = list(map(float, metadata.findtext(f"{positions}/List/Offsets", "").split()))
    for stamps in (_time_stamps(path), offsets):
        if interval := units.mean_interval(dict(enumerate(stamps[:times]))):
            return interval
    return units.minutes(metadata.findtext(f"{positions}/Interval/Increment"), "s")


def _time_stamps(path: Path) -> list[float]:
    """Seconds, from the attachment that ZEN writes them to. The library reads no attachments."""
    with path.open("rb") as stream:

        def at(offset: int, layout: str) -> tuple[Any, ...]:
            stream.seek(offset)
            return struct.unpack(layout, stream.read(struct.calcsize(layout)))

        (directory,) = at(104, "<q")
        for number in range(at(directory + 32, "<i")[0] if directory else 0):
            position, name = at(directory + 288 + 128 * number, "<12xq28x80s")
            if name.rstrip(b"\0") == b"TimeStamps":
                (count,) = at(position + 292, "<i")
                return list(at(position + 296, f"<{min(count, path.stat().st_size // 8)}d"))
    return []


@contextmanager
def _reading(
    path: Path,
    number: int | None,
    box: Box,
    stacks: dict[tuple[int, int], dict[int, Place]],
    photograph: bool,
) -> Iterator[Read]:
    with czi.open_czi(str(path)) as file:

        def read(time: int, channel: int) -> Array:
            stored, sample = (0, 2 - channel) if photograph else (channel, 0)  # blue comes first
            if (time, stored) not in stacks:
                raise MitoflowError(f"channel {stored + 1} is missing at time point {time}")
            return project(
                np.ascontiguousarray(file.read(box, place, number)[..., sample])
                for place in stacks[time, stored].values()
            )

        yield read
