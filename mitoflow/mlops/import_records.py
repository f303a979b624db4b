"""Where each imported dataset came from, so that a further review of it can replace it."""

from pathlib import Path

from mitoflow.storage import check_format, folder_hash, read_json, write_json

IMPORT_FORMAT = 1


def _record_path(dataset: Path) -> Path:
    return dataset.with_name(f"{dataset.name}.imported.json")


def _record(dataset: Path) -> dict[str, str]:
    if not (path := _record_path(dataset)).is_file():
        return {}
    check_format(record := read_json(path), IMPORT_FORMAT, path)
    return record


def record_import(dataset: Path, source: Path) -> None:
    record = {"source": str(source.resolve()), "hash": folder_hash(dataset)}
    write_json(_record_path(dataset), {"format": IMPORT_FORMAT, **record})


def imported_from(dataset: Path) -> Path | None:
    return Path(record["source"]) if (record := _record(dataset)) else None


def is_as_imported(dataset: Path) -> bool:
    return _record(dataset).get("hash") == folder_hash(dataset)
