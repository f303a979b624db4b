"""A lab's labelled sequences, or its corrected tracks, copied into our own layout."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.mitosis import stages
from mitoflow.assays.mitosis.crops import one_stain
from mitoflow.assays.mitosis.layouts import Labelled, sequences, write_sequence
from mitoflow.assays.mitosis.predict import Predictor
from mitoflow.assays.mitosis.records import LABEL_COLUMNS
from mitoflow.assays.mitosis.reviewed import decided_stages, stages_as_reviewed
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.resample import squares
from mitoflow.inputs.folders import earlier_outputs
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.results.decided import reviewed_sources
from mitoflow.results.folder import LABELS, labels_edited
from mitoflow.results.labels import corrected_run
from mitoflow.results.provenance import recalled_source
from mitoflow.results.records import Record
from mitoflow.statistics.design import comparable
from mitoflow.tables import Row, read_table

Track = dict[int, Row]  # by frame


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    if earlier_outputs(source):
        found = _from_results(source, options)
        if options.beside_others:  # corrections are few, and the other data validate and test
            found = (("train" / place, group, labelled) for place, group, labelled in found)
    else:
        dna = None if options.dna is None else str(options.dna)
        found = (
            (
                Path(sequence.split, sequence.name),
                sequence.group,
                replace(sequence.load(), diameter=options.diameter),
            )
            for sequence in sequences(source, dna)
        )
    count, names = 0, set[str]()
    for place, group, labelled in found:
        write_sequence(folder / place, group, labelled)
        count, names = count + 1, names | set(labelled.stages)
    if not count and earlier_outputs(source):
        raise MitoflowError(f"{source}: the decisions do not determine the stage of any frame")
    if not count:
        raise MitoflowError(f"{source}: there are neither labelled sequences nor class folders")
    notes = [f"Imported {count} sequence(s) or crop(s)."]
    if names - {*stages.SIX, stages.DEAD}:
        notes.append("They have three classes: set prepare.classes to 3.")
    return notes


def _from_results(source: Path, options: ImportOptions) -> Iterator[tuple[Path, str, Labelled]]:
    """Each daughter's sequence starts with her mother's frames, and a lineage is one group."""
    run, path = corrected_run(source, "mitosis", options.everything), source / LABELS
    whole_file = options.everything or labels_edited(source, run)
    by_field = _read_tracks(path)
    if unknown := set(by_field) - {comparable(entry["name"]) for entry in run["fields"]}:
        raise MitoflowError(f"{path}: no movie is called {min(unknown)!r}")
    sources = reviewed_sources(source, Predictor)[1]
    reviewed = {entry["name"]: (record, mitoses) for entry, record, mitoses in sources}
    for entry in run["fields"]:
        # Results of format 1 have no records. A movie that has one and is missing was rejected.
        if "key" in entry and entry["name"] not in reviewed:
            continue
        tracks = by_field.get(comparable(entry["name"]), {})
        labels = {
            row.line: row.cells["stage"] if whole_file else ""
            for rows in tracks.values()
            for row in rows.values()
        }
        diameter = entry.get("diameter")
        if entry["name"] in reviewed:
            record, mitoses = reviewed[entry["name"]]
            _take_decisions(labels, tracks, record, mitoses, run["metadata"]["stages"])
            diameter = record["diameter"]
        if any(labels.values()):
            recording = recalled_source(entry, run, Selection("dna", movies=True))
            side = None if run["parameters"]["crops"] else round(CROP_DIAMETERS * diameter)
            crops = _cut(recording.movie, tracks, labels, side, f"{path}: {entry['name']}")
            for name, root, rows in _stretches(tracks, labels):
                names = [stages.stage_named(labels[r.line], f"{path}, line {r.line}") for r in rows]
                labelled = Labelled(np.stack([crops[r.line] for r in rows]), names, None, diameter)
                yield Path(f"{recording.stem}_{name}"), f"{recording.stem}_{root}", labelled


def _take_decisions(
    labels: dict[int, str],
    tracks: dict[str, Track],
    record: Record,
    mitoses: list[dict[str, Any]],
    names: list[str],
) -> None:
    """Into `labels`, by line. A stage that was typed into the file comes before them."""
    table, shown = record["stages"], stages_as_reviewed(record, mitoses, names)["stage"]
    for index, stage in decided_stages(record, mitoses, names).items():
        row = tracks.get(str(table["track"][index]), {}).get(table["frame"][index])
        if row and row.cells["stage"] in (table["stage"][index], shown[index]):
            labels[row.line] = stage


def _cut(
    movie: Movie, tracks: dict[str, Track], labels: dict[int, str], side: int | None, where: str
) -> dict[int, Array]:
    """The crop of each line that has a label. Without a `side` it is the whole frame."""
    by_frame = defaultdict(list)
    for number, row in chain.from_iterable(rows.items() for rows in tracks.values()):
        if labels[row.line]:
            by_frame[number].append(row)
    numbers, crops = sorted(by_frame), {}
    if not 0 <= numbers[0] <= numbers[-1] < len(movie):
        raise MitoflowError(f"{where} has only frames 0 to {len(movie) - 1}")
    for number, pixels in zip(numbers, movie.frames(numbers), strict=True):
        image = one_stain(pixels, movie.label)
        background = np.quantile(image[::4, ::4], 0.1)
        for row in by_frame[number]:
            centre = np.array([[row.number(axis, Path(LABELS)) for axis in "xy"]])
            crops[row.line] = squares(image, centre, side, background)[0] if side else image
    return crops


def _stretches(
    tracks: dict[str, Track], labels: dict[int, str]
) -> Iterator[tuple[str, str, list[Row]]]:
    """A name, the lineage's first track, and the rows of each unbroken run of labelled frames."""
    mothers = {name: _mother(rows, tracks) for name, rows in tracks.items()}
    for name in sorted(tracks.keys() - set(mothers.values())):
        line = [name]
        while mothers[line[0]] and mothers[line[0]] not in line:
            line.insert(0, mothers[line[0]])
        rows = [tracks[ancestor][frame] for ancestor in line for frame in sorted(tracks[ancestor])]
        runs = [list(run) for known, run in groupby(rows, lambda r: bool(labels[r.line])) if known]
        for number, run in enumerate(runs):
            yield f"{name}_{number}" if number else name, line[0], run


def _mother(rows: Track, tracks: dict[str, Track]) -> str:
    parent = comparable(next(iter(rows.values())).cells.get("parent", ""))
    return parent if parent in tracks else ""


def _read_tracks(path: Path) -> dict[str, dict[str, Track]]:
    found: dict[str, dict[str, Track]] = defaultdict(lambda: defaultdict(dict))
    for row in read_table(path, ["stage"], LABEL_COLUMNS):
        track, frame = (int(row.number(name, path)) for name in ("track", "frame"))
        rows = found[comparable(row.cells.get("field", ""))][str(track)]
        if rows.setdefault(frame, row) is not row:
            raise MitoflowError(f"{path}, line {row.line}: track {track} has frame {frame} twice")
    return found
