"""OME-Zarr images and plates. Only the chunks of the wanted plane are read, at full resolution."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from math import prod
from pathlib import Path
from typing import Any

import zarr

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.scene import Channel, Read, Scene, colour_name, project

AXIS_OF = {"time": "t", "channel": "c"}


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    if not any((path / name).is_file() for name in (".zattrs", "zarr.json")):
        raise MitoflowError("is not an OME-Zarr image or plate: nothing says what its axes are")
    metadata = _metadata(path)
    if "multiscales" in metadata:
        return [_scene(path, metadata)]
    if "plate" in metadata:
        return [
            replace(scene, name=f"{well['path']}/{scene.name}", well=well["path"].replace("/", ""))
            for well in metadata["plate"]["wells"]
            for scene in scenes(_inside(path, well["path"]), planes)
        ]
    if "well" in metadata:
        names = [image["path"] for image in metadata["well"]["images"]]
    else:  # the series of a converted file
        names = list(takewhile(lambda name: (path / name).is_dir(), map(str, count())))
    return [
        replace(_scene(folder, _metadata(folder)), name=name)
        for name in names
        for folder in [_inside(path, name)]
    ]


def _inside(folder: Path, name: str) -> Path:
    inner = folder / name
    if ".." in Path(name).parts or Path(name).is_absolute() or inner == folder:
        raise MitoflowError(f"names a part that is not inside it: {name}")
    if not inner.is_dir():
        raise MitoflowError(f"a part of it is missing: {inner}")
    return inner


def _metadata(folder: Path) -> dict[str, Any]:
    attributes = zarr.open(folder, mode="r").attrs.asdict()
    return attributes.get("ome", attributes)  # nested since version 0.5


def _scene(folder: Path, metadata: dict[str, Any]) -> Scene:
    pyramid = metadata["multiscales"][0]
    level = pyramid["datasets"][0]
    array = zarr.open_array(stored := _inside(folder, level["path"]), mode="r")
    # Early versions list no axes, or only their names.
    listed = pyramid.get("axes") or next(
        (system["axes"] for system in pyramid.get("coordinateSystems", [])), "tczyx"[-array.ndim :]
    )
    described = [axis if isinstance(axis, dict) else {"name": axis} for axis in listed]
    axes = [AXIS_OF.get(axis.get("type", ""), axis["name"].lower()) for axis in described]
    sizes = dict(zip(axes, array.shape, strict=True))
    if others := [axis for axis in axes if axis not in list("tczyx") and sizes[axis] > 1]:
        raise MitoflowError(f"has the axis {others[0]}, which is not supported")
    scales = [
        step["scale"]
        for part in (level, pyramid)
        for step in part.get("coordinateTransformations", [])
        if "scale" in step
    ]
    steps = {
        axis: (
            prod(scale[place] for scale in scales) if scales else 0,
            described[place].get("unit"),
        )
        for place, axis in enumerate(axes)
    }
    channels = tuple(
        Channel(
            channel.get("label") or "",
            colour_name(*bytes.fromhex((channel.get("color") or "000000").lstrip("#")[:6])),
        )
        for channel in metadata.get("omero", {}).get("channels", [])
    )
    return Scene(
        (sizes["y"], sizes["x"]),
        array.dtype.name,
        partial(_reading, stored, axes),
        channels if len(channels) == sizes.get("c", 1) else (Channel(),) * sizes.get("c", 1),
        sizes.get("t", 1),
        pixel_size=units.microns(*steps["x"]),
        interval=units.minutes(*steps["t"]) if "t" in steps else None,
        files=(folder,),
        depth=sizes.get("z", 1),
    )


@contextmanager
def _reading(stored: Path, axes: list[str]) -> Iterator[Read]:
    array = zarr.open_array(stored, mode="r")
    depth, thickness = (
        dict(zip(axes, sizes, strict=True)).get("z", 1) for sizes in (array.shape, array.chunks)
    )

    def slab(time: int, channel: int, z: int) -> Array:
        """As thick as a chunk, so that none is decoded twice."""
        place = {"t": time, "c": channel, "z": slice(z, z + thickness)}
        place |= {"y": slice(None), "x": slice(None)}
        pixels = array[tuple(place.get(axis, 0) for axis in axes)]
        kept = [axis for axis in axes if axis in "zyx"]
        pixels = pixels.max(kept.index("z")) if "z" in kept else pixels
        return pixels.T if kept.index("x") < kept.index("y") else pixels

    def read(time: int, channel: int) -> Array:
        plane = project(slab(time, channel, z) for z in range(0, depth, thickness))
        if not (plane != (array.fill_value or 0)).any():  # which is how absent chunks read
            corner = ({"t": time, "c": channel}.get(axis, 0) for axis in axes)
            chunk = tuple(map(int.__floordiv__, corner, array.shards or array.chunks))
            if not (stored / array.metadata.encode_chunk_key(chunk)).exists():
                raise MitoflowError(
                    f"{stored} holds no pixels for channel {channel + 1} at time point {time}"
                )
        return plane.astype(array.dtype.name, copy=False)

    yield read
