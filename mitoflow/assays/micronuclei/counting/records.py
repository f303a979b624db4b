"""A counted field as its record, and its pictures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import COLOURS, MICRONUCLEUS_COLOURS
from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.nuclei.measure import Columns
from mitoflow.reports import pictures
from mitoflow.results.records import Record

MASKS = ("nuclei", "micronuclei")
THUMBNAILS = {"micronucleated": 300, "irregular": 100, "condensed": 30}  # the most for one field
OTHER_THUMBNAILS = 4
THUMBNAIL_DIAMETERS = 2.6


def to_record(count: FieldCount) -> Record:
    tables = {"nuclei": _lists(count.nuclei), "micronuclei": _lists(count.micronuclei)}
    return count.metadata | tables


def _lists(table: Columns) -> dict[str, list[Any]]:
    def listed(name: str, values: Array) -> list[Any]:
        if values.dtype.kind != "f":
            return values.tolist()
        if name == "intensity":  # in the camera's units, which may be tiny
            return [float(f"{value:.5g}") for value in values.tolist()]
        rounded = values.round(2 if name in ("x", "y", "gap") else 4)
        return [None if value != value else value for value in rounded.tolist()]

    return {name: listed(name, values) for name, values in table.items()}


def draw(count: FieldCount, keep: Callable[[str, bytes], None]) -> list[int]:
    """Keep the overlay and the sheet of thumbnails; return the numbers of the nuclei on it."""
    nuclei, dna = count.nuclei, count.dna
    step = max(1, max(dna.shape) // 100)
    black, noise_top = np.quantile(dna[::step, ::step], [0.15, 0.5]).tolist()
    signal = (
        2.2 * np.median(nuclei["intensity"]) if len(nuclei["area"]) else 30 * (noise_top - black)
    )
    white = black + (signal or 1)
    layers = [
        (count.nucleus_mask, [COLOURS[name] for name in nuclei["class"]]),
        (count.micronucleus_mask, [MICRONUCLEUS_COLOURS[s] for s in count.micronuclei["scored"]]),
    ]
    keep("overlay", pictures.overlay(dna, black, white, layers))

    shown = _shown(nuclei["class"])
    if shown.size:
        diameters = disc_diameter(nuclei["area"][shown])
        sides = THUMBNAIL_DIAMETERS * np.maximum(count.metadata["diameter"], 0.8 * diameters)
        places = np.column_stack([nuclei["x"][shown], nuclei["y"][shown], sides])
        keep("sheet", pictures.thumbnail_sheet(dna, black, white, places))
    return (shown + 1).tolist()


def _shown(classes: Array) -> Array:
    """Rows that get a thumbnail: the calls worth checking, and a spread of the rest."""
    chosen = []
    for name in COLOURS:
        rows = np.flatnonzero(classes == name)
        most = min(len(rows), THUMBNAILS.get(name, OTHER_THUMBNAILS))
        chosen.append(rows[((np.arange(most) + 0.5) * len(rows) / max(1, most)).astype(int)])
    return np.concatenate(chosen)
