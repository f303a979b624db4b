"""OME-TIFF, whose planes may lie in one file or in many.

tifffile opens every file of a set each time it opens one, and makes room for every declared plane.
So the planes are looked up here, and tifffile reads their pages.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import units
from mitoflow.imaging.formats.tiff_pages import Page, reading_pages
from mitoflow.imaging.scene import RGB, Channel, Scene, colour_name

ROOT_UUID = re.compile(r"""(<(?:\w+:)?OME\b[^>]*?)\sUUID=["']([^"']*)["']""")
DTYPES = {"float": "float32", "double": "float64", "bit": "bool"}
SMALLEST_PAGE = 100  # bytes, its header included
MOST_MISSING = 1000  # planes, where that is most of them; an acquisition may be stopped early
EXTRAS = {"label", "macro", "overview", "thumbnail", "label image", "macro image"}


def scenes(path: Path, file: Any) -> list[Scene]:
    """Empty where the description does not fit the file's pages."""
    xml, page = file.ome_metadata, file.pages.first
    found = ROOT_UUID.search(xml)
    uuid = found[2] if found else ""
    if "BinaryOnly" in xml:
        xml = _companion(path, xml)
    # Without its own name and UUID, the description is the same in every file of a set.
    listed = f'FileName="{path.name}"' in xml and not re.search(r"<(\w+:)?TiffData[^>]*/>", xml)
    colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    by_file = _scenes_by_file(
        ROOT_UUID.sub(r"\1", xml, 1),
        path.parent,
        None if listed else (path, uuid),
        (page.samplesperpixel, colour, colour and page.axes.endswith("S")),
        (path.parent.stat().st_mtime_ns, 0 if listed else path.stat().st_mtime_ns),
    )
    ours = by_file.get(path, [])
    return ours if any(s.shape == (page.imagelength, page.imagewidth) for s in ours) else []


def _companion(path: Path, xml: str) -> str:
    pointer = ElementTree.fromstring(xml).find("{*}BinaryOnly")
    if pointer is None:
        return xml
    master = path.parent / pointer.get("MetadataFile", "")
    if not master.is_file():
        raise MitoflowError(f"the file that describes its planes is missing: {master}")
    return (
        master.read_text("utf-8") if master.suffix == ".ome" else str(tifffile.tiffcomment(master))
    )


@lru_cache(8)
def _scenes_by_file(
    xml: str,
    folder: Path,
    opened: tuple[Path, str] | None,
    colouring: tuple[int, bool, bool],
    _changed: tuple[int, int],
) -> dict[Path, list[Scene]]:
    root, by_file = ElementTree.fromstring(xml), defaultdict(list)
    samples, coloured, photograph = colouring
    images = [
        image for image in root.findall("{*}Image") if image.get("Name", "").lower() not in EXTRAS
    ]
    unlisted = [Element("TiffData")] if len(images) == 1 else []  # its pages are then in order
    alone = len({uuid.get("FileName") for uuid in root.findall(".//{*}UUID")}) < 2
    wells = _wells(root)
    named = units.wells_named([image.get("Name", "") for image in images])

    def holder(data: Element) -> Path:
        uuid = data.find("{*}UUID")
        if opened and (uuid is None or alone or uuid.text == opened[1]):  # maybe under a new name
            return opened[0]
        return folder / ("" if uuid is None else uuid.get("FileName", ""))

    for number, image in enumerate(images):
        pixels = image.findall("{*}Pixels")[0]
        sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "XYZCT"}
        sizes["C"] = max(1, sizes["C"] // samples)
        if coloured and sizes["C"] > 1:
            raise MitoflowError(
                "has channels that are each a colour picture; save the raw channels"
            )
        planes = {
            place: page
            for data in pixels.findall("{*}TiffData") or unlisted
            for place, page in _planes(data, holder(data), pixels.get("DimensionOrder", ""), sizes)
        }
        declared = prod(sizes[axis] for axis in "ZCT")
        if planes and declared - len(planes) > max(MOST_MISSING, 10 * len(planes)):
            raise MitoflowError(f"declares {declared:,} planes, but most are missing")
        pages = defaultdict(list)
        for (time, channel, _), page in sorted(planes.items()):
            pages[time, channel].append(page)
        members = dict.fromkeys(page.path for stack in pages.values() for page in stack)
        count, described = sizes["C"] * samples, _channels(pixels)
        if photograph or (coloured and count == 3):
            described, count = RGB, 3
        scene = Scene(
            (sizes["Y"], sizes["X"]),
            DTYPES.get(kind := pixels.get("Type", ""), kind),
            partial(reading_pages, dict(pages), [sizes["Z"]] * sizes["C"], samples),
            described if len(described) == count else (Channel(),) * count,
            sizes["T"],
            image.get("Name", ""),
            units.microns(pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "µm")),
            photograph,
            _interval(pixels),
            tuple(filter(Path.is_file, members)),
            number,
            wells.get(image.get("ID", "")) or (named[number] if len(images) > 1 else ""),
            units.posix_seconds(image.findtext("{*}AcquisitionDate")),
            *_stage(pixels, declared),
            depth=sizes["Z"],
        )
        for member in members:
            by_file[member].append(scene)
    return by_file


