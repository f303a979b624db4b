"""The manifest of labelled crops and fields."""

import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.cell_cycle.layouts import Item, items
from mitoflow.assays.cell_cycle.settings import CellData
from mitoflow.datasets.manifest import Rule
from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import Channel, naming
from mitoflow.inputs import channels, stains
from mitoflow.statistics.design import comparable
from mitoflow.storage import value_hash


def scan(folder: Path, settings: CellData) -> list[dict[str, Any]]:
    rows = []
    found = items(folder) if folder.is_dir() else []
    classes = {comparable(old): new for new, joined in settings.classes.items() for old in joined}
    for item in found:
        row = {"item": f"{folder.name}/{item.name}", "group": item.group or item.name}
        try:
            with naming(item.name):
                rows.append(
                    row | {"split": item.split, "fault": ""} | _metadata(item, settings, classes)
                )
        except MitoflowError as error:
            rows.append(row | {"split": item.split, "fault": str(error)})
    sound = [row for row in rows if not row["fault"]]
    for column in ("crop_size", "channel_names"):
        usual = Counter(row[column] for row in sound if row[column]).most_common(1)
        for row in sound:
            unusual = row[column] and row[column] != usual[0][0]
            row[f"other_{column}"] = f"{row[column]}, not {usual[0][0]}" if unusual else ""
    return rows


def _metadata(item: Item, settings: CellData, classes: dict[str, str]) -> dict[str, Any]:
    pixels, names = item.load(), item.channels
    if settings.channels and not any(name in settings.channels for name in names):
        if len(names) != len(settings.channels):
            raise MitoflowError(
                f"it has {len(names)} channel(s), and data.channels names {len(settings.channels)}"
            )
        names = settings.channels
    known = [Channel(name) for name in names]
    by_marker = bool(settings.marker) and not item.label and not item.points
    if not (by_marker or item.label or item.points):
        raise MitoflowError("it has no class; sort it into a folder, or set data.marker")
    marker = None
    if by_marker or channels.matching(known, settings.marker or "\0"):
        marker = names[channels.choose(known, settings.marker or "", "data.marker")]
    dna = None
    if settings.dna:
        dna = names[channels.choose(known, settings.dna, "data.dna")]
    elif item.whole or sum(stains.mentions(stains.DNA_STAINS, name) for name in names) == 1:
        dna = names[channels.choose_dna(known, "", "data.dna")]

    def joined(label: str) -> str:
        return classes.get(comparable(label), label)

    points = [(x, y, joined(label)) for x, y, label in item.points]
    if any(not (0 <= x < pixels.shape[2] and 0 <= y < pixels.shape[1]) for x, y, _ in points):
        raise MitoflowError("a labelled point lies outside it")
    content = hashlib.sha256(pixels.astype(np.float32).tobytes()).hexdigest()
    return {
        "content_hash": content,
        "files_hash": value_hash(content, item.label, item.points, item.pixel_size),
        "label": joined(item.label),
        "points": points,
        "channels": names,
        "channel_names": ", ".join(sorted(names)),
        "dna": dna,
        "pixel_size": item.pixel_size,
        "marker": marker,
        "marker_classes": settings.marker_classes if by_marker else None,
        "wanted_classes": list(settings.classes),
        "crop_size": "" if item.whole else f"{pixels.shape[2]} x {pixels.shape[1]} px",
        "blank": not np.isfinite(pixels).all() or not np.ptp(pixels, axis=(1, 2)).any(),
    }


def rules(settings: CellData) -> list[Rule]:
    return [
        Rule("other_crop_size", "crops are of mixed sizes", allowed=[""]),
        Rule("other_channel_names", "the channels differ between images", allowed=[""]),
        Rule("blank", "the image is blank, or not numbers", allowed=[False]),
    ]
