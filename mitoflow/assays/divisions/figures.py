"""The report's figures: divisions over time, where they fell, and the wound."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mitoflow.assays.divisions.rates import Units
from mitoflow.assays.divisions.scans import Scan
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, scaled_shape
from mitoflow.reports import links
from mitoflow.reports.figures import figure, group_lines
from mitoflow.reports.pictures import jpeg
from mitoflow.reports.views import Plane

MAP_SIDE, RULER_SIDE = 700, 1400
RULER_SIZES = [8, 10, 12, 16, 20, 24, 32, 40, 50, 64, 80, 100, 128, 160, 200]


def event_map(scan: Scan) -> bytes:
    """The last frame, with a ring at each division: dark blue early, yellow late."""
    factor = MAP_SIDE / max(scan.extent.shape)
    small = resize(scan.last_frame, scaled_shape(scan.extent.shape, factor))
    picture = cv2.cvtColor(cv2.convertScaleAbs(small, alpha=1.5), cv2.COLOR_GRAY2BGR)
    shades = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_PLASMA).reshape(-1, 3)
    radius = max(6, round(scan.extent.diameter * factor * 0.7))
    for frame, x, y, *_ in scan.events:
        colour = shades[int(255 * frame / len(scan.moments))].tolist()
        cv2.circle(picture, (round(x * factor), round(y * factor)), radius, colour, 2, cv2.LINE_AA)
    return jpeg(picture)


def ruler(frame: Array) -> bytes:
    """A (Y, X) frame over rings of known diameters, to hold its rounded cells against."""
    factor = RULER_SIDE / max(frame.shape)
    grey = resize(
        Plane.of(frame, linear=True).window(0, 0, *frame.shape[::-1]),
        scaled_shape(frame.shape, factor),
    )
    sizes = [size for size in RULER_SIZES if 7 < size * factor < RULER_SIDE / 7] or RULER_SIZES[:1]
    tallest = round(sizes[-1] * factor)
    margins = (0, tallest + 70), (0, RULER_SIDE - grey.shape[1])
    picture = cv2.cvtColor(np.pad(grey, margins, constant_values=30), cv2.COLOR_GRAY2BGR)
    left, font, yellow = 10, cv2.FONT_HERSHEY_SIMPLEX, (0, 220, 255)
    for size in sizes:
        room = max(60, round(size * factor) + 14)
        centre = left + room // 2, len(grey) + 12 + tallest // 2
        cv2.circle(picture, centre, round(size * factor / 2), yellow, 1, cv2.LINE_AA)
        label = centre[0] - 6 * len(str(size)), len(picture) - 34
        cv2.putText(picture, str(size), label, font, 0.6, yellow, 1, cv2.LINE_AA)
        left += room
    advice = "For --diameter, use the number on the circle that fits a rounded cell with its halo"
    cv2.putText(picture, advice, (10, len(picture) - 10), font, 0.6, yellow, 1, cv2.LINE_AA)
    return jpeg(picture)


def over_time(path: Path, frames: pd.DataFrame, groups: Mapping[str, str], wound: bool) -> None:
    timed = frames["minutes"].notna().all()
    frames = frames.assign(
        when=frames["minutes"] / 60 if timed else frames["frame"],
        total=frames.groupby("field")["divisions"].cumsum(),
        closed=100 * frames["closure"],
    )
    panels = {"total": "Cumulative divisions"} | ({"closed": "Wound closure (%)"} if wound else {})
    with figure(path, 1.4 + 3.6 * len(panels), 2.9) as drawn:
        row = drawn.subplots(1, len(panels), squeeze=False)[0]
        for axes, (column, title) in zip(row, panels.items(), strict=True):
            lines = [
                (groups[name], movie["when"], movie[column])
                for name, movie in frames.groupby("field", sort=False)
            ]
            group_lines(axes, lines, legend=axes is row[-1], link=links.condition)
            axes.set(xlabel="Hours" if timed else "Frame", ylabel=title)


def by_distance(path: Path, bands: pd.DataFrame, groups: Mapping[str, str], units: Units) -> None:
    rated = bands["exposure"].notna().any()
    bands = bands[bands["exposure"] > 0] if rated else bands.dropna(subset="distance_to")
    pooled = bands.groupby([bands["field"].map(groups), "distance_from"], sort=False)
    sums = pooled[["divisions", "exposure"]].sum()
    values = sums["divisions"] / sums["exposure"] if rated else sums["divisions"]
    with figure(path, 5.2, 3.2) as drawn:
        axes = drawn.subplots()
        lines = [
            (name, by_band.sort_index().index.get_level_values(1), by_band.sort_index())
            for name, by_band in values.groupby(level=0, sort=False)
        ]
        group_lines(axes, lines, link=links.condition, marker="o")
        title = f"Divisions per {units.exposure}" if rated else "Divisions"
        axes.set(
            xlabel=f"Distance from the edge, at least ({units.length})",
            ylabel=title,
            ylim=(0, None),
        )
