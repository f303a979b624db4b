"""Labelled cells on disk: tables of features, and images with class folders, points or masks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.outliner.model import Outliner
from mitoflow.assays.morphology.outlines import (
    Measured,
    cells_of_mask,
    find_cells,
    read_grey,
    with_zoom,
)
from mitoflow.assays.morphology.settings import OUTLINED, Outlining
from mitoflow.assays.morphology.tables import IMAGE_COLUMNS, CellTable
from mitoflow.datasets.manifest import SPLITS, declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.masks import read_mask
from mitoflow.imaging.scene import naming
from mitoflow.inputs.folders import find_files
from mitoflow.inputs.mask_files import CELL_ENDINGS, MaskFiles
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.results.given import discover_all
from mitoflow.statistics.design import comparable
from mitoflow.storage import check_format, read_json, value_hash
from mitoflow.tables import TABLE_SUFFIXES

DATASET_FORMAT = 1
DESCRIPTION = "dataset.json"
CLASS, METADATA = "class", "Metadata_"
FEWEST_GROUPS = 10
NO_CLASS = {*SPLITS, "training", "val", "images", "raw"}  # names of folders


@dataclass(frozen=True)
class Group:
    """Cells that must share a split: a `class` column, features, and any metadata."""

    name: str
    split: str
    cells: pd.DataFrame
    zoom: float | None = None  # at which they were outlined
    mask_hash: str = ""  # of the cells of an image's mask, with or without a class


@dataclass(frozen=True)
class LabelledImage:
    name: str
    source: Source
    channel: str | int | None
    mask: Path | None

    def read(self) -> tuple[Array, Array | None]:
        ids = read_mask(self.mask, self.source.scene.shape, "cells") if self.mask else None
        return read_grey(self.source, self.channel), None if ids is None else cells_of_mask(ids)


def labelled_images(folder: Path) -> list[LabelledImage]:
    folder, described = folder.absolute(), {"format": DATASET_FORMAT, "channel": None}
    if (path := folder / DESCRIPTION).is_file():
        check_format(described := read_json(path), DATASET_FORMAT, path)
    files = list(find_files(folder))
    masks = MaskFiles(files, CELL_ENDINGS, bare=False)
    images = sorted({path for path in files if is_image(path)} - set(masks.paths))
    return [
        LabelledImage(
            (source.paths[0].parent / source.name).relative_to(folder).as_posix(),
            source,
            described["channel"],
            masks.of(source),
        )
        for source in discover_all(images, Selection("all"))
    ]


def groups(folder: Path, outlining: Outlining, class_column: str) -> Iterator[Group]:
    folder = folder.absolute()
    images, points = labelled_images(folder), defaultdict(list)
    for path in filter(is_table, find_files(folder)):
        table = CellTable.read(path, [class_column])
        labels = table.texts(class_column)
        if features := table.features([class_column]):
            yield from _from_table(table, features, labels, folder)
            continue
        places = zip(
            table.texts("image"), table.numbers("x"), table.numbers("y"), labels, strict=True
        )
        for name, *point in places:
            points[path.parent / name.replace("\\", "/")].append(point)

    if unknown := points.keys() - {path for image in images for path in image.source.paths}:
        raise MitoflowError(f"{unknown.pop()}: no such image")
    if not images:
        return
    outliner, unmasked = Outliner.at(), [image.source for image in images if not image.mask]
    outlining = with_zoom(outlining, unmasked, images[0].channel, outliner)
    splits = read_json(folder / OUTLINED) if (folder / OUTLINED).is_file() else {}
    for image in images:
        first = image.source.paths[0]
        on_image = [point for path in image.source.paths for point in points.get(path, [])]
        in_class = (
            not points and first.parent != folder and first.parent.name.lower() not in NO_CLASS
        )
        if not (on_image or in_class or image.mask):
            if points:
                continue
            raise MitoflowError(
                f"{image.source.label}: it has no class; put it in a class folder, or label its "
                "cells, or give it a mask to train the outliner on"
            )
        with naming(image.source.label):
            found = find_cells(*image.read(), outlining, outliner)
            cells = _labelled(found, on_image, first.parent.name if in_class else "")
        split = declared_split(first, folder) or splits.get(image.name, "")
        mask_hash = value_hash(found.features.tolist()) if image.mask and len(found.centres) else ""
        yield Group(image.name, split, cells, outlining.zoom, mask_hash)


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


def _labelled(found: Measured, points: list[Any], usual: str) -> pd.DataFrame:
    """Cells take the class of a point that lies on them, or else the `usual` one."""
    labels, ids = np.full(len(found.centres) + 1, usual, object), found.mask.dense()
    for x, y, label in points:
        if not (0 <= x < ids.shape[1] and 0 <= y < ids.shape[0]):
            raise MitoflowError(f"the point at x {x:g}, y {y:g} lies outside it")
        labels[ids[int(y), int(x)]] = label
    cells = pd.DataFrame(found.features, columns=FEATURES).assign(**{CLASS: labels[1:]})
    return cells[(cells[CLASS] != "") & (np.array(found.left_out, str) == "")]
