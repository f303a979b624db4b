"""From each record and its reviewed objects to what the page's scripts read."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
import tifffile

from mitoflow.reports.attachments import (
    FIELDS_IN_A_SIDECAR,
    SIDECARS,
    Attachments,
    Excerpt,
    picture_address,
)
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence
from mitoflow.reports.findings import by_interest
from mitoflow.reports.palette import NOT_SCORED, REJECTED_COLOUR
from mitoflow.reports.pictures import OVERLAY_SIDE
from mitoflow.reports.views import View
from mitoflow.results.analysis import REJECTED, Entry, Tabulator
from mitoflow.results.overlays import follow_review
from mitoflow.results.records import Record, Row, mask_name, picture_name
from mitoflow.statistics.groups import group_name, keys_of
from mitoflow.statistics.summary import Summary

CARD_DIAMETERS, USUAL_CARD_SIDE = 2.6, 96
SURE = 0.9


class Scale(NamedTuple):
    card_side: float
    pixel_size: float  # 0 if it is unknown


class Page:
    def __init__(self, tabulator: Tabulator, album: Album, scratch: IO[bytes]) -> None:
        self.tabulator, self.album = tabulator, album
        self.attachments = Attachments(scratch, album.files)
        self.calls = {name: place for place, name in enumerate([*tabulator.classes, REJECTED])}
        self.scales: list[Scale | None] = []
        self.has_strips = False

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> None:
        tabulator, stem = self.tabulator, entry["stem"]
        evidence = tabulator.evidence(entry, record, objects)
        pictures: list[str] = []

        def address(picture: str) -> str:
            pictures.append(picture_name(stem, picture))
            return picture_address(pictures[-1])

        view = record.get("view") or _earlier_view(stem, record, self.album.files)
        detail = {
            "view": view
            and view | {"planes": [_with_addresses(plane, address) for plane in view["planes"]]},
            "details": {label: _plain(values) for label, values in evidence.details.items()},
            "features": {name: _plain(values) for name, values in evidence.features.items()},
            "marks": [vars(mark) for mark in evidence.marks],
            "heat": evidence.heat and asdict(evidence.heat),
            "strips": [
                strip
                and {"picture": address(strip.picture), "stages": list(strip.stages)}
                | {"frames": _plain(strip.frames), "marked": _plain(strip.marked)}
                for strip in evidence.strips
            ],
        }
        self.has_strips |= any(evidence.strips)
        self.scales.append(Scale(view["card_side"], view["pixel_size"] or 0) if view else None)
        listed = self._listed(objects, evidence)
        self.attachments.add(listed, detail, pictures, _excerpt(view, listed))
        follow_review(stem, record, objects, evidence.marks, tabulator, self.album)

    def finish(self, fields: pd.DataFrame, summary: Summary) -> dict[str, Any]:
        """What `page.html` needs for its scripts. Writes the files that go beside it."""
        tabulator, attachments = self.tabulator, self.attachments
        groups = [group_name(key) for key in keys_of(fields)]
        members = defaultdict[str, list[int]](list)
        for index in (fields["left_out"] != "").to_numpy().argsort(kind="stable").tolist():
            members[groups[index]].append(index)
        names = dict.fromkeys([*by_interest(summary), *groups])
        attachments.choose([members[name] for name in names if name in members])
        attachments.write_sidecars(self.album.folder)

        colours = {REJECTED: REJECTED_COLOUR, **tabulator.classes}
        measure = tabulator.measures[0]
        ordered = (group_name(key) for key in keys_of(summary.conditions))
        counts = zip(_plain(fields[measure.events]), _plain(fields[measure.total]), strict=True)
        sides, microns = _card_sides(self.scales)
        entries = tabulator.run["fields"]
        described = zip(entries, groups, fields["left_out"], counts, sides, strict=True)
        data = {
            "noun": tabulator.noun,
            "plural": tabulator.objects,
            "classes": [
                {"name": name, "colour": colours.get(name, NOT_SCORED)} for name in self.calls
            ],
            "measure": {"heading": measure.heading, "per": measure.per},
            "groups": list(dict.fromkeys([*ordered, *groups])),
            "fields": [
                {"name": entry["name"], "fingerprint": entry["fingerprint"], "group": group}
                | {"design": entry["design"], "leftOut": why, "counts": count, "cardSide": side}
                for entry, group, why, count, side in described
            ],
            "legend": dict(tabulator.legend),
            "ranges": [
                [feature, {name: _plain(usual) for name, usual in by_class.items()}]
                for feature, by_class in tabulator.ranges.items()
            ],
            "hasStrips": self.has_strips,
            "cardMicrons": microns,
            "sidecars": {"folder": SIDECARS, "fields": FIELDS_IN_A_SIDECAR},
        }
        return {
            "data": data,
            "attachments": attachments.elements(),
            "complete": attachments.complete,
        }

    def _listed(self, objects: list[Row], evidence: Evidence) -> dict[str, Any]:
        """A column that says nothing is left out, since a screen has millions of objects."""
        noun, call, calls = self.tabulator.noun, self.tabulator.call, self.calls
        scores = evidence.scores
        if scores is None:
            scores = [row.get("probability", row.get("score")) for row in objects]
        doubtful = evidence.doubtful or [
            score is not None and score < SURE and row["original_class"] in self.tabulator.classes
            for score, row in zip(scores, objects, strict=True)
        ]
        numbers = [row[noun] for row in objects]
        columns: dict[str, Any] = {
            axis: _rounded([row.get(axis) for row in objects]) for axis in ("x", "y", "frame")
        }
        columns["score"] = _rounded(scores, 100)
        columns = {name: v for name, v in columns.items() if v.count(None) < len(v)}
        if "score" in columns and columns["score"].count(None) > len(objects) / 2:
            columns["score"] = {n: s for n, s in enumerate(columns["score"]) if s is not None}
        if numbers != list(range(1, len(objects) + 1)):
            columns["number"] = _plain(numbers)
        return columns | {
            "call": [calls.setdefault(row[call], len(calls)) for row in objects],
            "doubtful": np.flatnonzero(doubtful).tolist(),
            "original": {
                place: row["original_class"]
                for place, row in enumerate(objects)
                if row["original_class"] != row[call]
            },
        }


def _card_sides(scales: Sequence[Scale | None]) -> tuple[list[float | None], float | None]:
    """One scale for all cards: each field's side in px, and that in µm if all can have it."""
    known = [scale for scale in scales if scale]
    if known and all(scale.pixel_size for scale in known):
        microns = median(scale.card_side * scale.pixel_size for scale in known)
        return [round(microns / s.pixel_size, 1) if s else None for s in scales], microns
    side = median(scale.card_side for scale in known) if known else None
    return [side if scale else None for scale in scales], None


