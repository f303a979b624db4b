"""A lab's labelled sequences, or its corrected tracks, copied into our own layout."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mitoflow.assays.mitosis import stages
from mitoflow.assays.mitosis.crops import SPAN, one_stain
from mitoflow.assays.mitosis.layouts import Labelled, sequences, write_sequence
from mitoflow.assays.mitosis.records import LABEL_COLUMNS
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.resample import squares
from mitoflow.inputs.folders import earlier_outputs
from mitoflow.inputs.selection import Selection
from mitoflow.results.folder import LABELS
from mitoflow.results.labels import corrected_run
from mitoflow.results.provenance import recalled_source
from mitoflow.results.records import RecordFiles
from mitoflow.statistics.design import comparable
from mitoflow.tables import Row, read_table

Track = dict[int, Row]  # by frame


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    if earlier_outputs(source):
        found = _from_results(source, options)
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
    if not count:
        raise MitoflowError(f"{source}: there are neither labelled sequences nor class folders")
    notes = [f"Imported {count} sequence(s) or crop(s)."]
    if names - set(stages.SIX):
        notes.append("They have three classes: set prepare.classes to 3.")
    return notes


def _from_results(source: Path, options: ImportOptions) -> Iterator[tuple[Path, str, Labelled]]:
    """Each daughter's sequence starts with her mother's frames, and a lineage is one group."""
    run, path = corrected_run(source, "mitosis", options.everything), source / LABELS
    by_field = _read_tracks(path)
    if unknown := set(by_field) - {comparable(entry["name"]) for entry in run["fields"]}:
        raise MitoflowError(f"{path}: no movie is called {min(unknown)!r}")
    for entry in run["fields"]:
        if not (tracks := by_field.get(comparable(entry["name"]))):
            continue
        recording = recalled_source(entry, run, Selection("dna", movies=True))
        # Results of format 1 have it in their entries, and no records.
        diameter = entry.get("diameter") or RecordFiles(source, entry["stem"]).load()["diameter"]
        movie, side = recording.movie, round(1.2 * SPAN * diameter)
        numbers = sorted({frame for rows in tracks.values() for frame in rows})
        if not 0 <= numbers[0] <= numbers[-1] < len(movie):
            raise MitoflowError(f"{path}: {entry['name']} has only frames 0 to {len(movie) - 1}")
        crops = {}
        for number, pixels in zip(numbers, movie.frames(numbers), strict=True):
            image = one_stain(pixels, movie.label)
            for row in (rows[number] for rows in tracks.values() if number in rows):
                centre = np.array([[row.number("x", path), row.number("y", path)]])
                whole = run["parameters"]["crops"]
                crops[row.line] = image if whole else squares(image, centre, side, image.min())[0]
        mothers = {name: _mother(rows, tracks) for name, rows in tracks.items()}
        for name in tracks.keys() - set(mothers.values()):
            line = [name]
            while mothers[line[0]] and mothers[line[0]] not in line:
                line.insert(0, mothers[line[0]])
            rows = [
                tracks[ancestor][frame] for ancestor in line for frame in sorted(tracks[ancestor])
            ]
            names = [stages.stage_named(r.cells["stage"], f"{path}, line {r.line}") for r in rows]
            labelled = Labelled(np.stack([crops[row.line] for row in rows]), names, None, diameter)
            yield Path(f"{recording.stem}_{name}"), f"{recording.stem}_{line[0]}", labelled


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
