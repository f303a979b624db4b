"""A lab's labelled movies, copied into the one layout that the pipeline reads."""

from collections.abc import Iterator
from pathlib import Path

from mitoflow.assays.divisions import labels
from mitoflow.assays.divisions.clips import MOVIES, write_labelled
from mitoflow.assays.params import ImportOptions
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import VIDEOS, is_image
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.inputs.source import Source
from mitoflow.results.folder import LABELS
from mitoflow.results.given import discover_all
from mitoflow.results.labels import corrected_run
from mitoflow.results.provenance import recalled_source
from mitoflow.statistics.design import comparable
from mitoflow.tables import TABLE_SUFFIXES

LINEAGES = ("man_track.txt", "res_track.txt")
Labelled = tuple[Source, Array, Path]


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
    for movie, points, path in found:
        labels.check_points(points, len(movie.movie), movie.movie.first.shape, path)
        split = "" if from_results else declared_split(movie.paths[0], source)
        write_labelled(folder / split / movie.stem, movie, points, options.diameter)
    divisions = sum(int(points[:, 3].sum()) for _, points, _ in found)
    return [f"Imported {len(found)} movie(s), with {divisions} division(s)."]


def _from_results(source: Path, options: ImportOptions) -> Iterator[Labelled]:
    run = corrected_run(source, "divisions", options.everything)
    points = labels.read_points(source / LABELS)
    if unknown := set(points) - {comparable(entry["name"]) for entry in run["fields"]}:
        raise MitoflowError(f"{source / LABELS}: no movie is called {min(unknown)!r}")
    for entry in run["fields"]:
        labelled = points.get(comparable(entry["name"]), labels.as_points([]))
        yield recalled_source(entry, run, MOVIES), labelled, source / LABELS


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
            yield recording, *fitting[0]
        elif by_name:
            raise MitoflowError(
                f"{recording.movie.label}: no file of labels bears this movie's name"
            )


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
