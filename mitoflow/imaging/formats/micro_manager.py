"""Micro-Manager's stacks: a file for each position or for all, continued in `_1`, `_2` at 4 GB."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import tifffile

from mitoflow.imaging.formats import units
from mitoflow.imaging.formats.tiff_pages import Page, page_in, reading_pages
from mitoflow.imaging.scene import RGB, Channel, Scene, colour_name

PLANE_TAG = 51123


def scenes(path: Path, file: Any) -> list[Scene]:
    summary, first = file.micromanager_metadata["Summary"], file.pages.first
    # Each row of an index is a channel, slice, frame, position and offset.
    positions: dict[int, dict[tuple[int, int, int], Page]] = {
        row[3]: {} for row in sorted(_index(path), key=lambda row: row[3])
    }
    for part in _parts(path):
        for channel, z, time, position, offset in _index(part):
            if position in positions:
                positions[position][time, channel, z] = Page(part, offset=offset)
    # Numbered over all positions, so that one which lacks a channel does not shift the rest.
    numbers = range(1 + max((c for planes in positions.values() for _, c, _ in planes), default=0))
    names = dict(enumerate(summary.get("ChNames") or []))
    colours = dict(enumerate(summary.get("ChColors") or []))
    channels = tuple(
        Channel(names.get(n, ""), colour_name(*int(colours.get(n, 0)).to_bytes(5, signed=True)[2:]))
        for n in numbers
    )
    found = []
    for position, planes in positions.items():
        pages = defaultdict(list)
        for (time, channel, _), page in sorted(planes.items()):
            pages[time, channel].append(page)
        depths = [
            max((len(s) for (_, c), s in pages.items() if c == n), default=1) for n in numbers
        ]
        start, end = min(planes), max(p for p in planes if p[1:] == min(planes)[1:])
        notes = {place[0]: _note_at(planes[place]) for place in (start, end)}
        clock = {
            time: float(note["ElapsedTime-ms"]) / 1000
            for time, note in notes.items()
            if "ElapsedTime-ms" in note
        }
        scene = Scene(
            (first.imagelength, first.imagewidth),
            str(first.dtype),
            partial(reading_pages, dict(pages), depths, first.samplesperpixel),
            RGB if first.samplesperpixel > 1 else channels,
            max(planes)[0] + 1,
            _listed_name(summary, position),
            units.microns(summary.get("PixelSize_um"), "um"),
            first.samplesperpixel > 1,
            units.mean_interval(clock) or units.minutes(summary.get("Interval_ms"), "ms"),
            tuple(dict.fromkeys(page.path for page in planes.values())),
            position,
            depth=max(depths),
        )
        labelled = re.search(r"_MMStack_(.*?)\.ome", scene.files[0].name)
        scene = replace(scene, name=scene.name or (labelled[1] if labelled else ""))
        found.append(with_note(scene, notes[start[0]]))
    return found


def _index(path: Path) -> list[list[int]]:
    with path.open("rb") as stream:
        index = tifffile.read_micromanager_metadata(stream, {"IndexMap"}).get("IndexMap")
    return [] if index is None else [row for row in index.tolist() if row[4]]


def _parts(path: Path) -> list[Path]:
    """A position's own name may end in a number too, so the index decides what belongs."""
    name = re.fullmatch(r"(.*?)(_\d+)?((?:\.ome)?\.\w+)", path.name)
    assert name
    stem = name[1] if path.with_name(name[1] + name[3]).is_file() else name[1] + (name[2] or "")
    later = (path.with_name(f"{stem}_{number}{name[3]}") for number in count(1))
    parts = [path.with_name(stem + name[3]), *takewhile(Path.is_file, later)]
    # Two acquisitions that were saved as `a` and `a_1` hold the same places.
    places = [tuple(row[:4]) for part in parts for row in _index(part)]
    return parts if path in parts and len(places) == len(set(places)) else [path]


def _listed_name(summary: dict[str, Any], position: int) -> str:
    listed = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    return str(listed[position].get("Label", "")) if position < len(listed) else ""


def _note_at(page: Page) -> dict[str, Any]:
    with tifffile.TiffFile(page.path) as file:
        return note_of(page_in(file, page))


def note_of(page: Any, info: str = "") -> dict[str, Any]:
    """What Micro-Manager noted of one plane: in a tag of its own, or as ImageJ's `Info`."""
    note = page.tags.valueof(PLANE_TAG)
    if not note and info.lstrip().startswith("{"):
        try:
            note = json.loads(info)
        except ValueError:
            return {}
    return note if isinstance(note, dict) else {}


def with_note(scene: Scene, note: dict[str, Any]) -> Scene:
    name = str(note.get("PositionName") or scene.name)
    x, y, z = (note.get(f"{axis}PositionUm") for axis in "XYZ")
    channels, listed = scene.channels, note.get("Summary", {}).get("ChNames", [])
    stain = note.get("Channel") or dict(enumerate(listed)).get(note.get("ChannelIndex", -1))
    if stain and len(channels) == 1 and not channels[0].name:
        channels = (replace(channels[0], name=str(stain)),)
    return replace(
        scene,
        name=name,
        well=units.wells_named([name])[0],
        channels=channels,
        pixel_size=units.microns(note.get("PixelSizeUm"), "um") or scene.pixel_size,
        acquired=units.posix_seconds(note.get("ReceivedTime") or note.get("Time")),
        stage=None if x is None or y is None else (float(x), float(y)),
        focus=None if z is None or scene.depth > 1 else float(z),
    )
