"""Leica LIF. Each series is a scene, and so is each tile of a mosaic that was not merged."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import liffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, project

# What LAS X adds to the name of a series that it made from another.
MERGED = r"Merg(?:ed|ing)"
DERIVED = re.compile(rf"(?:[_ ](?:{MERGED}|Lng|ICC|[LS]VCC|Processed)(?:_?\d+)?)+$")


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with liffile.LifFile(path) as file:
        images = list(file.images)
        # Of a series and its copies: the merge, whose overlaps count once; then the rawest.
        ranked = sorted(
            (image.path for image in images),
            key=lambda name: (not re.search(MERGED, "".join(DERIVED.findall(name))), len(name)),
        )
        chosen = {DERIVED.sub("", name): name for name in reversed(ranked)}
        tiles = [
            (index, image, tile)
            for index, image in enumerate(images)
            for tile in range(image.sizes.get("M", 1))
        ]
        return [
            replace(_scene(path, index, image, tile), files=(path,), number=number)
            for number, (index, image, tile) in enumerate(tiles)
            if chosen[DERIVED.sub("", image.path)] == image.path
        ]


def _well(image: Any) -> str:
    """The Navigator files a plate's series under a folder for the row and one for the column."""
    folders = re.search(r"(?:^|/)([A-P]/\d{1,2})(?:/|$)", image.path)
    return units.wells_named([folders[1]])[0] if folders else ""


def _plane_axes(image: Any) -> list[str]:
    """The two axes of a scanned frame: Y and X, or Z and X in a vertical section."""
    return [axis for axis in image.sizes if axis not in "CS"][-2:]


def _scene(path: Path, index: int, image: Any, tile: int) -> Scene:
    sizes, plane = image.sizes, _plane_axes(image)
    dyes = [
        band.get("DyeName", "").removeprefix("Leica/")
        for band in image.xml_element.findall(".//Spectro/MultiBand")
        if band.get("DyeName")
    ]
    colours = [
        channel.get("LUTName", "").lower().replace("gray", "grey")
        for channel in image.xml_element.findall("./Data/Image/ImageDescription/Channels/*")
    ]
    # Dyes are listed by detector, so they name the channels only where the two lists agree.
    names = dyes if len(dyes) == len(colours) else [""] * len(colours)
    steps = image.coords.get("X", [0, 0])
    seconds = image.coords.get("T", [0, 0])
    return Scene(
        (sizes[plane[0]], sizes[plane[1]]),
        str(image.dtype),
        partial(_reading, path, index, tile),
        RGB if "S" in sizes else tuple(map(Channel, names, colours)),
        sizes.get("T", 1),
        f"{image.name}_{tile + 1}" if "M" in sizes else image.name,
        abs(float(steps[1] - steps[0])) * 1e6 or None,
        "S" in sizes,
        float(seconds[1] - seconds[0]) / 60 or None,
        well=_well(image),
        depth=1 if "Z" in plane else sizes.get("Z", 1),
    )


@contextmanager
def _reading(path: Path, index: int, tile: int) -> Iterator[Read]:
    with liffile.LifFile(path) as file:
        yield partial(_read, file.images[index], tile)


def _read(image: Any, tile: int, time: int, channel: int) -> Array:
    wanted = {"T": [time], "C": [channel], "M": [tile]}
    outer = [axis for axis in image.sizes if axis not in (*_plane_axes(image), "S")]
    if others := [axis for axis in outer if axis not in "TCMZY"]:
        raise MitoflowError(f"{image.name} has the axis {others[0]}, which is not supported")
    places = product(*(wanted.get(axis, range(image.sizes[axis])) for axis in outer))
    plane = project(image.frame(**dict(zip(outer, place, strict=True))) for place in places)
    return plane[..., channel] if "S" in image.sizes else plane
