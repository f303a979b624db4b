"""What is kept of each analysed source: its record, its masks and its pictures.

Tables and the report are built from records alone, so a run resumes from them, and a review
needs no image.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.imaging import Array
from mitoflow.storage import file_hash, read_json, write_bytes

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

    def save(self, record: Record, key: str, names: Sequence[str], masks: Iterable[str]) -> None:
        """Last, since the record vouches for the other files."""
        hashes = {kind: file_hash(self.root / mask_name(self.stem, kind)) for kind in masks}
        vouched = record | {"key": key, "masks": hashes, "files": names}
        write_bytes(self.path, json.dumps(vouched, allow_nan=False).encode())

    def edited_masks(self) -> list[Path]:
        written = self.load()["masks"] if self.path.is_file() else {}
        paths = {kind: self.root / mask_name(self.stem, kind) for kind in written}
        return [p for kind, p in paths.items() if p.is_file() and file_hash(p) != written[kind]]
