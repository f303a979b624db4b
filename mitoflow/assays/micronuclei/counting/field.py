"""Counting one field."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.micronuclei.counting.classes import classify
from mitoflow.assays.micronuclei.counting.field_quality import describe_quality
from mitoflow.assays.micronuclei.counting.search import Found, Search
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter
from mitoflow.imaging.mapped import brightest
from mitoflow.inputs.source import Source
from mitoflow.nuclei import given, quality
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.measure import Columns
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


def count_field(
    field: Source,
    finder: CellFinder,
    diameter: float,
    settings: CountSettings,
    fixed: bool = False,
    threads: int = 1,
) -> FieldCount:
    """`diameter` is that of like fields. Unless it is `fixed`, this one may get its own.

    The tiles of a scan are shared among `threads`.
    """
    dna, cytoskeleton = field.read_dna(), field.read_cytoskeleton()
    ceiling = brightest(dna)
    outlined, notes, binary = None, [], False
    if field.mask is not None:
        outlined, note, binary = given.separate_objects(given_mask(field))
        notes += [note] if note else []

    search = Search(
        field.label, dna, ceiling, cytoskeleton, outlined, binary, finder, settings, threads
    )
    try:
        found = search.at(diameter)
        if not (fixed or field.pixel_size) and (own := _own_diameter(dna, found, finder)):
            rescaled = search.at(own)
            if rescaled.interphase >= max(MOSTLY_INTERPHASE, found.interphase - 0.1):
                found = rescaled
                notes.append("analysed at its own scale, because the magnification seems to differ")
    except (cv2.error, MemoryError) as error:
        raise MitoflowError(f"{field.label}: cannot be analysed ({error})") from None

    objects, diameter, imaged = found.objects, found.diameter, found.imaged
    distances = quality.ground_distances(objects.nucleus_mask, diameter)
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
        "pixels": dna.size - found.blank_pixels,
        "pixel_size": field.pixel_size,
        "shows_micronuclei": diameter >= settings.least_diameter,
        "cytoskeleton_used": cytoskeleton is not None,
        "note": "; ".join(notes),
    }
    metadata |= describe_quality(
        dna, ceiling, nuclei, micronuclei, distances, imaged, diameter, settings
    )
    for table, name in product((nuclei, micronuclei), WORKING_COLUMNS):
        table.pop(name, None)
    masks = objects.nucleus_mask, objects.micronucleus_mask
    return FieldCount(nuclei, micronuclei, *masks, metadata, dna)


def _own_diameter(dna: Array, found: Found, finder: CellFinder) -> float | None:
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
