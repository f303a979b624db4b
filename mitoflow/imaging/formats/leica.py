"""Leica LIF. Each series, and each tile of a mosaic, is a scene."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import liffile

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, project


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with liffile.LifFile(path) as file:
        return [
            _scene(path, index, image, tile)
            for index, image in enumerate(file.images)
            for tile in range(image.sizes.get("M", 1))
        ]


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
        one.get("LUTName", "").lower().replace("gray", "grey")
        for one in image.xml_element.findall("./Data/Image/ImageDescription/Channels/*")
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
