"""Plain TIFF, OME-TIFF and ImageJ hyperstacks."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, UnnamedPlanes, colour_name, project

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # faults are raised, with the file's name

AXIS_OF = {"channels": "C", "z": "Z", "time": "T"}
MICRONS = {"micron": 1, "microns": 1, "um": 1, "µm": 1, "\\u00b5m": 1, "nm": 1e-3, "mm": 1e3}
SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600, "hr": 3600}


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with tifffile.TiffFile(path) as file:
        described = _ome_images(file)
        # A plain TIFF can carry a reduced copy as a further series.
        series = [
            (index, one)
            for index, one in enumerate(file.series)
            if index == 0 or not one.keyframe.is_reduced
        ]
        if len(series) > 1 and not described and len({one.shape for _, one in series}) == 1:
            if not planes:
                raise _unnamed_planes(len(series))
            return [_page_stack(path, series, planes)]
        return [
            _scene(path, file, index, planes, described[index] if described else None)
            for index, _ in series
        ]


def _unnamed_planes(count: int) -> MitoflowError:
    return UnnamedPlanes(
        f"has {count} planes and does not say what they are; "
        "give --planes channels, --planes z or --planes time"
    )


def _page_stack(path: Path, series: list[tuple[int, Any]], planes: Planes) -> Scene:
    """Planes that were appended one at a time, each as a series of its own."""
    first, count = series[0][1], len(series)
    if first.ndim != 2:
        raise MitoflowError(f"holds {count} stacks with no description; save it as OME-TIFF")

    @contextmanager
    def reading() -> Iterator[Read]:
        with tifffile.TiffFile(path) as file:
            yield lambda time, channel: project(
                file.asarray(series=index)
                for index, _ in (series if planes == "z" else [series[time + channel]])
            )

    channels = (Channel(),) * (count if planes == "channels" else 1)
    times = count if planes == "time" else 1
    return Scene(first.shape, str(first.dtype), reading, channels, times)


def _scene(
    path: Path, file: Any, index: int, planes: Planes | None, ome: ElementTree.Element | None
) -> Scene:
    series = file.series[index]
    unnamed = [axis for axis in series.axes if axis not in "TZCYXS"]
    axes = series.axes
    if unnamed:
        if not planes or len(unnamed) > 1 or AXIS_OF[planes] in axes:
            raise _unnamed_planes(series.size // (series.sizes["height"] * series.sizes["width"]))
        axes = axes.replace(unnamed[0], AXIS_OF[planes])
    coloured = "S" in axes and series.keyframe.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    if "S" in axes and "C" in axes:
        raise MitoflowError("has channels that are each a colour picture; save the raw channels")
    # tifffile stores any stack of 3 or 4 planes as planar colour, so that is no photograph.
    planar = "S" in axes and axes.index("S") < axes.index("Y")
    photograph = coloured and not planar
    if planar and planes and not unnamed:
        axes = axes.replace("S", AXIS_OF[planes])
    axes = axes.replace("S", "C")
    sizes = dict(zip(axes, series.shape, strict=True))

    count = sizes.get("C", 1)
    channels, pixel_size = _from_ome(ome) if ome is not None else _from_imagej(file, count)
    if photograph or (coloured and count == 3):
        channels = RGB
    elif len(channels) != count:
        channels = (Channel(),) * count
    return Scene(
        (sizes["Y"], sizes["X"]),
        str(series.dtype),
        partial(_reading, path, index, axes),
        channels,
        sizes.get("T", 1),
        ome.get("Name", "") if ome is not None else "",
        pixel_size or None,
        photograph,
        (_ome_seconds(ome) if ome is not None else _imagej_seconds(file)) / 60 or None,
    )


@contextmanager
def _reading(path: Path, index: int, axes: str) -> Iterator[Read]:
    with tifffile.TiffFile(path) as file:
        yield partial(_read, file, index, axes)


def _read(file: Any, index: int, axes: str, time: int, channel: int) -> Array:
    series = file.series[index]
    wanted = {"T": [time], "C": [channel]}
    outer = len(axes) - series.keyframe.ndim  # axes that run over pages
    plane = project(_pages(file, index, [wanted.get(axis) for axis in axes[:outer]]))
    if (
        series.keyframe.photometric == PHOTOMETRIC.MINISWHITE
        and plane.dtype.kind == "u"
        and not file.is_imagej
    ):
        plane = np.invert(plane)  # stored with white as zero
    for position in reversed(range(len(axes) - outer)):
        axis = axes[outer + position]
        if axis not in "YX":
            plane = plane.take(wanted[axis][0], position) if axis in wanted else plane.max(position)
    return plane


def _pages(file: Any, index: int, wanted: list[list[int] | None]) -> Iterator[Array]:
    """The pages at the wanted place on each outer axis; None takes the whole axis."""
    series = file.series[index]
    grid = series.shape[: len(wanted)]
    for place in product(*(one or range(size) for one, size in zip(wanted, grid, strict=True))):
        if not place:
            yield series.asarray()
        elif series.is_truncated:  # ImageJ's large stacks have a header for the first page alone
            yield np.array(tifffile.memmap(file.filehandle.path, series=index, mode="r")[place])
        elif series[number := int(np.ravel_multi_index(place, grid))] is None:
            raise MitoflowError(f"plane {number + 1} is missing")
        else:
            yield file.asarray(key=number, series=series)


def _ome_images(file: Any) -> list[ElementTree.Element]:
    if not file.is_ome or file.series[0].kind != "ome":
        return []
    return ElementTree.fromstring(file.ome_metadata).findall("{*}Image")


def _from_ome(image: ElementTree.Element) -> tuple[tuple[Channel, ...], float | None]:
    pixels = image.findall("{*}Pixels")[0]
    channels = tuple(
        Channel(
            channel.get("Name") or channel.get("Fluor", ""),
            colour_name(*int(channel.get("Color", 0)).to_bytes(5, signed=True)[1:4]),
        )
        for channel in pixels.findall("{*}Channel")
    )
    unit = MICRONS.get(pixels.get("PhysicalSizeXUnit", "µm"), 0)
    return channels, float(pixels.get("PhysicalSizeX", 0)) * unit


def _ome_seconds(image: ElementTree.Element) -> float:
    """Between time points: by the planes' own clock if they have one. 0 if unknown."""
    pixels = image.findall("{*}Pixels")[0]
    clock = {
        int(plane.get("TheT", 0)): float(delta) * SECONDS.get(plane.get("DeltaTUnit", "s"), 0)
        for plane in pixels.findall("{*}Plane")
        if (delta := plane.get("DeltaT")) and plane.get("TheZ") == plane.get("TheC") == "0"
    }
    if len(clock) > 1 and (span := clock[max(clock)] - clock[min(clock)]) > 0:
        return span / (max(clock) - min(clock))
    unit = SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0)
    return float(pixels.get("TimeIncrement", 0)) * unit


def _imagej_seconds(file: Any) -> float:
    metadata = file.imagej_metadata or {}
    return float(metadata.get("finterval", 0)) * SECONDS.get(metadata.get("tunit", "sec"), 0)


def _from_imagej(file: Any, count: int) -> tuple[tuple[Channel, ...], float | None]:
    metadata = file.imagej_metadata or {}
    labels = np.atleast_1d(metadata.get("Labels", [])).tolist()[:count] or [""] * count
    # Bio-Formats labels planes `c:1/3 - <file name>`, which names no channel.
    names = ["" if re.match(r"[czt]:\d", label) else label for label in labels]
    tables = np.reshape(metadata.get("LUTs", []), (-1, 3, 256))
    colours = [colour_name(*table[:, -1].tolist()) for table in tables] or [""] * count
    per_unit = file.pages[0].resolution[0]
    unit = MICRONS.get(str(metadata.get("unit")).lower(), 0)
    return tuple(map(Channel, names, colours)), unit / per_unit if per_unit else None
