"""Labelled movies on disk, and the blocks of their frames that are the dataset's items.

A movie is a folder with `movie.tif`, `labels.csv` and `movie.json`, or `cetres` as published.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.labels import as_points, check_points, read_points, write_points
from mitoflow.assays.divisions.windows import frame_step
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.stacks import write_stack
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.results.given import discover_all
from mitoflow.storage import check_format, read_json, write_json

MOVIE_FORMAT = 1
MOVIES = Selection("transmitted", movies=True)
CETRES, CETRES_PATCH = "cetres.b", 41
CETRES_BLOCKS = {"train": (291, 324), "validation": (327, 340), "test": (346, 370)}  # inclusive
CETRES_FIRST = 291


@dataclass(frozen=True)
class Clip:
    movie: Movie
    extent: Extent
    points: Array  # those within its frames
    interval: float | None
    files: list[Path]
    lab: bool = False  # it is a lab's own, and neither public nor simulated

    @property
    def divisions(self) -> Array:
        return self.points[self.points[:, 3] == 1]

    @property
    def possible(self) -> Array:
        """The divisions, and the points that are `UNSURE`."""
        return self.points[self.points[:, 3] != 0]


def write_labelled(folder: Path, source: Source, points: Array, diameter: float) -> None:
    movie = source.movie
    write_stack(
        folder / "movie.tif", movie.frames(), len(movie), source.interval, source.pixel_size
    )
    write_points(folder / "labels.csv", points)
    write_json(folder / "movie.json", {"format": MOVIE_FORMAT, "diameter": diameter})


def movie_folders(dataset: Path) -> Iterator[Path]:
    yield from sorted(path.parent for path in dataset.rglob("movie.json"))
    yield from dataset.glob(f"data/{CETRES}")


def whole_clip(folder: Path) -> Clip:
    published = folder.name == CETRES
    source = discover_all([folder if published else folder / "movie.tif"], MOVIES)[0]
    movie, interval, files = source.movie, source.interval, source.paths
    if published:
        points, diameter = _cetres_points(folder), WORKING_DIAMETER
        points = points[(points[:, 0] >= 0) & (points[:, 0] < len(movie))]
    else:
        described = read_json(folder / "movie.json")
        check_format(described, MOVIE_FORMAT, folder / "movie.json")
        tables = read_points(folder / "labels.csv").values()
        points, diameter = np.concatenate([as_points([]), *tables]), described["diameter"]
        check_points(points, len(movie), movie.first.shape, folder / "labels.csv")
    extent = Extent(range(len(movie)), movie.first.shape, diameter, frame_step(interval))
    return Clip(movie, extent, points, interval, files)


def part_of(clip: Clip, frames: range) -> Clip:
    inside = (clip.points[:, 0] >= frames.start) & (clip.points[:, 0] < frames.stop)
    return replace(clip, extent=replace(clip.extent, frames=frames), points=clip.points[inside])


def read_clip(row: dict[str, Any]) -> Clip:
    clip = part_of(whole_clip(row["root"] / row["movie"]), range(row["start"], row["stop"]))
    return replace(clip, lab=bool(row.get("lab")))


def _cetres_points(frames: Path) -> Array:
    """The labels are the names of patches: frame, then the top-left corner."""
    rows = []
    for path in frames.with_name(f"{CETRES}-mi").glob("*/*.png"):
        frame, x, y = map(int, path.stem.split("_"))
        middle, divides = CETRES_PATCH // 2, path.parent.name == "mitotic_cells"
        rows.append((frame - CETRES_FIRST, x + middle, y + middle, divides))
    return as_points(rows)
