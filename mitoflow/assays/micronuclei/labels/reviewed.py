"""What a person decided about the nuclei of a counted field, as labels for both networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.micronuclei.labels.layouts import CROP_LABELS, UNREVIEWED
from mitoflow.imaging import Array
from mitoflow.imaging.resample import squares
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.nuclei.maps import nearest_label
from mitoflow.results.analysis import REJECTED
from mitoflow.results.records import Record, Row, rows_of
from mitoflow.results.review import ERASED

CROP_LABEL_OF = {
    "normal": "interphase",
    "irregular": "polylobed",
    "condensed": "condensed",
    "micronucleated": "uncondensed",
}
SILENT_ON_MICRONUCLEI = ("interphase", "polylobed", "border", "no_cytoskeleton")
JUDGED_REACH = 0.5  # diameters from a nucleus, within which a call on it tells of micronuclei
POINTED_RADIUS = 0.09  # diameters; of a micronucleus that a person only pointed at


def _call(nucleus: Row) -> str:
    return REJECTED if nucleus["class"] == REJECTED else nucleus.get("decision") or nucleus["class"]


def crops(
    image: Array, record: Record, nuclei: Sequence[Row], most_unreviewed: int
) -> Iterator[tuple[str, int, Array]]:
    """The label, number and pixels of each nucleus that was judged, and of some that were not."""
    calls = ((CROP_LABEL_OF.get(_call(row), _call(row)), row) for row in nuclei if row["decided"])
    chosen = [(label, row) for label, row in calls if label in CROP_LABELS]
    if not chosen:
        return
    others = [row for row in nuclei if not row["decided"] and row["class"] in CROP_LABEL_OF]
    chosen += [(UNREVIEWED, row) for row in others[:: len(others) // most_unreviewed + 1]]
    centres = np.array([(row["x"], row["y"]) for _, row in chosen])
    side, ground = round(CROP_DIAMETERS * record["diameter"]), np.quantile(image[::4, ::4], 0.15)
    for (label, row), crop in zip(chosen, squares(image, centres, side, ground), strict=True):
        yield label, row["nucleus"], crop


@dataclass
class Masks:
    """Label images, (Y, X), which hold where `known` is true."""

    nuclei: Array
    micronuclei: Array
    known: Array


def with_calls(masks: Masks, record: Record, nuclei: Sequence[Row]) -> int:
    """Bring `masks` into line with the calls. Return how many micronuclei had no place."""
    diameter, specks = record["diameter"], list(rows_of(record["micronuclei"], ""))
    pointed_at = {speck["nucleus"] for speck in specks if speck.get("added")}
    decided = [
        row
        for row in nuclei
        if row["decided"]
        and (_call(row) not in SILENT_ON_MICRONUCLEI or row["nucleus"] in pointed_at)
    ]
    if not decided or not masks.nuclei.any():
        return 0
    owners = nearest_label(masks.nuclei)
    marks = nearest_label(masks.micronuclei) if masks.micronuclei.any() else masks.micronuclei
    gaps = cv2.distanceTransform((masks.nuclei == 0).view(np.uint8), cv2.DIST_L2, 3)
    territories, unplaced = np.where(gaps <= JUDGED_REACH * diameter, owners, 0), 0
    for row in decided:
        number, held = _at(owners, row), [s for s in specks if s["nucleus"] == row["nucleus"]]
        real = _real(held) if row["class"] == "micronucleated" else []
        judged = (territories == number).astype(np.uint8)
        for speck in (speck for speck in held if speck["not_scored"] != ERASED):
            place = round(speck["x"]), round(speck["y"])
            cv2.circle(judged, place, round(0.3 * diameter), 1, cv2.FILLED)
            if speck["area"] is None and speck in real:
                radius, new = round(POINTED_RADIUS * diameter), int(masks.micronuclei.max()) + 1
                cv2.circle(masks.micronuclei, place, max(1, radius), new, cv2.FILLED)
            elif speck["area"] is not None and speck not in real:
                masks.micronuclei[masks.micronuclei == _at(marks, speck)] = 0
        # A rejected object may be debris or a clump, and a micronucleus may be anywhere around.
        lost = row["class"] == "micronucleated" and not real
        masks.known[judged > 0] = not (lost or row["class"] == REJECTED)
        unplaced += lost
        if row["class"] == REJECTED:
            masks.nuclei[masks.nuclei == number] = 0
    return unplaced


def _at(labels: Array, row: Row) -> int:
    return int(labels[round(row["y"]), round(row["x"])])


def _real(specks: list[Row]) -> list[Row]:
    """Of a micronucleated nucleus: those that were scored or pointed at, or else the likeliest."""
    found = [speck for speck in specks if speck["not_scored"] != ERASED]
    likeliest = sorted(found, key=lambda speck: speck.get("confidence") or 0)[-1:]
    return [speck for speck in found if speck["scored"]] or likeliest
