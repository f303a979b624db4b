"""Labelled cells on disk: tables of features, and images in class folders or with points."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.outlines import find_cells, read_grey, with_zoom
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.assays.morphology.tables import IMAGE_COLUMNS, CellTable
from mitoflow.datasets.manifest import SPLITS, declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.masks import read_mask
from mitoflow.inputs.folders import find_files
from mitoflow.inputs.mask_files import CELL_ENDINGS, MaskFiles
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.results.given import discover_all
from mitoflow.statistics.design import comparable
from mitoflow.storage import check_format, read_json
from mitoflow.tables import TABLE_SUFFIXES

DATASET_FORMAT = 1
DESCRIPTION = "dataset.json"
CLASS, METADATA = "class", "Metadata_"
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Group:
    """Cells that must share a split: a `class` column, features, and any metadata."""

    name: str
    split: str
    cells: pd.DataFrame
    zoom: float | None = None  # at which they were outlined


def groups(folder: Path, outlining: Outlining, class_column: str) -> Iterator[Group]:
    described = {"format": DATASET_FORMAT, "channel": None}
    if (folder / DESCRIPTION).is_file():
        check_format(
            described := read_json(folder / DESCRIPTION), DATASET_FORMAT, folder / DESCRIPTION
        )
    files, points = list(find_files(folder)), defaultdict(list)
    for path in (file for file in files if is_table(file)):
        table = CellTable.read(path, [class_column])
        labels = table.texts(class_column)
        if features := table.features([class_column]):
            yield from _from_table(table, features, labels, folder)
            continue
        places = zip(
            table.texts("image"), table.numbers("x"), table.numbers("y"), labels, strict=True
        )
        for image, *point in places:
            points[path.parent / image.replace("\\", "/")].append(point)

    masks = MaskFiles(files, CELL_ENDINGS, bare=False)
    images = sorted({path for path in files if is_image(path)} - set(masks.paths))
    found = discover_all(images, Selection("all"))
    if unknown := points.keys() - set(images):
        raise MitoflowError(f"{unknown.pop()}: no such image")
    outlining = with_zoom(
        outlining, [source for source in found if not masks.of(source)], described["channel"]
    )
    for source in found:
        on_image = [point for path in source.paths for point in points.get(path, [])]
        if on_image or not points:
            cells = _from_image(
                source, masks.of(source), on_image, described["channel"], outlining, folder
            )
            name = (source.paths[0].parent / source.name).relative_to(folder).as_posix()
            yield Group(name, declared_split(source.paths[0], folder), cells, outlining.zoom)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.stem.lower().startswith(
        ("readme", "license")
    )


def _from_table(
    table: CellTable, features: list[str], labels: list[str], top: Path
) -> Iterator[Group]:
    cells = pd.DataFrame({CLASS: labels} | {name: table.numbers(name) for name in features})
    metadata = pd.DataFrame(
        {METADATA + name[len(METADATA) :]: table.texts(name) for name in table.metadata()},
        cells.index,
    )
    # One image has one value of each piece of metadata, so their combination never parts it.
    together = metadata.agg(", ".join, axis=1) if metadata.shape[1] else pd.Series(dtype=str)
    by_line = [f"line {row.line}" for row in table.rows]
    names = table.first_of(*IMAGE_COLUMNS, "group") or (
        list(together) if together.nunique() >= FEWEST_GROUPS else by_line
    )
    splits = table.first_of("split") or [declared_split(table.path, top)] * len(cells)
    cells = cells.join(metadata.apply(pd.to_numeric, errors="coerce").dropna(axis=1, how="all"))
    labelled = (cells[CLASS] != "").to_numpy()
    stem = table.path.relative_to(top).with_suffix("").as_posix()
    for (name, split), members in cells[labelled].groupby(
        [np.array(names)[labelled], np.array(splits)[labelled]], sort=False
    ):
        yield Group(f"{stem}/{name}", comparable(split), members)


def _from_image(
    source: Source,
    mask: Path | None,
    points: list[Any],
    channel: str | int | None,
    outlining: Outlining,
    top: Path,
) -> pd.DataFrame:
    """Cells take the class of a point that lies on them, or else that of their image's folder."""
    given = read_mask(mask, source.scene.shape, "cells") if mask else None
    found, folder = find_cells(read_grey(source, channel), given, outlining), source.paths[0].parent
    if not points and (folder == top or folder.name.lower() in SPLITS):
        raise MitoflowError(
            f"{source.label}: it has no class; put it in a class folder, or label its cells"
        )
    labels = np.full(len(found.centres) + 1, "" if points else folder.name, object)
    ids = found.mask.dense()
    for x, y, label in points:
        if not (0 <= x < ids.shape[1] and 0 <= y < ids.shape[0]):
            raise MitoflowError(f"{source.label}: the point at x {x:g}, y {y:g} lies outside it")
        labels[ids[int(y), int(x)]] = label
    cells = pd.DataFrame(found.features, columns=FEATURES).assign(**{CLASS: labels[1:]})
    return cells[(cells[CLASS] != "") & (np.array(found.left_out, str) == "")]
