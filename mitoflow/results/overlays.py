"""A field's overlay file, drawn again when a review has changed its calls or its outlines."""

from collections.abc import Sequence

import cv2

from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Mark
from mitoflow.reports.packing import unpack_runs
from mitoflow.reports.palette import NOT_SCORED, REJECTED_COLOUR
from mitoflow.reports.pictures import outlined
from mitoflow.results.analysis import REJECTED, Tabulator
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.storage import value_hash, write_bytes

# A redrawn file says in a JPEG comment what it shows, so that it also follows an undoing.
HEADER, DIGEST = 20, 16
COMMENT = b"\xff\xfe\x00" + bytes([2 + DIGEST])


def follow_review(
    stem: str,
    record: Record,
    objects: list[Row],
    marks: Sequence[Mark],
    tabulator: Tabulator,
    album: Album,
) -> None:
    view, name = record.get("view"), picture_name(stem, "overlay")
    if not (view and view["outlines"] and name in album.files):
        return
    with album.files[name].open("rb") as file:
        stated = file.read(HEADER + len(COMMENT) + DIGEST)[HEADER:]
    changed = any(row[tabulator.call] != row["original_class"] for row in objects)
    if not (changed or "original_class" in record[tabulator.objects] or stated.startswith(COMMENT)):
        return
    colours = {REJECTED: REJECTED_COLOUR, **tabulator.classes}
    layers = [
        (view["outlines"], [colours.get(row[tabulator.call], NOT_SCORED) for row in objects]),
        (view["marks"], [mark.colour for mark in marks]),
    ]
    comment = COMMENT + value_hash(layers)[:DIGEST].encode()
    plain = album.files.get(picture_name(stem, view["planes"][0]["picture"]))
    grey = cv2.imread(str(plain), cv2.IMREAD_GRAYSCALE) if plain and stated != comment else None
    if grey is not None:
        shape = tuple(view["shape"])
        drawn = outlined(grey, [(unpack_runs(runs, shape), each) for runs, each in layers if runs])
        write_bytes(album.folder / name, drawn[:HEADER] + comment + drawn[HEADER:])
