"""The pictures of a count, for review in its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mitoflow.reports import pictures
from mitoflow.reports.embedding import data_uri

EMBEDDED_BYTES = {"sheet": 10_000_000, "overlay": 3_000_000}  # later pictures are linked instead


@dataclass
class Gallery:
    """For each field its pictures, and for each thumbnail (field, object, place, call, class)."""

    classes: Mapping[str, str]  # name to colour
    fields: list[dict[str, Any]] = field(default_factory=list)
    items: list[Sequence[Any]] = field(default_factory=list)


def with_pictures(folder: Path, gallery: Gallery) -> dict[str, Any]:
    """Put pictures inside the page up to a budget, so that it can be sent alone yet stays light."""
    left = dict(EMBEDDED_BYTES)
    fields = []
    for entry in gallery.fields:
        sources = {}
        for kind in left:
            path = folder / entry[kind]
            left[kind] -= path.stat().st_size if path.is_file() else 0
            sources[kind] = (
                data_uri(path) if left[kind] >= 0 and path.is_file() else quote(entry[kind])
            )
        fields.append(entry | sources)
    return {
        "classes": list(gallery.classes.items()),
        "fields": fields,
        "items": gallery.items,
        "columns": pictures.SHEET_COLUMNS,
    }
