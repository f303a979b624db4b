"""A lab's labelled tables or images, copied in once they are found to be readable."""

import shutil
from collections import Counter
from pathlib import Path

from mitoflow.assays.morphology.layouts import CLASS, DATASET_FORMAT, DESCRIPTION, groups, is_table
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.masks import MASK_SUFFIXES
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.results.labels import corrected_cells
from mitoflow.storage import write_json
from mitoflow.tables import read_table, write_table


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.exists():
        raise MitoflowError(f"{source}: no such file or folder")
    if earlier_outputs(source):
        _from_results(source, folder / "cells.csv", options.everything)
    else:
        top = source if source.is_dir() else source.parent
        for path in find_files(source) if source.is_dir() else [source]:
            if is_table(path) or is_image(path) or path.suffix.lower() in MASK_SUFFIXES:
                (copy := folder / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    write_json(folder / DESCRIPTION, {"format": DATASET_FORMAT, "channel": options.channel})
    try:
        counts = Counter(
            label
            for group in groups(folder, Outlining(), options.class_column)
            for label in group.cells[CLASS]
        )
    except MitoflowError as error:  # name the user's file, not our copy
        raise MitoflowError(
            str(error).replace(str(folder), str(source if source.is_dir() else source.parent))
        ) from None
    if not counts:
        raise MitoflowError(f"{source}: no labelled cell was found")
    return [f"Imported {count} cell(s) of the class {name}." for name, count in counts.items()]


def _from_results(source: Path, table: Path, everything: bool) -> None:
    """The features that were measured then, with the classes as they were corrected."""
    _, corrected = corrected_cells(source, "morphology", everything)
    measured = {
        (row.cells["field"], row.cells["cell"]): row.cells
        for row in read_table(source / "cells.csv", ["cell"])
    }
    rows = []
    for entry, labelled in corrected:
        for row in labelled:
            if not (cell := measured.get((entry["name"], row.cells.get("cell", "")))):
                raise MitoflowError(
                    f"{source / 'labels.csv'}, line {row.line}: cells.csv has no such cell"
                )
            rows.append(cell | {CLASS: row.cells[CLASS]})
    write_table(table, list(rows[0]) if rows else [CLASS], rows)
