"""What the page is given to show a field's nuclei, and why each got its class."""

from collections.abc import Callable

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import (
    COLOURS,
    MICRONUCLEUS_COLOURS,
    SCORED,
    probability_of_any,
)
from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging.mapped import every
from mitoflow.reports.evidence import Evidence, Mark
from mitoflow.reports.pictures import outlined
from mitoflow.reports.views import Plane, View, keep_view
from mitoflow.results.records import Record, Row, rows_of

CARD_DIAMETERS = 2.8
HEADROOM = 3.8  # white, in typical nuclei; condensed chromatin must still show its shape
SURE = 0.9
# A speck that was turned down for one of these is where a missed micronucleus most often is.
NEAR_MISSES = ("unsure", "too small", "too large", "too bright")


def keep_pictures(count: FieldCount, keep: Callable[[str, bytes], None]) -> View:
    nuclei, dna = count.nuclei, count.dna
    step = max(1, max(dna.shape) // 100)
    black, noise_top = np.quantile(every(dna, step), [0.15, 0.5]).tolist()
    signal = (
        HEADROOM * np.median(nuclei["intensity"])
        if len(nuclei["area"])
        else 50 * (noise_top - black)
    )
    plane = Plane(dna, black, black + (signal or 1), "DNA")
    layers = [
        (count.nucleus_mask, [COLOURS[name] for name in nuclei["class"]]),
        (count.micronucleus_mask, [MICRONUCLEUS_COLOURS[s] for s in count.micronuclei["scored"]]),
    ]
    keep("overlay", outlined(plane.whole, layers))
    return keep_view(
        keep,
        [plane],
        CARD_DIAMETERS * count.metadata["diameter"],
        count.metadata["pixel_size"],
        outlines=count.nucleus_mask,
        marks=count.micronucleus_mask,
    )


def evidence(record: Record, nuclei: list[Row]) -> Evidence:
    """A score is the network's confidence that a nucleus has, or has not, a micronucleus."""
    specks = list(rows_of(record["micronuclei"], ""))
    weighed = [
        row for row in specks if row["not_scored"] in ("", "unsure") and row.get("confidence")
    ]
    confidence, parents = ([row[key] for row in weighed] for key in ("confidence", "nucleus"))
    of_any = probability_of_any(np.array(confidence), np.array(parents, int), len(nuclei))[1:]
    nearly = {row["nucleus"] for row in specks if row["not_scored"] in NEAR_MISSES}
    scores, doubtful = [], []
    for row, probability in zip(nuclei, of_any.tolist(), strict=True):
        found, judged = row["original_class"] == "micronucleated", row["original_class"] in SCORED
        scores.append((probability if found else 1 - probability) if probability else None)
        doubtful.append(0 < probability < SURE if found else judged and row["nucleus"] in nearly)
    microns = record["pixel_size"]
    areas = [row["area"] * (microns or 1) ** 2 for row in nuclei]
    details = {
        "Phenotype": [row.get("phenotype") for row in nuclei],
        f"Area ({'µm²' if microns else 'px'})": [round(area) for area in areas],
    }
    for name in record.get("markers", ()):
        details[f"{name} (mean)"] = [row.get(f"{name}_mean") for row in nuclei]
    marks = [_mark(row, nuclei) for row in specks]
    return Evidence(scores=scores, doubtful=doubtful, details=details, marks=marks)


def _mark(speck: Row, nuclei: list[Row]) -> Mark:
    owner = speck["nucleus"] or 0
    scored = bool(speck["scored"] and owner) and nuclei[owner - 1]["class"] == "micronucleated"
    measures = []
    if size := speck.get("relative_diameter"):
        measures.append(f"{size:.2f} × the nuclear diameter")
    if speck.get("confidence") is not None:
        measures.append(f"confidence {speck['confidence']:.3f}")
    verdict = "a micronucleus" if scored else f"not scored: {speck['not_scored'] or 'review'}"
    label = f"{verdict} ({', '.join(measures)})" if measures else verdict
    centre = None if speck["area"] else (speck["x"], speck["y"])
    return Mark(owner, label, MICRONUCLEUS_COLOURS[scored], scored, centre)
