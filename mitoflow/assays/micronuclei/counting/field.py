"""Counting one field."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.micronuclei.counting.classes import classify
from mitoflow.assays.micronuclei.counting.field_quality import describe_quality
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter
from mitoflow.imaging.layers import stained_region
from mitoflow.imaging.levels import level
from mitoflow.imaging.tiles import Tile
from mitoflow.inputs.source import Source
from mitoflow.nuclei import given, quality
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.measure import Columns, Objects, measure
from mitoflow.nuclei.scans import over_tiles, tiles_for
from mitoflow.nuclei.traces import traces
from mitoflow.results.given import given_mask

OTHER_MAGNIFICATION = 1.55  # a drug seldom changes the diameter of interphase nuclei by so much
MOSTLY_INTERPHASE = 0.7
FEWEST_TO_RESCALE = 5
WORKING_COLUMNS = (
    "saturated",
    "sharpness",
    "blur",
    "noise",
    "contact",
    "other_stain",
    "plausible",
    "least_confidence",
)


@dataclass(frozen=True)
class FieldCount:
    nuclei: Columns
    micronuclei: Columns
    nucleus_mask: Runs
    micronucleus_mask: Runs
    metadata: dict[str, Any]
    dna: Array


@dataclass(frozen=True)
class _Found:
    objects: Objects
    diameter: float
    margin: list[tuple[Tile, Array]]  # for each tile that has one, within its core

    @property
    def interphase(self) -> float:
        """Its frequency among the whole objects; where the scale is far too large, specks count."""
        nuclei, specks = self.objects.nuclei, self.objects.micronuclei
        whole, alone = ~nuclei["border"], np.sum(specks["nucleus"] == 0)
        return np.sum(nuclei["phenotype"][whole] == "interphase") / max(1, whole.sum() + alone)


def count_field(
    field: Source, finder: CellFinder, diameter: float, settings: CountSettings, fixed: bool = False
) -> FieldCount:
    """`diameter` is that of like fields. Unless it is `fixed`, this one may get its own."""
    dna, cytoskeleton = field.read_dna(), field.read_cytoskeleton()
    ceiling = dna.max()
    outlined, notes, binary = None, [], False
    if field.mask is not None:
        outlined, note, binary = given.separate_objects(given_mask(field))
        notes += [note] if note else []

    def find(diameter: float) -> _Found:
        margin = []

        def analyse(tile: Tile) -> Objects:
            levelled = level(dna[tile.window], diameter)
            found = finder.detector.detect(levelled, diameter)
            if outlined is not None:
                if not outlined.any() and len(np.unique(found.nuclei)) > 3:
                    raise MitoflowError(f"{field.label}: it shows nuclei, but its mask is empty")
                nuclei = outlined[tile.window].copy()
                nuclei = given.split_like(nuclei, found.nuclei) if binary else nuclei
                micronuclei = given.without_whole_nuclei(found.micronuclei, nuclei)
                found = replace(found, nuclei=nuclei, micronuclei=micronuclei)
            found = finder.name(found, levelled, diameter, join=outlined is None)
            if diameter < settings.least_diameter:
                found.micronuclei[:] = 0
            flags = {"saturated": dna[tile.window] == ceiling}
            if cytoskeleton is not None:
                flags["cytoskeleton"] = stained_region(cytoskeleton[tile.window], diameter)
            objects = measure(found, levelled, diameter, flags)
            centres = np.column_stack([objects.nuclei["x"], objects.nuclei["y"]])
            objects.nuclei["blur"] = quality.edge_blur(
                levelled.pixels, found.nuclei, centres, diameter
            )
            if (logits := found.micronucleus_logits) is not None:
                objects.nuclei["trace"] = traces(logits, objects.nucleus_mask, diameter)
            if levelled.margin is not None:
                margin.append((tile, levelled.margin[tile.core_in_window]))
            return objects

        return _Found(
            over_tiles(tiles_for(dna.shape, diameter), analyse, diameter), diameter, margin
        )

    try:
        found = find(diameter)
        if not (fixed or field.pixel_size) and (own := _own_diameter(dna, found, finder)):
            rescaled = find(own)
            if rescaled.interphase >= max(MOSTLY_INTERPHASE, found.interphase - 0.1):
                found = rescaled
                notes.append("analysed at its own scale, because the magnification seems to differ")
    except (cv2.error, MemoryError) as error:
        raise MitoflowError(f"{field.label}: cannot be analysed ({error})") from None

    objects, diameter = found.objects, found.diameter
    distances = quality.ground_distances(objects.nucleus_mask, diameter)
    imaged = _imaged(found.margin, dna.shape, distances.shape)
    if outlined is None and (why := quality.why_not_dna(dna, objects.nuclei, distances, imaged)):
        raise MitoflowError(
            f"{field.label}: shows no fluorescent nuclei: {why}. Name the DNA channel with --dna"
        )
    nuclei, micronuclei = classify(objects.nuclei, objects.micronuclei, diameter, settings)

    if binary and outlined is not None and (count := len(nuclei["area"])) > 1:
        notes.append(f"the mask is binary: its {outlined.max()} regions contain {count} nuclei")
    if diameter < settings.least_diameter:
        notes.append(
            f"nuclei are {diameter:.0f} px across, and micronuclei cannot be detected below "
            f"{settings.least_diameter:g} px"
        )
    metadata = {
        "diameter": diameter,
        "pixels": dna.size - sum(int(blank.sum()) for _, blank in found.margin),
        "pixel_size": field.pixel_size,
        "shows_micronuclei": diameter >= settings.least_diameter,
        "cytoskeleton_used": cytoskeleton is not None,
        "note": "; ".join(notes),
    }
    metadata |= describe_quality(dna, nuclei, micronuclei, distances[imaged], diameter, settings)
    for table, name in product((nuclei, micronuclei), WORKING_COLUMNS):
        table.pop(name, None)
    masks = objects.nucleus_mask, objects.micronucleus_mask
    return FieldCount(nuclei, micronuclei, *masks, metadata, dna)


def _own_diameter(dna: Array, found: _Found, finder: CellFinder) -> float | None:
    """A second estimate, if the first count looks off and that estimate is far from the first."""

    def far(diameter: float, factor: float) -> bool:
        return not 1 / factor < diameter / found.diameter < factor

    nuclei = found.objects.nuclei
    if len(nuclei["area"]) + len(found.objects.micronuclei["area"]) < FEWEST_TO_RESCALE:
        return None
    if found.interphase >= MOSTLY_INTERPHASE and not far(
        disc_diameter(np.median(nuclei["area"][~nuclei["border"]])), 1.35
    ):
        return None
    own = find_diameter([dna], finder)
    return own if own and far(own, OTHER_MAGNIFICATION) else None


def _imaged(
    margin: list[tuple[Tile, Array]], shape: tuple[int, ...], grid: tuple[int, ...]
) -> Array:
    """On a coarse grid, False in the margin and just beside it."""
    blank = np.zeros(grid, np.uint8)
    for tile, part in margin:
        rows, columns = (
            np.arange(core.start * size // whole, -(-core.stop * size // whole))
            for core, size, whole in zip(tile.core, grid, shape, strict=True)
        )
        shrunk = cv2.resize(
            part.view(np.uint8) * 255, (len(columns), len(rows)), None, 0, 0, cv2.INTER_AREA
        )
        blank[np.ix_(rows, columns)] |= shrunk
    return cv2.dilate(blank, np.ones((5, 5), np.uint8)) == 0