def _planes(
    data: Element, path: Path, order: str, sizes: dict[str, int]
) -> Iterator[tuple[tuple[int, ...], Page]]:
    """The (time, channel, z) of each page that one TiffData element lists."""
    axes = (order or "XYZCT")[:1:-1]
    grid = [sizes[axis] for axis in axes]
    firsts = [int(data.get(f"First{axis}", 0)) for axis in axes]
    if any(first >= size for first, size in zip(firsts, grid, strict=True)):
        return
    start = int(np.ravel_multi_index(firsts, grid))
    stated = data.get("PlaneCount") or data.get("NumPlanes") or ("IFD" in data.attrib)
    count = min(int(stated) or prod(grid), prod(grid) - start)
    if count > 1:
        count = min(count, path.stat().st_size // SMALLEST_PAGE if path.is_file() else 1)
    places = np.array(np.unravel_index(start + np.arange(count), grid))
    for step, place in enumerate(places[[axes.index(axis) for axis in "TCZ"]].T.tolist()):
        yield tuple(place), Page(path, int(data.get("IFD", 0)) + step)


def _channels(pixels: Element) -> tuple[Channel, ...]:
    return tuple(
        Channel(
            channel.get("Name") or channel.get("Fluor", ""),
            colour_name(*int(channel.get("Color", 0)).to_bytes(5, signed=True)[1:4]),
            float(channel.get("EmissionWavelength", 0)) or None,
        )
        for channel in pixels.findall("{*}Channel")
    )


def _wells(root: Element) -> dict[str, str]:
    return {
        image.get("ID", ""): units.well_at(int(well.get("Row", 0)), int(well.get("Column", 0)))
        for well in root.findall("{*}Plate/{*}Well")
        for image in well.findall("{*}WellSample/{*}ImageRef")
    }


def _interval(pixels: Element) -> float | None:
    clock = {
        int(plane.get("TheT", 0)): float(delta)
        * (units.minutes(60, plane.get("DeltaTUnit", "s")) or 0)
        for plane in pixels.findall("{*}Plane")
        if (delta := plane.get("DeltaT")) and plane.get("TheZ") == plane.get("TheC") == "0"
    }
    return units.mean_interval(clock) or units.minutes(
        pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
    )


def _stage(pixels: Element, planes: int) -> tuple[tuple[float, float] | None, float | None]:
    plane = next(iter(pixels.findall("{*}Plane")), Element("Plane"))
    x, y, z = (
        float(value) * (units.microns(1, plane.get(f"Position{axis}Unit")) or 1)
        if (value := plane.get(f"Position{axis}"))
        else None
        for axis in "XYZ"
    )
    return None if x is None or y is None else (x, y), z if planes == 1 else None
