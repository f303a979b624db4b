"""A field of a results folder as napari's layers: its image, its masks and its calls."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mitoflow.imaging import Array

if TYPE_CHECKING:
    from mitoflow.review.results import Results

LayerData = tuple[Any, dict[str, Any], str]
KEY = "mitoflow"  # of a layer's `Origin` in its metadata
IMAGE, CALLS, MISSED = "image", "calls", "missed"  # any other role is a kind of mask
GREY = "#888888"


@dataclass(frozen=True)
class Origin:
    results: "Results"
    field: str
    role: str
    opened_as: Any = None  # only what differs from this is saved, so that others' work stays


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari asks this of every folder, so it imports nothing until the folder is one of ours."""
    if isinstance(path, list) or not (_folder(path) / "run.json").is_file():
        return None
    return _first_field


def _folder(path: str) -> Path:
    return Path(path).parent if Path(path).is_file() else Path(path)


def _first_field(path: str) -> list[LayerData]:
    from mitoflow.review.results import Results

    results = Results(_folder(path))
    return field_layers(results, next(iter(results.entries)))


def colours(results: "Results", calls: list[str]) -> list[str]:
    return [results.tabulator.classes.get(call, GREY) for call in calls]


def place_axes(results: "Results") -> list[str]:
    return ["frame", "y", "x"] if results.analyser.selection.movies else ["y", "x"]


def field_layers(results: "Results", field: str) -> list[LayerData]:
    from mitoflow.results.records import mask_name

    def named(name: str, role: str, opened_as: Any = None) -> dict[str, Any]:
        return {"name": name, "metadata": {KEY: Origin(results, field, role, opened_as)}}

    axes, tabulator, image = place_axes(results), results.tabulator, _image(results, field)
    layers = [(image, named(field, IMAGE) | {"rgb": False}, "image")]
    for kind in results.mask_kinds:
        if not (results.folder / mask_name(results.entry(field)["stem"], kind)).is_file():
            continue  # morphology kept none before 0.5.0, and has none for a table of cells
        mask = results.mask(field, kind)
        layers.append((mask.copy(), named(kind, kind, mask) | {"opacity": 0.35}, "labels"))

    objects = [row for row in results.objects(field) if all(row.get(a) is not None for a in axes)]
    numbers = [int(row[results.noun]) for row in objects]
    calls = [row[tabulator.call] for row in objects]
    points = {"ndim": len(axes), "size": max(6, min(image.shape[-2:]) // 100)}
    options = named(CALLS, CALLS, dict(zip(numbers, calls, strict=True))) | points
    options["features"] = {"number": np.array(numbers, int), "call": np.array(calls, object)}
    options["face_color"] = colours(results, calls) or GREY
    layers.append((_places(objects, axes), options, "points"))
    if tabulator.addable:
        added = [d for d in results.in_force() if d["field"] == field and d["decision"] == "add"]
        places = _places(added, axes)
        options = named(f"missed {tabulator.addable}", MISSED, places) | points
        layers.append((places.copy(), options | {"symbol": "cross", "face_color": "red"}, "points"))
    return layers


def _places(rows: list[dict[str, Any]], axes: list[str]) -> Array:
    return np.array([[float(row[axis]) for axis in axes] for row in rows]).reshape(-1, len(axes))


def _image(results: "Results", field: str) -> Any:
    """(Y, X), or (C, Y, X); a movie is (T, Y, X), and a frame is read when it is shown."""
    first = results.image(field)
    if not results.analyser.selection.movies:
        return first[0] if len(first) == 1 else first
    import dask.array

    frames = len(results.originals.source(field, False).movie)
    return dask.array.map_blocks(
        lambda block_id: results.image(field, block_id[0]),
        chunks=((1,) * frames, *((side,) for side in first.shape[1:])),
        meta=first[:0, :0, :0],
    )
