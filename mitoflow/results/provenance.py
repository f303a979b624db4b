"""Where a source's pixels came from, as `run.json` records it, and the way back to them."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import naming
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Plane, Source
from mitoflow.results.analysis import Entry, Run
from mitoflow.results.given import discover_all
from mitoflow.storage import file_hash, value_hash


def provenance(source: Source, movie: bool, hashed: Callable[[Path], str]) -> Entry:
    with naming(source.label):
        entry: Entry = {"inputs": {str(path): hashed(path) for path in source.paths}}
    if source.planes:
        first = source.first
        entry["dna"] = [str(plane.path) for plane in source.planes[0][0] if plane.path]
        entry["plane"] = {
            "position": first.scene.number,
            "time": first.time,
            "channel": first.channel,
        }
    images = {str(path): entry["inputs"][str(path)] for path in source.image_paths}
    if not images:
        arrays = source.movie.frames() if movie else source.read(range(len(source.channels)))
        images = {"array": array_hash(arrays)}
        if source.markers:
            entry["markers"] = array_hash(map(source.read_marker, source.markers))
    return entry | {"fingerprint": fingerprint(entry | {"inputs": images})}


def fingerprint(entry: Entry) -> str:
    """Stands for the image, under any name. The letter keeps a spreadsheet from seeing a number."""
    place = [entry.get("plane", {}).get(axis) for axis in ("position", "time")]
    return "i" + value_hash(sorted(entry["inputs"].values()), place)[:12]


def array_hash(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}{array.dtype}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def recalled_dna(entry: Entry, run: Run) -> Source:
    """The very planes that were counted, however a sheet or a pattern had chosen them."""
    selection = _selection(run, Selection())
    planes = [
        Plane(path, scene, **entry["plane"])
        for path in _unchanged(entry, entry["dna"])
        for scene in selection.open(path)
        if scene.number == entry["plane"]["position"]
    ]
    if not planes:
        raise MitoflowError(f"{entry['dna'][0]} is no longer read as holding {entry['name']}")
    return Source(entry["name"], [[planes]], design=entry["design"], stem=entry["stem"])


def recalled_source(entry: Entry, run: Run, wanted: Selection) -> Source:
    paths, selection = _unchanged(entry, entry["inputs"]), _selection(run, wanted)
    try:
        sources = discover_all(paths, selection)
    except MitoflowError:  # the channel was chosen among files, and these are the chosen ones
        sources = discover_all(paths, replace(selection, dna="*", channel="*"))
    if plane := entry.get("plane"):
        meant = plane["position"], plane["time"]
        source = next(s for s in sources if (s.scene.number, s.first.time) == meant)
    else:  # format 1 has its place among the sources of its files
        source = sources[entry.get("place") or entry.get("position") or 0]
    return replace(source, name=entry["name"], stem=entry["stem"])


def _selection(run: Run, wanted: Selection) -> Selection:
    given = {k: v for k, v in run["parameters"].items() if k not in ("scoring", "measure")}
    return PredictOptions(**given).applied_to(wanted)


def _unchanged(entry: Entry, names: Iterable[str]) -> list[Path]:
    if not (paths := list(map(Path, names))):
        raise MitoflowError(f"{entry['name']} came from an array, and has no file")
    for path in paths:
        if not path.exists() or file_hash(path) != entry["inputs"][str(path)]:
            raise MitoflowError(f"{path} has moved or changed since it was analysed")
    return paths
