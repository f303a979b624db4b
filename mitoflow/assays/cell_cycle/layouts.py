"""Labelled cells on disk: our own folder, class folders, montages, the paper's arrays, tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle.crops import tiles
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, is_image
from mitoflow.imaging.scene import naming
from mitoflow.inputs.folders import find_files
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.results.given import discover_all
from mitoflow.statistics.design import Spellings, comparable
from mitoflow.storage import check_format, read_json, write_json
from mitoflow.tables import TABLE_SUFFIXES, Row, read_table

CELLS_FORMAT = 1
DESCRIPTION = "cells.json"
LARGEST_CROP = 256
SPLIT_FOLDERS = {"train", "training", "val", "validation", "test"}
JURKAT = re.compile(r"Ch\d_CP000[89]")
JURKAT_TILE, JURKAT_SPLITS = 40, ["train"] * 500 + ["validation"] * 100 + ["test"] * 300
Point = tuple[float, float, str]


@dataclass(frozen=True)
class Item:
    """One cell, cut out, or a whole field."""

    name: str
    load: Callable[[], Array]  # (C, Y, X)
    channels: list[str]
    label: str = ""  # of the cell, or of every cell in the field
    split: str = ""
    group: str = ""
    whole: bool = False
    points: list[Point] = field(default_factory=list)
    pixel_size: float | None = None


def items(folder: Path, tile: int | None = None, planes: Planes | None = None) -> list[Item]:
    """A class is spelled as it first was, in whatever letter case it comes later."""
    spelled = Spellings()
    return [
        replace(
            item, label=spelled(item.label), points=[(x, y, spelled(c)) for x, y, c in item.points]
        )
        for item in _as_given(folder, tile, planes)
    ]


def _as_given(folder: Path, tile: int | None, planes: Planes | None) -> list[Item]:
    if (folder / DESCRIPTION).is_file():
        return _stored(folder)
    files = list(find_files(folder))
    if arrays := [path for path in files if re.fullmatch(r"x_\w+\.npy", path.name)]:
        return [item for path in arrays for item in _arrays(path)]
    if tables := [
        p for p in files if p.suffix.lower() in TABLE_SUFFIXES and p.stem.lower() == "labels"
    ]:
        return [item for path in tables for item in _table(path, folder, planes)]
    return list(_folders([path for path in files if is_image(path)], folder, tile, planes))


def write_items(folder: Path, found: Sequence[Item]) -> None:
    (folder / "pixels").mkdir(parents=True)
    for number, item in enumerate(found):
        np.save(folder / f"pixels/{number}.npy", item.load(), allow_pickle=False)
    described = [
        {key: value for key, value in vars(item).items() if key != "load"} for item in found
    ]
    write_json(folder / DESCRIPTION, {"format": CELLS_FORMAT, "items": described}, None)


def _array(path: Path) -> Array:
    with naming(path):
        return np.load(path, allow_pickle=False)


def _stored(folder: Path) -> list[Item]:
    described = read_json(folder / DESCRIPTION)
    check_format(described, CELLS_FORMAT, folder / DESCRIPTION)
    return [
        Item(load=partial(_array, folder / f"pixels/{number}.npy"), **stored)
        for number, stored in enumerate(described["items"])
    ]


def _arrays(path: Path) -> Iterator[Item]:
    """The paper's: channels last with Hoechst first, and G2 as label 0."""
    answers = path.with_name(f"y{path.name[1:]}")
    crops, labels = _array(path), _array(answers)
    labels = labels.argmax(1) if labels.ndim > 1 and labels.shape[1] > 1 else labels.ravel()
    if crops.ndim not in (3, 4) or len(crops) != len(labels):
        raise MitoflowError(f"{answers}: {len(labels)} labels for an array of shape {crops.shape}")
    crops = np.moveaxis(crops.reshape(*crops.shape[:3], -1), -1, 1)
    channels = ["Hoechst", *map(str, range(2, crops.shape[1] + 1))]
    names = {0: "G2", 1: "G1/S"} if set(labels.tolist()) <= {0, 1} else {}
    # Their test set stands; their training set also gives our validation data.
    for index, (crop, label) in enumerate(zip(crops, labels.astype(int).tolist(), strict=True)):
        split = "test" if path.stem == "x_test" else "validation" if index % 5 == 4 else "train"
        yield Item(
            f"{path.stem}/{index}",
            partial(np.asarray, crop),
            channels,
            names.get(label, str(label)),
            split,
        )


