"""Channel names, pixel size and times, where each maker of TIFF files puts them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from mitoflow.imaging.formats import micro_manager, units
from mitoflow.imaging.scene import RGB, Channel, Scene, colour_name

RESOLUTION_UNITS = {2: 25_400, 3: 10_000, 4: 1000, 5: 1}  # µm
# µm. A larger pixel in inches or centimetres is a printer's, as at 300 dpi, or the camera's own.
COARSEST = 5
HARMONY_TAG = 65500  # its files state the camera's pixel, whatever the objective
ACQUIRED = "acquisition-time-local"
# Programs pass on one another's descriptions in part, which is no reason to refuse the pixels.
MALFORMED = ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError


def described(scene: Scene, file: Any) -> Scene:
    scene = replace(scene, pixel_size=_from_resolution(file))
    readers = {
        "imagej": _imagej,
        "metaseries": _metaseries,
        "stk": _stk,
        "lsm": _lsm,
        "qpi": _qptiff,
    }
    for kind, reader in readers.items():
        if getattr(file.pages.first, f"is_{kind}"):
            with suppress(*MALFORMED):
                scene = reader(scene, file)
    info = str((file.imagej_metadata or {}).get("Info", ""))
    note = micro_manager.note_of(file.pages.first, info)
    with suppress(*MALFORMED):
        scene = micro_manager.with_note(scene, note) if note else scene
    return scene


def _from_resolution(file: Any) -> float | None:
    page, unit = file.pages.first, (file.imagej_metadata or {}).get("unit")
    if not (per_unit := page.resolution[0]) or HARMONY_TAG in page.tags:
        return None
    if unit != "cm" and (size := units.microns(1 / per_unit, unit)):
        return size
    size = RESOLUTION_UNITS.get(3 if unit == "cm" else page.resolutionunit, 0) / per_unit
    return size if 0 < size <= COARSEST else None


def _with_channels(scene: Scene, channels: Sequence[Channel]) -> Scene:
    fits = len(channels) == len(scene.channels) and scene.channels != RGB
    return replace(scene, channels=tuple(channels)) if fits else scene


def _imagej(scene: Scene, file: Any) -> Scene:
    metadata, count = file.imagej_metadata, len(scene.channels)
    labels = np.atleast_1d(metadata.get("Labels", [])).tolist()[:count] or [""] * count
    # Bio-Formats labels planes `c:1/3 - <file name>`, which names no channel.
    names = ["" if re.match(r"[czt]:\d", label) else label for label in labels]
    tables = np.reshape(metadata.get("LUTs", []), (-1, 3, 256))
    colours = [colour_name(*table[:, -1].tolist()) for table in tables]
    colours = colours or [channel.colour for channel in scene.channels]
    interval = units.minutes(metadata.get("finterval"), metadata.get("tunit", "sec"))
    return _with_channels(replace(scene, interval=interval), list(map(Channel, names, colours)))


def _plane_info(page: Any) -> dict[str, Any]:
    description = page.aspage().description
    if not description.startswith("<MetaData>"):
        return {}
    return tifffile.tifffile.metaseries_description_metadata(description).get("PlaneInfo", {})


def _illumination(plane: dict[str, Any]) -> Channel:
    name = plane.get("_IllumSetting_") or plane.get("image-name", "")
    return Channel(str(name), emission=plane.get("wavelength") or None)


def metaseries_axis(file: Any) -> str:
    """What differs between the planes of a MetaSeries stack: C, Z, or nothing that settles it."""
    planes = [_plane_info(page) for page in file.pages]
    if len({plane.get("_IllumSetting_") for plane in planes}) == len(planes):
        return "C"
    steps = np.diff([plane.get("z-position", 0) for plane in planes])
    return "Z" if steps.all() and np.allclose(steps, steps.mean(), 0.2, 0) else ""


def _metaseries(scene: Scene, file: Any) -> Scene:
    planes = [_plane_info(page) for page in file.pages[: len(scene.channels)]]
    plane, label = planes[0], str(planes[0].get("stage-label", ""))
    size = units.microns(plane.get("spatial-calibration-x"), plane.get("spatial-calibration-units"))
    x, y = plane.get("stage-position-x"), plane.get("stage-position-y")
    clock = {
        time: seconds
        for time in {0, scene.times - 1}
        if (seconds := units.posix_seconds(_plane_info(file.pages[time]).get(ACQUIRED)))
    }
    scene = replace(
        scene,
        name=label,
        well=units.wells_named([label])[0],
        pixel_size=size if size and plane.get("spatial-calibration-state", True) else None,
        interval=units.mean_interval(clock),
        acquired=clock.get(0),
        stage=None if x is None or y is None else (x, y),
        focus=plane.get("z-position") if scene.depth == 1 else None,
    )
    return _with_channels(scene, list(map(_illumination, planes)))


def _stk(scene: Scene, file: Any) -> Scene:
    metadata = file.stk_metadata
    size = units.microns(metadata.get("XCalibration"), metadata.get("CalibrationUnits"))
    created = metadata.get("DatetimeCreated")
    seconds = [] if created is None else (created.astype("int64") / 1e9).tolist()
    scene = replace(
        scene,
        pixel_size=size if metadata.get("SpatialCalibration", 1) else None,
        interval=units.mean_interval(dict(enumerate(seconds[: scene.times]))),
        acquired=seconds[0] if seconds else None,
    )
    lit = re.search(r"Illumination: *([^\r\n\0]+)", file.pages.first.description)
    return _with_channels(scene, [Channel(lit[1] if lit else str(metadata.get("Name", "")))])


def _lsm(scene: Scene, file: Any) -> Scene:
    metadata = file.lsm_metadata
    listed, stamps = metadata.get("ChannelColors") or {}, metadata.get("TimeStamps", [])
    colours = [colour_name(*colour[:3]) for colour in listed.get("Colors", [])]
    scene = replace(
        scene,
        pixel_size=units.microns(metadata.get("VoxelSizeX"), "m"),
        interval=units.mean_interval(dict(enumerate(stamps[: scene.times])))
        or units.minutes(metadata.get("TimeIntervall"), "s"),
    )
    return _with_channels(scene, list(map(Channel, listed.get("ColorNames", []), colours)))


def _qptiff(scene: Scene, file: Any) -> Scene:
    channels = []
    for page in file.pages[: len(scene.channels)]:
        root = ElementTree.fromstring(page.aspage().description)
        names = (root.findtext(tag, "").strip() for tag in ("Biomarker", "Name"))
        colour = map(float, (root.findtext("Color") or "0,0,0").split(","))
        channels.append(Channel(" ".join(dict.fromkeys(filter(None, names))), colour_name(*colour)))
    return _with_channels(scene, channels)
