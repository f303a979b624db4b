"""What is kept of each analysed source: its record, its masks and its pictures.

Tables and the report are built from records alone, so a run resumes from them, and a review
needs no image.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.imaging import Array
from mitoflow.imaging.formats import open_scenes
from mitoflow.imaging.masks import ROI_SUFFIXES, read_mask
from mitoflow.storage import file_hash, read_json

Record = dict[str, Any]  # JSON; each table in it is a list of values for each column
Row = dict[str, Any]


def columns_of(rows: Iterable[Mapping[str, Any]], names: Iterable[str]) -> dict[str, list[Any]]:
    """Rows as a record's table. NaN, which JSON lacks, becomes None."""
    columns: dict[str, list[Any]] = {name: [] for name in names}
    for row in rows:
        for name, values in columns.items():
            value = row.get(name)
            values.append(value if value == value else None)
    return columns


def append_row(columns: Mapping[str, list[Any]], row: Row) -> None:
    for name, values in columns.items():
        values.append(row.get(name))


def column_of(values: Array) -> list[Any]:
    return [value if value == value else None for value in values.tolist()]


def rows_of(columns: Mapping[str, Sequence[Any]], field: str) -> Iterator[Row]:
    for values in zip(*columns.values(), strict=True):
        yield dict(zip(columns, values, strict=True), field=field)


def picture_name(stem: str, picture: str) -> str:
    """`overlay` shows the whole field, `sheet` has its thumbnails, and any others are its own."""
    folder = {"overlay": "overlays", "sheet": "records"}.get(picture)
    return f"{folder}/{stem}.jpg" if folder else f"pictures/{stem}/{picture}.jpg"


def mask_name(stem: str, kind: str) -> str:
    return f"masks/{stem}_{kind}.tif"


def record_name(stem: str) -> str:
    return f"records/{stem}.json"


def claimed_names(stem: str, mask_kinds: Iterable[str]) -> list[str]:
    """All that may be written for a source. The last is a folder."""
    pictures = (picture_name(stem, picture) for picture in ("sheet", "overlay"))
    masks = (mask_name(stem, kind) for kind in mask_kinds)
    return [record_name(stem), *pictures, *masks, f"pictures/{stem}/"]


@dataclass(frozen=True)
class RecordFiles:
    """One source's files, below `root`."""

    root: Path
    stem: str

    @property
    def path(self) -> Path:
        return self.root / record_name(self.stem)

    def load(self) -> Record:
        return read_json(self.path)

    def holds(self, key: str) -> bool:
        """Whether they are all there, and were made from what `key` stands for."""
        record = self.load() if self.path.is_file() else {}
        return record.get("key") == key and all(
            (self.root / name).is_file() for name in record["files"]
        )

    def clear(self, mask_kinds: Iterable[str]) -> None:
        *files, folder = claimed_names(self.stem, mask_kinds)
        for name in files:
            (self.root / name).unlink(missing_ok=True)
        shutil.rmtree(self.root / folder, ignore_errors=True)

    def edited_masks(self) -> list[Path]:
        return list(self.edited(self.load()).values()) if self.path.is_file() else []

    def read_edits(self, record: Record) -> dict[str, Array]:
        """All of its masks by kind, if a person has edited any; else none."""
        if not (edited := self.edited(record)):
            return {}
        paths = {kind: self.root / mask_name(self.stem, kind) for kind in record["masks"]}
        return {
            kind: read_mask(path, self.shape(record)) for kind, path in (paths | edited).items()
        }

    def shape(self, record: Record) -> tuple[int, ...]:
        if "view" in record:
            return tuple(record["view"]["shape"])
        # The records of earlier releases do not have it.
        intact = min(record["masks"], key=self.edited(record).__contains__)
        return open_scenes(self.root / mask_name(self.stem, intact))[0].shape

    def edited(self, record: Record) -> dict[str, Path]:
        """By kind. An ImageJ ROI set that lies beside a mask replaces it."""
        edited = {}
        for kind, written in record.get("masks", {}).items():
            path = self.root / mask_name(self.stem, kind)
            if rois := list(filter(Path.is_file, map(path.with_suffix, sorted(ROI_SUFFIXES)))):
                edited[kind] = rois[0]
            elif path.is_file() and file_hash(path) != written:
                edited[kind] = path
        return edited