def item_of(
    source: Source, name: str, label: str, split: str, group: str = "", points: Sequence[Point] = ()
) -> Item:
    whole = bool(points) or max(source.scene.shape) > LARGEST_CROP
    load = partial(source.read, range(len(source.channels)))
    return Item(
        name,
        load,
        source.channel_names,
        label,
        split,
        group,
        whole,
        list(points),
        source.pixel_size,
    )


def point_in(row: Row, path: Path) -> Point:
    return row.number("x", path), row.number("y", path), row.cells["class"]


def _table(path: Path, top: Path, planes: Planes | None) -> Iterator[Item]:
    """A row is a crop, or with `x` and `y` a cell of a field."""
    by_image = defaultdict(list)
    for row in read_table(path, ["image"], ["class", "x", "y", "group", "split"]):
        if not row.cells.get("class") or not row.cells["image"]:
            raise MitoflowError(f"{path}, line {row.line}: it needs an `image` and a `class`")
        by_image[path.parent / row.cells["image"].replace("\\", "/")].append(row)
    sheet = pd.DataFrame({"image": list(map(str, by_image))})
    found = discover_all([sheet], Selection("all", planes=planes)) if by_image else []
    sources = {file.resolve(): source for source in reversed(found) for file in source.paths}
    for image, rows in by_image.items():
        first = rows[0].cells
        placed = any(row.cells.get("x") or row.cells.get("y") for row in rows)
        points = [point_in(row, path) for row in rows if placed]
        splits = [comparable(row.cells.get("split", "")) for row in rows]
        if len(set(splits) - {""}) > 1:
            raise MitoflowError(f"{path}, line {rows[0].line}: {image.name} is in two splits")
        if not points and len(rows) > 1:
            raise MitoflowError(f"{path}, line {rows[1].line}: {image.name} is named twice")
        split = max(splits) or declared_split(path, top)
        labelled, label = sources[image.resolve()], "" if points else first["class"]
        yield item_of(labelled, first["image"], label, split, first.get("group", ""), points)


def _folders(
    paths: list[Path], top: Path, tile: int | None, planes: Planes | None
) -> Iterator[Item]:
    """The folder that holds an image is its class."""
    found = discover_all(paths, Selection("all", planes=planes))
    used = {folder for path in paths for folder in path.parents}
    for folder in {path.parent.parent for path in paths if path.parent != top}:
        for other in folder.glob("[!._]*/"):
            if other not in used:
                raise MitoflowError(f"{other}: this class is empty")
    declared = {declared_split(path, top) for path in paths}
    for number, source in enumerate(found):
        path, split = source.paths[0], declared_split(source.paths[0], top)
        if split == "train" and "validation" not in declared and number % 5 == 4:
            split = "validation"
        label = (
            ""
            if path.parent == top or path.parent.name.lower() in SPLIT_FOLDERS
            else path.parent.name
        )
        item = item_of(
            source, (path.parent / source.name).relative_to(top).as_posix(), label, split
        )
        published = JURKAT.fullmatch(path.stem) and source.scene.shape == (1200, 1200)
        if not tile and not published:
            yield item
            continue
        for index, crop in enumerate(tiles(item.load(), tile or JURKAT_TILE, source.label)[0]):
            tile_split = JURKAT_SPLITS[index] if published else split
            yield Item(
                f"{item.name}/{index}", partial(np.asarray, crop), item.channels, label, tile_split
            )
