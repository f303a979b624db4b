"""A lab's labelled movies, copied into the one layout that the pipeline reads."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mitoflow.assays.divisions import labels
from mitoflow.assays.divisions.clips import MOVIES, write_labelled
from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.detector import shipped_detector
from mitoflow.assays.divisions.diameter import labelled_diameter
from mitoflow.assays.divisions.events import ON_THE_CELL, UNSURE
from mitoflow.assays.divisions.predict import Predictor
from mitoflow.assays.divisions.rates import extent_of
from mitoflow.assays.params import ImportOptions
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import VIDEOS, is_image
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.inputs.source import Source
from mitoflow.results.acquisitions import acquisitions
from mitoflow.results.decided import reviewed_sources
from mitoflow.results.folder import LABELS, labels_edited
from mitoflow.results.given import discover_all
from mitoflow.results.labels import corrected_run
from mitoflow.results.migration import predates_records
from mitoflow.results.provenance import recalled_source
from mitoflow.results.records import Row
from mitoflow.statistics.design import comparable
from mitoflow.tables import TABLE_SUFFIXES

LINEAGES = ("man_track.txt", "res_track.txt")


class Labelled(NamedTuple):
    source: Source
    points: Array
    path: Path  # of the labels
    diameter: float | None = None


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    from_results = earlier_outputs(source)
    found = list((_from_results if from_results else _from_folder)(source, options))
    if not found:
        raise MitoflowError(
            f"{source}: no movie has labels, such as X.csv, CellCounter_X.xml or X_GT/TRA beside it"
        )
    for movie, points, path, _ in found:
        labels.check_points(points, len(movie.movie), movie.movie.first.shape, path)
    by_name = {labelled.source.name: labelled for labelled in found}
    notes = []
    for members in acquisitions([labelled.source for labelled in found]):
        alike = [by_name[member.name] for member in members]
        sizes = (movie.diameter or _diameter(movie.source, movie.points) for movie in alike)
        diameter = options.diameter or next(filter(None, sizes), None)
        if not diameter:
            notes.append(
                f"No rounded cell was seen at the labels of {members[0].name}, so cells are "
                f"assumed to be {WORKING_DIAMETER:g} px across; if they are not, import with "
                "--diameter."
            )
        for movie, points, *_ in alike:
            split = "" if from_results else declared_split(movie.paths[0], source)
            write_labelled(folder / split / movie.stem, movie, points, diameter or WORKING_DIAMETER)
    classes = np.concatenate([labelled.points[:, 3] for labelled in found])
    if unsure := np.sum(classes == UNSURE):
        notes.append(
            f"{unsure} unreviewed call(s) were not imported; --all imports them as divisions."
        )
    return [f"Imported {len(found)} movie(s), with {np.sum(classes == 1)} division(s).", *notes]


def _diameter(source: Source, points: Array) -> float | None:
    return labelled_diameter(source.movie, points[points[:, 3] == 1], shipped_detector())


def _from_results(source: Path, options: ImportOptions) -> Iterator[Labelled]:
    """A call that nobody decided is a label only with --all, or if `labels.csv` was edited."""
    edited = labels_edited(source, corrected_run(source, "divisions", options.everything))
    run, reviewed = reviewed_sources(source, Predictor)
    table = labels.read_points(source / LABELS)
    if unknown := set(table) - {comparable(entry["name"]) for entry in run["fields"]}:
        raise MitoflowError(f"{source / LABELS}: no movie is called {min(unknown)!r}")
    if predates_records(run):
        reviewed = [(entry, {}, []) for entry in run["fields"]]
    for entry, record, objects in reviewed:
        decided = _points(row for row in objects if row["decided"])
        if edited or not record:
            others = table.get(comparable(entry["name"]), labels.as_points([]))
            if len(decided):
                overruled = extent_of(record).near(others, decided, 1, ON_THE_CELL)[:, 0]
                others = np.delete(others, overruled, axis=0)
        elif options.everything or len(decided):
            others = _points(row for row in objects if not row["decided"])
            others[:, 3] = 1 if options.everything else UNSURE
        else:
            continue
        points = labels.as_points([*others, *decided])
        diameter = None if record.get("doubt") else record.get("diameter")
        yield Labelled(recalled_source(entry, run, MOVIES), points, source / LABELS, diameter)


def _points(events: Iterable[Row]) -> Array:
    return labels.as_points(
        [(row["frame"], row["x"], row["y"], row["class"] == labels.DIVISION) for row in events]
    )


def _from_folder(source: Path, options: ImportOptions) -> Iterator[Labelled]:
    files = list(find_files(source))
    lineages = [path for path in files if path.name in LINEAGES]
    markers = [
        path.parent.parent if path.parent.name == "TRA" else path.parent for path in lineages
    ]
    images = [
        path
        for path in files
        if (is_image(path) or path.suffix.lower() in VIDEOS)
        and not any(
            folder in path.parents or folder.name[:-2] + "ST" in path.parts for folder in markers
        )
    ]
    recordings = discover_all(images, options.applied_to(MOVIES))

    by_name: dict[str, list[tuple[Array, Path]]] = {}
    for path in files:
        for name, points in _read(path).items():
            by_name.setdefault(comparable(name), []).append((points, path))
    known = {
        comparable(n) for recording in recordings for n in (recording.name, recording.paths[0].stem)
    }
    if len(recordings) > 1 and (unknown := sorted(set(by_name) - known)):
        raise MitoflowError(f"{by_name[unknown[0]][0][1]}: no movie is called {unknown[0]!r}")
    for recording in recordings:
        fitting = by_name.get(comparable(recording.name), [])
        fitting = fitting or by_name.get(comparable(recording.paths[0].stem), [])
        if not fitting and len(recordings) == 1:
            fitting = [entry for entries in by_name.values() for entry in entries]
        if len(fitting) > 1:  # the same name in several folders
            fitting = [
                e for e in fitting if e[1].parent in recording.paths[0].parents[:2]
            ] or fitting
        if len(fitting) > 1:
            raise MitoflowError(
                f"{fitting[0][1]} and {fitting[1][1]} both label the movie {recording.name}"
            )
        if fitting:
            yield Labelled(recording, *fitting[0])
        elif by_name:
            raise MitoflowError(f"{recording.movie.label}: no label file matches this movie's name")


def _read(path: Path) -> dict[str, Array]:
    """The points of a file of labels, by the name of their movie."""
    if path.name in LINEAGES:
        folder = path.parent.parent if path.parent.name == "TRA" else path.parent
        return {folder.name.rpartition("_")[0]: labels.read_lineage(path)}
    name = path.parent.name if path.stem.lower() == "labels" else path.stem
    if path.suffix.lower() == ".xml":
        return {name.removeprefix("CellCounter_"): labels.read_cell_counter(path)}
    if path.suffix.lower() in TABLE_SUFFIXES and not path.stem.lower().startswith("readme"):
        tables = labels.read_points(path) or {"": labels.as_points([])}
        return {movie or name: points for movie, points in tables.items()}
    return {}
