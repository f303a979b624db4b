"""A reviewed results folder as a dataset: corrected masks, and every call that a person made."""

from collections import Counter
from pathlib import Path

import numpy as np

from mitoflow.assays.micronuclei.counting import records
from mitoflow.assays.micronuclei.labels.lab_files import (
    FEWEST_TO_SPLIT,
    read_nuclei,
    stem_of,
    write_image,
    write_masks,
)
from mitoflow.assays.micronuclei.labels.layouts import UNREVIEWED
from mitoflow.assays.micronuclei.labels.reviewed import Masks, crops, with_calls
from mitoflow.assays.micronuclei.predict import Predictor
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.imaging.labels import pieces
from mitoflow.imaging.masks import read_mask
from mitoflow.results.analysis import Entry
from mitoflow.results.decided import reviewed_sources
from mitoflow.results.folder import read_run
from mitoflow.results.provenance import recalled_dna
from mitoflow.results.records import Record, RecordFiles, mask_name

UNREVIEWED_CROPS = 1500  # at most, over all fields


def import_results(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    read_run(source, "micronuclei")
    run, sources = reviewed_sources(source, Predictor)
    whole = {
        entry["name"]
        for entry, record, _ in sources
        if options.everything or RecordFiles(source, entry["stem"]).edited(record)
    }
    called = {entry["name"] for entry, _, nuclei in sources if any(n["decided"] for n in nuclei)}
    if not whole and not called:
        raise MitoflowError(
            f"{source}: no mask has been changed and no nucleus reviewed, outside rejected "
            "fields; correct some, or give --all to take the masks as they are"
        )
    notes, labels, unplaced = list[str](), Counter[str](), 0
    most_unreviewed = -(-UNREVIEWED_CROPS // max(1, len(called)))
    for entry, record, nuclei in sources:
        if not (is_whole := entry["name"] in whole) and entry["name"] not in called:
            continue
        field = recalled_dna(entry, run)
        image, stem = field.read_dna(), stem_of(field)
        target = folder if is_whole and len(whole) >= FEWEST_TO_SPLIT else folder / "train"
        for label, number, crop in crops(image, record, nuclei, most_unreviewed):
            write_image(target / label / f"{stem}@{number}.tif", crop)
            labels[label] += 1
        paths = _mask_paths(source, entry, record)
        masks = Masks(
            read_nuclei(paths["nuclei"], image.shape, notes if is_whole else []),
            pieces(read_mask(paths["micronuclei"], image.shape)),
            np.full(image.shape, is_whole),
        )
        unplaced += with_calls(masks, record, nuclei)
        micronuclei = masks.micronuclei if record["shows_micronuclei"] else None
        if masks.known.any() and (is_whole or micronuclei is not None):
            write_image(target / "images" / f"{stem}.tif", image)
            known = None if masks.known.all() else masks.known
            write_masks(target, stem, masks.nuclei, micronuclei, known)
    if not any(folder.rglob("*.tif")):
        raise MitoflowError(
            f"{source}: its decisions only reject nuclei, which gives nothing to train on"
        )
    if unplaced:
        notes.append(
            f"{unplaced} micronucleated call(s) cannot train the segmenter, which found no "
            "candidate micronucleus there. In the review, add each micronucleus at its position."
        )
    del labels[UNREVIEWED]
    return [_in_words(len(whole), labels), *notes]


def _mask_paths(source: Path, entry: Entry, record: Record) -> dict[str, Path]:
    written = {kind: source / mask_name(entry["stem"], kind) for kind in records.MASKS}
    return written | RecordFiles(source, entry["stem"]).edited(record)


def _in_words(fields: int, labels: Counter[str]) -> str:
    parts = [f"{fields} field(s)"] if fields else []
    if labels:
        kinds = ", ".join(f"{count} {label}" for label, count in labels.most_common())
        parts.append(f"{labels.total()} call(s) on nuclei ({kinds})")
    return f"Imported {' and '.join(parts)}."
