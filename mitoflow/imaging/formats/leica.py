"""Leica LIF. Each series is a scene, and so are the tiles of a mosaic, joined if they overlap."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, mosaic, units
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
        found, first = [], 0
        for index, image in enumerate(images):
            if chosen[DERIVED.sub("", image.path)] == image.path:
                found += [
                    replace(scene, files=(path,), number=first + tile)
                    for tile, scene in _mosaics(path, index, image)
                ]
            first += image.sizes.get("M", 1)
        return found


def _mosaics(path: Path, index: int, image: Any) -> Iterator[tuple[int, Scene]]:
    """Each with the number of its first tile."""
    scene, count = _scene(path, index, image), image.sizes.get("M", 1)
    scan = image.tilescan if count > 1 and scene.pixel_size else None
    groups = [[tile] for tile in range(count)]
    if scan and len(scan.tiles) == count:
        y, x = scan.tiles["pos_y"], scan.tiles["pos_x"]
        y, x = (x, y) if scan.swap_xy else (y, x)
        metres = np.column_stack([-y if scan.flip_y else y, -x if scan.flip_x else x])
        corners = np.rint(metres * 1e6 / (scene.pixel_size or 1)).astype(int)
        if len(np.unique(corners, axis=0)) == count:  # else the stage reported nothing
            groups = mosaic.overlapping(corners, scene.shape)
    for tiles in groups:
        name = f"{scene.name}_{tiles[0] + 1}" if len(groups) > 1 else scene.name
        places = corners[tiles] - corners[tiles].min(0) if len(tiles) > 1 else np.zeros((1, 2), int)
        height, width = (places.max(0) + scene.shape).tolist()
        reading = partial(_reading, path, index, tiles, places)
        yield tiles[0], replace(scene, name=name, shape=(height, width), reading=reading)


def _well(image: Any) -> str:
    """The Navigator files a plate's series under a folder for the row and one for the column."""
    folders = re.search(r"(?:^|/)([A-P]/\d{1,2})(?:/|$)", image.path)
    return units.wells_named([folders[1]])[0] if folders else ""


def _plane_axes(image: Any) -> list[str]:
    """The two axes of a scanned frame: Y and X, or Z and X in a vertical section."""
    return [axis for axis in image.sizes if axis not in "CS"][-2:]


def _scene(path: Path, index: int, image: Any) -> Scene:
    """Of its first tile."""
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
        partial(_reading, path, index, [0], np.zeros((1, 2), int)),
        RGB if "S" in sizes else tuple(map(Channel, names, colours)),
        sizes.get("T", 1),
        image.name,
        abs(float(steps[1] - steps[0])) * 1e6 or None,
        "S" in sizes,
        float(seconds[1] - seconds[0]) / 60 or None,
        well=_well(image),
        depth=1 if "Z" in plane else sizes.get("Z", 1),
    )


@contextmanager
def _reading(path: Path, index: int, tiles: list[int], corners: Array) -> Iterator[Read]:
    with liffile.LifFile(path) as file:
        image = file.images[index]

        def read(time: int, channel: int) -> Array:
            planes = [_read(image, tile, time, channel) for tile in tiles]
            if len(planes) == 1:
                return planes[0]
            if not mosaic.seams_match(planes, corners):
                raise MitoflowError(
                    f"the tiles of {image.name} overlap, and do not match where the stage puts "
                    "them; merge them in LAS X, with Mosaic Merge"
                )
            return mosaic.joined(planes, corners)

        yield read


def _read(image: Any, tile: int, time: int, channel: int) -> Array:
    wanted = {"T": [time], "C": [channel], "M": [tile]}
    outer = [axis for axis in image.sizes if axis not in (*_plane_axes(image), "S")]
    if others := [axis for axis in outer if axis not in "TCMZY"]:
        raise MitoflowError(f"{image.name} has the axis {others[0]}, which is not supported")
    places = product(*(wanted.get(axis, range(image.sizes[axis])) for axis in outer))
    plane = project(image.frame(**dict(zip(outer, place, strict=True))) for place in places)
    return plane[..., channel] if "S" in image.sizes else plane
