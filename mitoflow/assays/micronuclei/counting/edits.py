"""A field's record after a person has edited its masks, or pointed at a missed micronucleus.

Rows keep their places, so numbers stay as they were: what was erased is rejected, and what was
drawn is appended. No image is read, so a drawn object has a place and an area and no more.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter, on_border, pieces
from mitoflow.nuclei.measure import nearest_nuclei
from mitoflow.reports.views import with_outlines
from mitoflow.results.analysis import MISSED, REJECTED
from mitoflow.results.decisions import SAME_OBJECT, distance
from mitoflow.results.records import Record, Row, append_row, columns_of, rows_of
from mitoflow.results.review import ERASED, RESHAPED

LEAST_DRAWN = 0.08  # of a typical nucleus's area; less is what an eraser has left behind
ROUNDING = 0.02  # px; a scan's centres were summed tile by tile


def take_masks(record: Record, masks: Mapping[str, Array], settings: CountSettings) -> None:
    nuclei, micronuclei = (list(rows_of(record[kind], "")) for kind in ("nuclei", "micronuclei"))
    for row in nuclei:
        row["original_class"] = row["class"]
    least = LEAST_DRAWN * np.pi * record["diameter"] ** 2 / 4
    # A micronucleus that is painted over a nucleus is no part of it.
    nucleus_ids = _follow(nuclei, masks["nuclei"] * (masks["micronuclei"] == 0), least)
    micronucleus_ids = _follow(micronuclei, masks["micronuclei"], 0)

    at_edge = set(on_border(nucleus_ids).tolist())
    for number, row in enumerate(nuclei, 1):
        if "class" not in row:
            row |= {"class": "normal", "original_class": MISSED, "phenotype": "interphase"}
        if row.get(ERASED):
            row["class"] = REJECTED
        elif row.get(RESHAPED) and (number in at_edge or row["class"] == "border"):
            row["class"] = "border" if number in at_edge else "normal"
    marks = Runs.of(micronucleus_ids)
    parents, gaps = nearest_nuclei(nucleus_ids, micronucleus_ids, marks.boxes(), record["diameter"])
    parents *= gaps <= settings.farthest_micronucleus * record["diameter"]
    for number, parent, gap in zip(np.unique(marks.ids), parents.tolist(), gaps, strict=True):
        _score(micronuclei[number - 1], parent, round(float(gap), 2), nuclei)
    for row in (row for row in micronuclei if row.get(ERASED)):
        row |= {"scored": False, "not_scored": ERASED}
    _count(nuclei, micronuclei)

    more = {"nuclei": ("original_class", RESHAPED, ERASED), "micronuclei": ()}
    for kind, rows in (("nuclei", nuclei), ("micronuclei", micronuclei)):
        record[kind] = columns_of(rows, [*record[kind], *more[kind]])
    if "view" in record:
        record["view"] = with_outlines(record["view"], Runs.of(nucleus_ids), marks)


def _follow(rows: list[Row], ids: Array, least_area: float) -> Array:
    """Bring `rows` into line with a mask; return the mask with id i for row i, from 1.

    Ids count for nothing, since editors renumber them, or paint all that is new with one.
    """
    as_recorded = {_key(row): number for number, row in enumerate(rows, 1)}
    followed, rest = np.zeros(ids.shape, np.int32), ids
    # An untouched object may be in several pieces, as a cell in mitosis is.
    for split in (False, True):
        labels = pieces(rest, diagonal=len(np.unique(ids)) > 2) if split else _dense(rest)
        shapes = _shapes(labels)
        numbers = np.array([0, *(as_recorded.pop(_key(shape), 0) for shape in shapes)])
        followed += numbers[labels]
        rest = np.where(followed, 0, rest)
    changed = {label: shape for label, shape in enumerate(shapes, 1) if not numbers[label]}
    numbers[:] = 0
    for number in sorted(as_recorded.values(), key=lambda number: -rows[number - 1]["area"]):
        row = rows[number - 1]
        label = _successor(row, changed, labels, least_area)
        if label:
            numbers[label] = number
            shape, centre = changed.pop(label), {axis: row[axis] for axis in "xy"}
            if shape["area"] != row["area"] or distance(shape, centre) > ROUNDING:
                row |= shape | {RESHAPED: True, "solidity": None, "notch": None}
        else:
            row[ERASED] = True
    painted = np.zeros(len(numbers), int)
    painted[labels[labels > 0]] = ids[labels > 0]
    for label in sorted(changed, key=lambda label: painted[label]):  # the order of drawing
        if changed[label]["area"] >= least_area:
            rows.append(changed[label] | {RESHAPED: True})
            numbers[label] = len(rows)
    return followed + numbers[labels]


def _successor(row: Row, changed: Mapping[int, Row], labels: Array, least_area: float) -> int:
    """The changed piece under the row's centre, or the largest within its radius; else 0."""
    place, radius = {axis: row[axis] for axis in "xy"}, disc_diameter(row["area"]) / 2
    under = labels[round(row["y"]), round(row["x"])] if _inside(place, labels.shape) else 0
    near = [
        label
        for label, shape in changed.items()
        if (label == under or distance(shape, place) <= radius)
        and shape["area"] >= min(least_area, row["area"] / 2)
    ]
    return max(near, key=lambda label: (label == under, changed[label]["area"]), default=0)


