"""A lab's own labels, copied into the one layout that the pipeline reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile

from mitoflow.assays.micronuclei.counting import records
from mitoflow.assays.micronuclei.labels.labelimg import BOX_SUFFIXES, read_boxes
from mitoflow.assays.micronuclei.labels.truth import BOX_COLUMNS
from mitoflow.assays.params import ImportOptions
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.labels import Runs, pieces
from mitoflow.imaging.masks import ROI_SUFFIXES, read_mask
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.inputs.mask_files import NUCLEUS_ENDINGS, MaskFiles
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.given import separate_objects
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.results.folder import read_run
from mitoflow.results.given import discover_all
from mitoflow.results.provenance import recalled_dna
from mitoflow.results.records import RecordFiles, mask_name
from mitoflow.storage import safe_name, write_bytes
from mitoflow.tables import write_table

FEWEST_TO_SPLIT = 8
MASK_FOLDERS = {"masks", "labels", "nuclei", "rois"}


@dataclass(frozen=True)
class Labelled:
    field: Source
    nuclei: Path | None
    micronuclei: Path | None
    boxes: Path | None = None
    split: str = ""


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    """From a results folder only the fields that were corrected, unless `everything`."""
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    notes: list[str] = []
    if earlier_outputs(source):
        found = list(_from_results(source, options.everything))
        lacking = "no mask has been changed; correct some, or give --all to take them as they are"
    elif (images := list(filter(is_image, find_files(source)))) and all(map(_phenotype, images)):
        return _import_crops(images, source, folder, options.applied_to(Selection()))
    else:
        found = list(_from_folder(source, options.applied_to(Selection()), notes))
        lacking = (
            "no image has labels beside it, such as X_nuclei.tif, X_nuclei.zip, X.xml or X.txt"
        )
    if not found:
        raise MitoflowError(f"{source}: {lacking}")
    if len(found) < FEWEST_TO_SPLIT and not any(labelled.split for labelled in found):
        found = [replace(labelled, split="train") for labelled in found]
        notes.append(f"With fewer than {FEWEST_TO_SPLIT}, all go to training and none to testing.")
    for labelled in found:
        notes += _write(labelled, folder / labelled.split)
    return [f"Imported {len(found)} field(s).", *notes]


def _phenotype(crop: Path) -> str | None:
    return name if (name := crop.parent.name.lower()) in PHENOTYPES else None


def _import_crops(crops: list[Path], source: Path, folder: Path, selection: Selection) -> list[str]:
    """Squares around single nuclei, in folders named for their phenotypes."""
    for path in crops:
        crop, *more = discover_all([path], selection, [])
        if more:
            raise MitoflowError(f"{path}: holds several fields; a crop holds one")
        target = folder / declared_split(path, source) / str(_phenotype(path))
        name = safe_name(path.relative_to(source).with_suffix("").as_posix())
        target.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(target / f"{name}.tif", crop.read_dna(), metadata=None)
    return [f"Imported {len(crops)} crop(s) with their phenotypes."]


def _from_results(source: Path, everything: bool) -> Iterator[Labelled]:
    run = read_run(source, "micronuclei")
    for entry in (entry for entry in run["fields"] if "key" in entry):
        files = RecordFiles(source, entry["stem"])
        paths = [source / mask_name(entry["stem"], kind) for kind in records.MASKS]
        rois = [[p for p in map(path.with_suffix, ROI_SUFFIXES) if p.is_file()] for path in paths]
        if not (everything or any(rois) or files.edited_masks()):
            continue
        field = recalled_dna(entry, run)
        nuclei, micronuclei = (
            roi_sets[0] if roi_sets else path for roi_sets, path in zip(rois, paths, strict=True)
        )
        yield Labelled(field, nuclei, micronuclei if files.load()["shows_micronuclei"] else None)


def _from_folder(source: Path, selection: Selection, notes: list[str]) -> Iterator[Labelled]:
    files = list(find_files(source))
    micronuclei = MaskFiles(files, "micronuclei|mn", bare=False)
    rest = sorted(set(files) - set(micronuclei.paths))
    nuclei = MaskFiles(rest, NUCLEUS_ENDINGS, bare=False)
    for path in set(rest) - set(nuclei.paths):
        if path.suffix.lower() in ROI_SUFFIXES or path.parent.name.lower() in MASK_FOLDERS:
            nuclei.add(path, bare=True)
    boxes = defaultdict(list)
    for path in files:
        if path.suffix.lower() in BOX_SUFFIXES:
            boxes[path.stem].append(path)

    for field in discover_all([source], selection, [*nuclei.paths, *micronuclei.paths]):
        image = field.paths[0]
        drawn = boxes[image.stem]
        if len(drawn) > 1:
            raise MitoflowError(
                f"{image}: more than one file of boxes fits: {', '.join(map(str, drawn))}"
            )
        split = declared_split(image, source)
        labelled = Labelled(
            field, nuclei.of(field), micronuclei.of(field), next(iter(drawn), None), split
        )
        if labelled.nuclei or labelled.boxes:
            yield labelled
        else:
            notes.append(f"{image} has no labels and was passed over.")


def _write(labelled: Labelled, folder: Path) -> list[str]:
    image, stem = labelled.field.read_dna(), labelled.field.stem
    if time := labelled.field.design.get("time"):
        stem = f"{stem.removesuffix(f'_t{time}')}@{time}"
    (folder / "images").mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(folder / "images" / f"{stem}.tif", image, compression="zlib", metadata=None)
    if not labelled.nuclei:
        assert labelled.boxes
        rows = (
            box._asdict() | {"class": box.name} for box in read_boxes(labelled.boxes, image.shape)
        )
        write_table(folder / "boxes" / f"{stem}.csv", ("class", *BOX_COLUMNS), rows)
        return []

    nuclei, note, binary = separate_objects(read_mask(labelled.nuclei, image.shape))
    notes = [f"{labelled.nuclei}: {note}."] if note else []
    if binary and nuclei.max() > 1:
        notes.append(f"{labelled.nuclei} is binary, so nuclei that touch in it are one.")
    masks: dict[str, Array] = {"nuclei": nuclei}
    if labelled.micronuclei:
        masks["micronuclei"] = pieces(read_mask(labelled.micronuclei, image.shape))
        masks["nuclei"] = np.where(masks["micronuclei"] > 0, 0, nuclei)
    else:
        notes.append(
            f"{labelled.field.name} has no mask of micronuclei, so it teaches only nuclei."
        )
    for kind, labels in masks.items():
        write_bytes(folder / "masks" / f"{stem}_{kind}.tif", Runs.of(labels).tiff())
    return notes
