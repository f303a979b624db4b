"""Pictures for the served page, cut from the originals. Nothing is drawn on them."""

import math
from typing import Any

import cv2
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import picture
from mitoflow.imaging.resample import square
from mitoflow.reports import views
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.results.review import called_objects
from mitoflow.review.results import Results

SIDE_IN_DIAMETERS, USUAL_DIAMETER = 2.6, 36  # for records of earlier releases, which have no view
MOST_IN_A_ROW = 7


def window_picture(
    results: Results, field: str, plane: int, frame: int | None, window: views.Window
) -> bytes:
    """A PNG, at the levels of the page's own picture."""
    planes = results.record(field).get("view", {}).get("planes", [])
    if not 0 <= plane < len(planes):
        raise MitoflowError(f"{field} has no plane {plane}")
    shown = planes[plane]
    frame = (shown["frame"] or 0) if frame is None else frame
    pixels = results.originals.plane(field, shown["channel"], frame)
    x, y, width, height = window
    inside = 0 <= x < pixels.shape[1] and 0 <= y < pixels.shape[0]
    if not (inside and 0 < min(width, height) <= max(width, height) <= views.LARGEST_WHOLE):
        raise MitoflowError(f"{field} has no window of {width} x {height} px at {x}, {y}")
    return views.render(pixels, shown, window)


def object_picture(results: Results, field: str, number: object) -> bytes:
    """A PNG of squares side by side, with the object in their middle: channels, or frames."""
    record = results.record(field)
    objects = called_objects(results.tabulator, field, record)
    row = next(row for row in objects if row[results.noun] == number)
    if results.analyser.selection.movies:
        squares = _film_strip(results, record, objects, row)
    elif not results.entry(field).get("plane"):
        raise MitoflowError(f"{field} came from a table, so there is no image to review")
    else:
        planes = record["view"]["planes"] if "view" in record else [None]
        squares = [_square(results, record, plane, row) for plane in planes]
    return cv2.imencode(".png", _in_rows(squares))[1].tobytes()


def _in_rows(squares: list[Array]) -> Array:
    if len(squares) == 1:
        return squares[0]
    columns = math.ceil(len(squares) / math.ceil(len(squares) / MOST_IN_A_ROW))
    squares = [*squares, *[np.full_like(squares[0], 255)] * (-len(squares) % columns)]
    framed = [np.pad(each, 1, constant_values=255) for each in squares]
    return np.block([framed[first : first + columns] for first in range(0, len(framed), columns)])


def _square(results: Results, record: Record, plane: dict[str, Any] | None, row: Row) -> Array:
    usual = SIDE_IN_DIAMETERS * record.get("diameter", USUAL_DIAMETER)
    side = round(record["view"]["card_side"] if plane else usual)
    corner = round(row["y"] - side / 2), round(row["x"] - side / 2)
    try:
        pixels = results.originals.plane(row["field"], plane["channel"] if plane else None)
    except MitoflowError:
        if not plane or plane["tiles"]:
            raise
        return square(_kept(results, row["field"], plane["picture"]), corner, side)
    if plane:
        levels = views.Plane(pixels, plane["black"], plane["white"], linear=plane["linear"])
    else:
        levels = views.Plane.of(pixels)
    cut = square(pixels, corner, side, levels.black)
    return views.Plane(cut, levels.black, levels.white, linear=levels.linear).whole


def _film_strip(results: Results, record: Record, objects: list[Row], row: Row) -> list[Array]:
    entry, tabulator = results.entry(row["field"]), results.analyser.tabulator(results.run)
    tabulator.add(entry, record, objects)
    strips = tabulator.evidence(entry, record, objects).strips
    strip = strips[objects.index(row)] if strips else None
    if not (strip and strip.frames):
        raise MitoflowError(
            "the film strips of an earlier release show the model's calls; predict again to audit"
        )
    squares = np.hsplit(_kept(results, row["field"], strip.picture), len(strip.frames))
    for place in np.flatnonzero(np.diff(strip.frames) > 1)[::-1]:  # a blank for skipped frames
        squares.insert(place + 1, np.full_like(squares[0], 255))
    return squares


def _kept(results: Results, field: str, name: str) -> Array:
    pixels = picture.decode(results.folder / picture_name(results.entry(field)["stem"], name))
    return pixels.max(-1) if pixels.ndim == 3 else pixels
