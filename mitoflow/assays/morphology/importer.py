"""A lab's labelled tables or images, copied in once they are found to be readable."""

import shutil
from collections import Counter
from pathlib import Path

import tifffile

from mitoflow.assays.morphology.layouts import (
    CLASS,
    DATASET_FORMAT,
    DESCRIPTION,
    Group,
    groups,
    is_table,
)
from mitoflow.assays.morphology.outlines import read_grey
from mitoflow.assays.morphology.settings import OUTLINED, Outlining
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.masks import MASK_SUFFIXES
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.inputs.selection import Selection
from mitoflow.results.analysis import MISSED
from mitoflow.results.decided import labelling_decisions
from mitoflow.results.decisions import is_on_object
from mitoflow.results.folder import labels_edited, read_run
from mitoflow.results.labels import corrected_cells
from mitoflow.results.provenance import recalled_source
from mitoflow.results.records import RecordFiles
from mitoflow.storage import write_json
from mitoflow.tables import read_table, write_table

FEW_IMAGES, FEW_CELLS = 16, 1000


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.exists():
        raise MitoflowError(f"{source}: no such file or folder")
    if earlier_outputs(source):
        _from_results(source, folder, options)
    else:
        top = source if source.is_dir() else source.parent
        for path in find_files(source) if source.is_dir() else [source]:
            if is_table(path) or is_image(path) or path.suffix.lower() in MASK_SUFFIXES:
                (copy := folder / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    write_json(folder / DESCRIPTION, {"format": DATASET_FORMAT, "channel": options.channel})
    try:
        found = list(groups(folder, Outlining(), options.class_column))
    except MitoflowError as error:  # name the user's file, not our copy
        raise MitoflowError(
            str(error).replace(str(folder), str(source if source.is_dir() else source.parent))
        ) from None
    counts = Counter(label for group in found for label in group.cells[CLASS])
    notes = [f"Imported {count} cell(s) of the class {name}." for name, count in counts.items()]
    if outlined := [group for group in found if group.mask_hash]:
        write_json(folder / OUTLINED, _splits(outlined, options.beside_others))
        notes.append(f"Imported {len(outlined)} image(s) with masks, to train the outliner on.")
        if not (counts or options.beside_others):
            notes.append("No cell has a class: keep only the outliner under pipeline.methods.")
    if not notes:
        raise MitoflowError(f"{source}: no labelled cell was found")
    return notes


def _splits(outlined: list[Group], beside_others: bool) -> dict[str, str]:
    """Of a few images that have none. Chance could leave a split empty, or little to train on."""
    names = [group.name for group in outlined if not group.split]
    if len(names) >= FEW_IMAGES:
        return {}
    held = [] if beside_others or len(names) < len(outlined) else ["test", "validation"]
    # From both ends, which lie in different class folders.
    return dict.fromkeys(names, "train") | dict(zip(names[:1] + names[1:][-1:], held, strict=False))


def _from_results(source: Path, folder: Path, options: ImportOptions) -> None:
    """Each mask that a person edited; and the features measured then, with the classes now."""
    run = read_run(source, "morphology")
    edited = [
        (entry, mask)
        for entry in run["fields"]
        for mask in RecordFiles(source, entry["stem"]).edited_masks()
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for entry, mask in edited:
        image = read_grey(
            recalled_source(entry, run, Selection("all")), run["parameters"]["channel"]
        )
        tifffile.imwrite(folder / f"{entry['stem']}.tif", image)
        shutil.copyfile(mask, folder / f"{entry['stem']}_masks{mask.suffix}")
    decided = any(map(is_on_object, labelling_decisions(source, run)))
    if edited and not (options.everything or decided or labels_edited(source, run)):
        return
    _, corrected = corrected_cells(source, "morphology", options.everything)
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
            if cell.get("original_class") != MISSED:  # a cell that was drawn has no features
                rows.append(cell | {CLASS: row.cells[CLASS]})
    if options.beside_others and len(rows) < FEW_CELLS:
        rows = [row | {"split": "train"} for row in rows]
    if rows:
        write_table(folder / "cells.csv", list(rows[0]), rows)
