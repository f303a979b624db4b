"""Counting one field."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.micronuclei.counting.classes import classify
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter
from mitoflow.imaging.layers import stained_region
from mitoflow.imaging.levels import level
from mitoflow.imaging.tiles import Tile
from mitoflow.inputs.source import Source
from mitoflow.nuclei import given
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.measure import Columns, Objects, measure
from mitoflow.nuclei.scans import over_tiles, tiles_for
from mitoflow.results.given import given_mask

FULL_SCALES = {2**bits - 1 for bits in range(8, 17)}
OFF_SCALE = 1.8  # nuclei this much larger or smaller than the acquisition's get a note


@dataclass(frozen=True)
class FieldCount:
    nuclei: Columns
    micronuclei: Columns
    nucleus_mask: Runs
    micronucleus_mask: Runs
    facts: dict[str, Any]
    dna: Array


def count_field(
    field: Source, detector: Detector, diameter: float, settings: CountSettings
) -> FieldCount:
    dna = field.read_dna()
    cytoskeleton = field.read_cytoskeleton()
    ceiling = dna.max()
    shows_micronuclei = diameter >= settings.least_diameter
    outlined, notes, binary = None, [], False
    if field.mask is not None:
        outlined, note, binary = given.separate_objects(given_mask(field))
        notes += [note] if note else []

    def analyse(tile: Tile) -> Objects:
        levelled = level(dna[tile.window], diameter)
        found = detector.detect(levelled, diameter)
        if outlined is not None:
            nuclei = outlined[tile.window].copy()
            nuclei = given.split_like(nuclei, found.nuclei) if binary else nuclei
            micronuclei = given.without_whole_nuclei(found.micronuclei, nuclei)
            found = replace(found, nuclei=nuclei, micronuclei=micronuclei)
        if not shows_micronuclei:
            found.micronuclei[:] = 0
        flags = {"saturated": dna[tile.window] == ceiling}
        if cytoskeleton is not None:
            flags["cytoskeleton"] = stained_region(cytoskeleton[tile.window], diameter)
        return measure(found, levelled, diameter, flags)

    try:
        objects = over_tiles(tiles_for(dna.shape, diameter), analyse, diameter)
    except (cv2.error, MemoryError) as error:
        raise MitoflowError(f"{field.label}: cannot be analysed ({error})") from None
    nuclei, micronuclei = classify(objects.nuclei, objects.micronuclei, diameter, settings)

    areas, whole = nuclei["area"], ~nuclei["border"]
    if binary and outlined is not None and len(areas) > 1:
        notes.append(f"the mask is binary: its {outlined.max()} blobs hold {len(areas)} nuclei")
    if not shows_micronuclei:
        notes.append(
            f"nuclei are {diameter:.0f} px across, and micronuclei do not show under "
            f"{settings.least_diameter:g} px"
        )
    own = disc_diameter(np.median(areas[whole])) if whole.sum() >= 3 else diameter
    if not 1 / OFF_SCALE < own / diameter < OFF_SCALE:
        notes.append(
            f"nuclei are {own:.0f} px across here and {diameter:.0f} px in like fields; "
            "if the magnification differs, count these fields apart"
        )
    saturated = nuclei.pop("saturated")
    facts = {
        "diameter": diameter,
        "pixels": dna.size,
        "pixel_size": field.pixel_size,
        "shows_micronuclei": shows_micronuclei,
        "cytoskeleton_used": cytoskeleton is not None,
        "sharpness": float(np.median(nuclei["sharpness"][whole])) if whole.any() else None,
        "saturated": _saturated_share(dna, ceiling, saturated, areas),
        "note": "; ".join(notes),
    }
    del nuclei["sharpness"]
    masks = objects.nucleus_mask, objects.micronucleus_mask
    return FieldCount(nuclei, micronuclei, *masks, facts, dna)


def _saturated_share(dna: Array, ceiling: Any, shares: Array, areas: Array) -> float:
    """Of the nuclei's pixels; or of the field's, if more, as when glare hides every nucleus."""
    sample = dna[::4, ::4]
    # Without noise a drawn or thresholded nucleus is flat too, so the top must be a camera's.
    clipped = dna.dtype.kind == "u" and ceiling >= 255 and int(ceiling) | 15 in FULL_SCALES
    if not clipped:
        return 0.0
    in_nuclei = float(np.average(shares, weights=areas)) if len(areas) else 0.0
    return max(in_nuclei, float(np.mean(sample == ceiling)))