def _dense(ids: Array) -> Array:
    return np.searchsorted(np.union1d(0, ids), ids)


def _shapes(labels: Array) -> list[Row]:
    runs = Runs.of(labels)
    areas, (xs, ys) = runs.areas()[1:], runs.centres().T
    columns = xs.round(2).tolist(), ys.round(2).tolist(), areas.astype(int).tolist()
    return [{"x": x, "y": y, "area": area} for x, y, area in zip(*columns, strict=True)]


def _key(row: Row) -> tuple[float, float, int]:
    return row["x"], row["y"], row["area"]


def _score(micronucleus: Row, parent: int, gap: float, nuclei: list[Row]) -> None:
    """What a person drew is a micronucleus. Another keeps the verdict on its own look."""
    why = "" if micronucleus.get(RESHAPED) else micronucleus["not_scored"]
    if "parent" in why and parent == micronucleus["nucleus"] and not _is_new(parent, nuclei):
        return
    if not why or "parent" in why:
        holder = nuclei[parent - 1]["class"] if parent else ""
        why = "" if holder in SCORED else f"parent {holder}" if holder else "no parent"
    micronucleus |= {"nucleus": parent, "scored": not why, "not_scored": why}
    micronucleus |= {"gap": gap, "touching": bool(parent) and gap < 0.5}


def _is_new(parent: int, nuclei: list[Row]) -> bool:
    return bool(parent and nuclei[parent - 1].get(RESHAPED))


def _count(nuclei: list[Row], micronuclei: list[Row]) -> None:
    parents = np.array([row["nucleus"] for row in micronuclei if row["scored"]], int)
    for row, held in zip(nuclei, np.bincount(parents, minlength=len(nuclei) + 1)[1:], strict=True):
        row["micronuclei"] = int(held)
        if held:
            row["class"] = "micronucleated"
        elif row["class"] == "micronucleated":
            row["class"] = "irregular" if row.get("phenotype") == "polylobed" else "normal"


def _inside(place: Mapping[str, Any], shape: tuple[int, ...]) -> bool:
    return 0 <= round(place["y"]) < shape[0] and 0 <= round(place["x"]) < shape[1]


def add_micronucleus(
    record: Record, nuclei: list[Row], place: Mapping[str, Any], settings: CountSettings
) -> None:
    """It belongs to the nucleus that `place` numbers, or else to the nearest."""
    centre, table = {axis: place[axis] for axis in "xy"}, record["micronuclei"]
    where = f"x {centre['x']:g}, y {centre['y']:g} of {place['field']}"

    def gap(row: Row) -> float:
        return distance(row, centre) - disc_diameter(row["area"]) / 2

    if not record["shows_micronuclei"]:
        raise MitoflowError(f"the nuclei of {place['field']} are too small to score micronuclei")
    if "view" in record and not _inside(centre, record["view"]["shape"]):
        raise MitoflowError(f"{where} is outside the image")
    named = [row for row in nuclei if str(row["nucleus"]) == place["number"]]
    present = [row for row in nuclei if row["class"] != REJECTED]
    parent = min(named if place["number"] else present, key=gap, default=None)
    if not parent or gap(parent) > (settings.farthest_micronucleus + 0.5) * record["diameter"]:
        raise MitoflowError(f"no nucleus {place['number']}".strip() + f" is near {where}")

    why = "" if parent["class"] in SCORED else f"parent {parent['class']}"
    scored = {"nucleus": parent["nucleus"], "scored": not why, "not_scored": why, "added": True}
    table.setdefault("added", [False] * len(table["x"]))
    for index, row in enumerate(rows_of(table, "")):
        if distance(row, centre) <= max(SAME_OBJECT, disc_diameter(row["area"] or 0) / 2):
            for name, value in scored.items():  # it was found, though perhaps not scored
                table[name][index] = value
            break
    else:
        append_row(table, centre | scored)
    if not why:
        parent |= {"class": "micronucleated", "decided": True}
