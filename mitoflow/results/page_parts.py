"""From one record and its reviewed objects to what the page's scripts read of it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mitoflow.reports.attachments import Excerpt, picture_address, script_json
from mitoflow.reports.evidence import Evidence
from mitoflow.reports.views import View
from mitoflow.results.analysis import REJECTED, Tabulator
from mitoflow.results.records import Row, picture_name

SURE = 0.9


class Scale(NamedTuple):
    card_side: float
    pixel_size: float  # 0 if it is unknown


class PagePart(NamedTuple):
    """What the page has of one source. It is all JSON."""

    objects: str
    detail: str
    pictures: list[str]
    excerpt: Sequence[Any] | None
    scale: Sequence[float] | None
    has_strips: bool


class PartMaker:
    def __init__(self, tabulator: Tabulator) -> None:
        self.tabulator = tabulator
        # Any other call gets its number when it is first met.
        self.calls = {name: place for place, name in enumerate([*tabulator.classes, REJECTED])}

    def part(
        self, stem: str, view: View | None, objects: list[Row], evidence: Evidence
    ) -> PagePart:
        pictures: list[str] = []

        def address(picture: str) -> str:
            pictures.append(picture_name(stem, picture))
            return picture_address(pictures[-1])

        detail = {
            "view": view
            and view | {"planes": [_with_addresses(plane, address) for plane in view["planes"]]},
            "details": {label: json_values(values) for label, values in evidence.details.items()},
            "features": {name: json_values(values) for name, values in evidence.features.items()},
            "marks": [vars(mark) for mark in evidence.marks],
            "heat": evidence.heat and asdict(evidence.heat),
            "strips": [
                strip
                and {"picture": address(strip.picture), "stages": list(strip.stages)}
                | {"frames": json_values(strip.frames), "marked": json_values(strip.marked)}
                for strip in evidence.strips
            ],
        }
        listed = self._listed(objects, evidence)
        return PagePart(
            script_json(listed),
            script_json(detail),
            pictures,
            _excerpt(view, listed),
            Scale(view["card_side"], view["pixel_size"] or 0) if view else None,
            any(evidence.strips),
        )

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
            columns["number"] = json_values(numbers)
        return columns | {
            "call": [calls.setdefault(row[call], len(calls)) for row in objects],
            "doubtful": np.flatnonzero(doubtful).tolist(),
            "original": {
                place: row["original_class"]
                for place, row in enumerate(objects)
                if row["original_class"] != row[call]
            },
        }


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


def _rounded(values: Sequence[float | None], factor: int = 1) -> list[int | None]:
    return [None if v is None or v != v else round(factor * v) for v in values]


def json_values(values: Iterable[Any]) -> list[Any]:
    """For JSON, which has neither NumPy's numbers nor NaN; five digits are enough to read."""

    def plain(value: Any) -> Any:
        if type(value) in (str, int):
            return value
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, float):
            return value
        if not math.isfinite(value):
            return None
        return round(value) if abs(value) >= 1e4 else float(f"{value:.5g}")

    return list(map(plain, values))