def _excerpt(view: View | None, listed: Mapping[str, Any]) -> Excerpt | None:
    """Around the middle object of the first class that the field has."""
    if not view or view.get("unplaced") or "x" not in listed:
        return None
    calls = np.array(listed["call"])
    places = np.flatnonzero(calls == calls.min())
    x, y = (listed[axis][places[len(places) // 2]] or 0 for axis in "xy")
    return Excerpt(view["shape"], x, y)


def _with_addresses(plane: Mapping[str, Any], address: Callable[[str], str]) -> dict[str, Any]:
    name, whole = plane["picture"], address(plane["picture"])
    tiles = [
        {"window": window, "source": address(f"{name}_{place}")}
        for place, window in enumerate(plane["tiles"], 1)
    ]
    return {"source": whole, "tiles": tiles, "label": plane["label"], "frame": plane["frame"]}


def _earlier_view(stem: str, record: Record, files: Mapping[str, Path]) -> View | None:
    """Before 0.5.0 a source kept one picture, perhaps shrunk, with its outlines drawn in."""
    picture = next((name for name in ("overlay", "map") if picture_name(stem, name) in files), None)
    if not picture:
        return None
    if mask := files.get(mask_name(stem, "nuclei")):
        with tifffile.TiffFile(mask) as file:
            shape, placed = file.pages[0].shape, True
    else:
        grey = cv2.imread(str(files[picture_name(stem, picture)]), cv2.IMREAD_GRAYSCALE)
        if grey is None:
            return None
        shape, placed = grey.shape, picture == "overlay" and max(grey.shape) < OVERLAY_SIDE
    diameter = record.get("diameter")
    return {
        "shape": list(shape),
        "planes": [{"picture": picture, "tiles": [], "label": "", "frame": None}],
        "card_side": CARD_DIAMETERS * diameter if diameter else USUAL_CARD_SIDE,
        "pixel_size": record.get("pixel_size") if placed else None,
        "interval": record.get("interval"),
        "painted": True,
        "unplaced": not placed,
    }


def _rounded(values: Sequence[float | None], factor: int = 1) -> list[int | None]:
    return [None if v is None or v != v else round(factor * v) for v in values]


def _plain(values: Iterable[Any]) -> list[Any]:
    """For JSON, which has neither NumPy's numbers nor NaN; five digits are enough to read."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, float):
            return value
        if not math.isfinite(value):
            return None
        return round(value) if abs(value) >= 1e4 else float(f"{value:.5g}")

    return list(map(plain, values))
