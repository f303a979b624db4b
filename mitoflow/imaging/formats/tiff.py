"""Plain TIFF and BigTIFF, ImageJ's stacks, MetaMorph's, LSM and QPTIFF."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, micro_manager, ome, tiff_metadata, tiff_pages
from mitoflow.imaging.formats.tiff_pages import CUT_SHORT, refusing_losses
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, UnnamedPlanes, colour_name, project

AXIS_OF = {"channels": "C", "z": "Z", "time": "T"}
POSITIONS = "RMP"  # tifffile's letters for positions and tiles
PLAIN = {"shaped", "generic", "uniform"}  # in other kinds, further series are previews
MOST_CHANNELS_LAST = 16
LARGEST_THUMBNAIL = 256  # px


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with refusing_losses(), tifffile.TiffFile(path) as file:
        if not file.pages:
            raise MitoflowError(CUT_SHORT)
        if file.is_mmstack and (found := micro_manager.scenes(path, file)):
            return found
        if file.is_ome and (found := ome.scenes(path, file)):
            rows = found[0].times * found[0].depth * len(found[0].channels)
            if "ModuloAlong" not in file.ome_metadata and not _ends_in_channels(
                (rows, *found[0].shape)
            ):
                return found
        _as_plain(file)
        series = _series(file)
        if len(series) > 1 and len({file.series[index].shape for index in series}) == 1:
            return [tiff_metadata.described(_page_stack(path, file, series, planes), file)]
        found = [scene for index in series for scene in _scenes(path, file, index, planes)]
        if file.series[0].kind != "ndtiff":
            return found
        files = tuple(sorted(path.parent.glob("*NDTiffStack*.tif")))  # one index lists them all
        return [replace(scene, files=files, number=number) for number, scene in enumerate(found)]


def _as_plain(file: Any) -> None:
    """Keep tifffile from looking for other files."""
    file.is_ome = file.is_mmstack = False


def _series(file: Any) -> list[int]:
    """The series that are not reduced copies."""
    if file.is_imagej:
        _check_imagej(file)
    first, *others = file.series
    return [0] + [
        index
        for index, series in enumerate(others, 1)
        if first.kind in PLAIN and not _is_thumbnail(series.keyframe, first.keyframe)
    ]


def _is_thumbnail(page: Any, first: Any) -> bool:
    down, across = page.imagelength / first.imagelength, page.imagewidth / first.imagewidth
    small = max(page.imagelength, page.imagewidth) <= LARGEST_THUMBNAIL and across <= 0.5
    return bool(page.is_reduced or (small and abs(down / across - 1) < 0.05))


def _check_imagej(file: Any) -> None:
    metadata, page = file.imagej_metadata, file.pages.first
    axes = ["slices", "frames", *(["channels"] if page.samplesperpixel == 1 else [])]
    declared = prod(int(metadata.get(axis, 1)) for axis in axes)
    if page.samplesperpixel == 1:
        declared = max(declared, int(metadata.get("images", 1)))
    if page.is_final:  # the planes may follow the first, with no headers of their own
        whole = page.dataoffsets[0] + declared * page.nbytes <= file.filehandle.size
    else:
        whole = declared <= len(file.pages)
    if not whole:
        raise MitoflowError(f"should hold {declared:,} plane(s), and {CUT_SHORT}")


def _unnamed_planes(count: int) -> MitoflowError:
    return UnnamedPlanes(
        f"has {count} planes and does not say what they are; "
        "give --planes channels, --planes z or --planes time"
    )


def _page_stack(path: Path, file: Any, series: list[int], planes: Planes | None) -> Scene:
    """Planes that were appended one at a time, each as a series of its own."""
    first, count = file.series[series[0]], len(series)
    if not planes:
        raise _unnamed_planes(count)
    if first.ndim != 2:
        raise MitoflowError(f"holds {count} stacks with no description; save it as OME-TIFF")
    sizes = {"T": 1, "C": 1, "Z": 1, AXIS_OF[planes]: count}
    pages: dict[tuple[int, int], list[tiff_pages.Page]] = {}
    for (time, channel, _), index in zip(np.ndindex(*sizes.values()), series, strict=True):
        page = tiff_pages.Page(path, offset=file.series[index].keyframe.offset)
        pages.setdefault((time, channel), []).append(page)
    reading = partial(tiff_pages.reading_pages, pages, [sizes["Z"]] * sizes["C"], 1)
    channels = (Channel(),) * sizes["C"]
    return Scene(first.shape, str(first.dtype), reading, channels, sizes["T"], depth=sizes["Z"])


def _ends_in_channels(shape: tuple[int, ...]) -> bool:
    """(Y, X, C), saved by a program that takes the last two axes for the image."""
    return len(shape) > 2 and shape[-1] <= MOST_CHANNELS_LAST and 4 * shape[-1] < min(shape[-3:-1])


def _axes(file: Any, series: Any, planes: Planes | None) -> str:
    """The series' axes, with S for a colour picture's samples and no axis left unnamed."""
    axes, shape = str(series.axes), series.shape
    if axes.endswith("YX") and _ends_in_channels(shape):
        axes = "Q" * (len(axes) - 3) + "YXC"
    if series.kind == "imagej" and planes and AXIS_OF[planes] not in axes and "T" not in axes:
        axes = axes.replace("Z", AXIS_OF[planes])  # Fiji calls the planes of any stack slices
    if unnamed := [axis for axis in axes if axis not in "TZCYXS" + POSITIONS]:
        axis = tiff_metadata.metaseries_axis(file) if file.is_metaseries else ""
        axis = axis or (AXIS_OF[planes] if planes else "")
        if not axis or len(unnamed) > 1 or axis in axes:
            raise _unnamed_planes(prod(shape) // (shape[axes.index("Y")] * shape[axes.index("X")]))
        return axes.replace(unnamed[0], axis)
    if "S" in axes and axes.index("S") < axes.index("Y") and planes and AXIS_OF[planes] not in axes:
        return axes.replace("S", AXIS_OF[planes])  # tifffile stores any 3 or 4 planes as colour
    return axes


def _scenes(path: Path, file: Any, index: int, planes: Planes | None) -> list[Scene]:
    series = file.series[index]
    page, axes = series.keyframe, _axes(file, series, planes)
    colours = tiff_pages.palette(page)
    if "S" in axes and "C" in axes:
        raise MitoflowError("has channels that are each a colour picture; save the raw channels")
    coloured = "S" in axes and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    sizes = dict(zip(axes.replace("S", "C"), series.shape, strict=True))
    # An array of four channels is stored as if the last were transparency.
    array = series.kind == "shaped" and sizes.get("C") == 4 and series.dtype != np.uint8
    photograph = coloured and axes.endswith("S") and not array
    channels: tuple[Channel, ...] = (Channel(),) * sizes.get("C", 1)
    if photograph or (coloured and len(channels) == 3):
        channels = RGB
    if colours is not None and "C" not in sizes:
        photograph = not _one_hue(colours)
        channels = RGB if photograph else (Channel(colour=colour_name(*colours.max(0).tolist())),)
    positions = [axis for axis in axes if axis in POSITIONS]
    slices = series.kind == "imagej" and "T" not in axes and "spacing" not in file.imagej_metadata
    reading = partial(_reading, path, index, axes.replace("S", "C"), photograph)
    scene = Scene(
        (sizes["Y"], sizes["X"]),
        str(series.dtype),
        partial(reading, {}),
        channels,
        sizes.get("T", 1),
        photograph=photograph,
        assumed_z=sizes.get("Z", 0) if slices and not planes else 0,
        depth=sizes.get("Z", 1),
    )
    scene = tiff_metadata.described(scene, file)
    return [
        replace(scene, reading=partial(reading, dict(zip(positions, place, strict=True))))
        for place in np.ndindex(*(sizes[axis] for axis in positions))
    ]


def _one_hue(colours: Array) -> bool:
    brightest = colours.max(0).astype(float)
    ramp = colours.max(1)[:, None] * brightest / max(1.0, brightest.max())
    return bool(np.abs(colours - ramp).max() <= 2)


@contextmanager
def _reading(
    path: Path, index: int, axes: str, photograph: bool, position: dict[str, int]
) -> Iterator[Read]:
    with refusing_losses():
        file = tifffile.TiffFile(path)
    with file:
        with refusing_losses():
            _as_plain(file)
            series = file.series[index]
        page, colours = series.keyframe, tiff_pages.palette(series.keyframe)
        outer = max(0, len(axes) - page.ndim)  # axes that run over pages
        if "Y" in axes[:outer]:  # channels last, stored as a page for each row
            outer = 0

        @cache
        def whole() -> Array:
            if series.is_truncated and series.dataoffset:  # only the first plane has a header
                stored = series.dtype.newbyteorder(file.byteorder)
                return np.memmap(path, stored, "r", series.dataoffset, series.shape)
            if len(series) == 1 and tiff_pages.is_scan(page):
                return tiff_pages.decode(page).reshape(series.shape)
            for each in series:
                tiff_pages.check_whole(each)
            return series.asarray(maxworkers=1)

        def plane(place: tuple[int, ...], wanted: dict[str, int]) -> Array:
            if not place or series.is_truncated:
                pixels = whole()[place]
            elif (found := series[int(np.ravel_multi_index(place, series.shape[:outer]))]) is None:
                raise MitoflowError("a plane is missing")
            else:
                pixels = tiff_pages.decode(found).reshape(series.shape[outer:])
            inner = axes[outer:]
            pixels = pixels[tuple(wanted.get(axis, slice(None)) for axis in inner)]
            pixels = np.ascontiguousarray(pixels, series.dtype)
            if colours is not None:
                pixels = (colours[:, wanted["C"]] if photograph else colours.max(1))[pixels]
            pixels = tiff_pages.white_is_bright(pixels, page)
            kept = [axis for axis in inner if axis not in wanted]
            pixels = pixels.T if kept == ["X", "Y"] else pixels
            return pixels.max(kept.index("Z")) if "Z" in kept else pixels

        def read(time: int, channel: int) -> Array:
            wanted = {"T": time, "C": channel, **position}
            ranges = (
                [wanted[axis]] if axis in wanted else range(size)
                for axis, size in zip(axes[:outer], series.shape, strict=False)
            )
            with refusing_losses():
                pixels = project(plane(place, wanted) for place in product(*ranges))
            return pixels if pixels.flags.writeable or tiff_pages.is_scan(page) else pixels.copy()

        yield read
