"""Labelled points, from a table, Cell Counter or a Cell Tracking Challenge lineage.

Points are (N, 4): frame from 0, x, y, and 1 for a division, 0 for a look-alike or `UNSURE`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile

from mitoflow.assays.divisions.events import UNSURE
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.markers import read_markers
from mitoflow.imaging.scene import naming
from mitoflow.statistics.design import comparable
from mitoflow.tables import read_table, write_table

DIVISION, OTHER = "division", "other"
LABEL_COLUMNS = ("field", "frame", "x", "y", "class")
CLASSES = dict.fromkeys(
    ["", DIVISION, "divisions", "dividing", "mitosis", "mitotic", "1", "yes"], 1
)
CLASSES |= dict.fromkeys([OTHER, "dead", "debris", "rejected", "0", "no"], 0)
CLASSES |= {"unsure": UNSURE}
NAMES = {1: DIVISION, 0: OTHER, UNSURE: "unsure"}


def as_points(rows: Sequence[Sequence[float]]) -> Array:
    return np.unique(np.array(rows, float).reshape(-1, 4), axis=0)


def read_points(path: Path) -> dict[str, Array]:
    """By movie, or under the empty name if the table names none."""
    found = defaultdict(list)
    for row in read_table(path, ["x"], [*LABEL_COLUMNS, "movie", "slice"]):
        # Fiji's Results table counts its slices from 1.
        time = "frame" if "frame" in row.cells or "slice" not in row.cells else "slice"
        if missing := [name for name in (time, "y") if name not in row.cells]:
            raise MitoflowError(f"{path}: there is no column `{missing[0]}`")
        frame, x, y = (row.number(name, path) for name in (time, "x", "y"))
        kind = comparable(row.cells.get("class", ""))
        if kind not in CLASSES or frame % 1:
            fault = f"the class {kind!r} is neither {DIVISION} nor {OTHER}"
            fault = f"the frame {frame} is not a whole number" if frame % 1 else fault
            raise MitoflowError(f"{path}, line {row.line}: {fault}")
        name = comparable(row.cells.get("field") or row.cells.get("movie", ""))
        found[name].append((frame - (time == "slice"), x, y, CLASSES[kind]))
    return {name: as_points(rows) for name, rows in found.items()}


def write_points(path: Path, points: Array) -> None:
    rows = (
        {"frame": int(frame), "x": x, "y": y, "class": NAMES[kind]}
        for frame, x, y, kind in points.tolist()
    )
    write_table(path, LABEL_COLUMNS[1:], rows)


def read_cell_counter(path: Path) -> Array:
    """The first counter marks divisions and the others look-alikes, unless their names say."""
    markers = read_markers(path)
    named = {marker.counter: CLASSES.get(comparable(marker.name or "?")) for marker in markers}
    first = min(named, default=0) if 1 not in named.values() else None
    divides = {n: int(n == first) if kind is None else kind for n, kind in named.items()}
    return as_points(
        [(marker.frame, marker.x, marker.y, divides[marker.counter]) for marker in markers]
    )


def read_lineage(path: Path) -> Array:
    """Each mother of two daughters, in her last frame. Her marker is in the TIFF of that frame."""
    with naming(path):
        tracks = np.loadtxt(path, int, ndmin=2).reshape(-1, 4)
    daughters = Counter(tracks[:, 3].tolist())
    images = {
        int(match[1]): file
        for file in path.parent.iterdir()
        if (match := re.fullmatch(r"(?:man_track|mask)(\d+)\.tiff?", file.name, re.IGNORECASE))
    }
    rows = []
    for track, _, last, _ in tracks.tolist():
        if daughters[track] >= 2:
            if last not in images:
                raise MitoflowError(f"{path}: there is no image of the markers in frame {last}")
            with naming(images[last]):
                y, x = np.nonzero(tifffile.imread(images[last]) == track)
            if not len(x):
                raise MitoflowError(f"{path}: track {track} has no marker in frame {last}")
            rows.append((last, float(x.mean()), float(y.mean()), 1))
    return as_points(rows)


def check_points(points: Array, length: int, shape: tuple[int, ...], path: Path | str) -> None:
    outside = ((points[:, :3] < [0, -0.5, -0.5]) | (points[:, :3] >= [length, *shape[::-1]])).any(1)
    if outside.any():
        frame, x, y, _ = points[outside][0]
        raise MitoflowError(
            f"{path}: the point at frame {frame:g}, x {x:g}, y {y:g} is outside its movie of "
            f"{length} frames of {shape[1]} x {shape[0]} px; frames count from 0, positions are "
            "in px"
        )
