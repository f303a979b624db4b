"""A lab's own labels, copied into the one layout that the pipeline reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mitoflow.assays.micronuclei.labels.lab_files import (
    FEWEST_TO_SPLIT,
    read_nuclei,
    stem_of,
    write_image,
    write_masks,
)
from mitoflow.assays.micronuclei.labels.labelimg import BOX_SUFFIXES, read_boxes
from mitoflow.assays.micronuclei.labels.truth import BOX_COLUMNS
from mitoflow.assays.micronuclei.results_import import import_results
from mitoflow.assays.params import ImportOptions
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import is_image
from mitoflow.imaging.labels import pieces
from mitoflow.imaging.masks import ROI_SUFFIXES, read_mask
from mitoflow.inputs.folders import earlier_outputs, find_files
from mitoflow.inputs.mask_files import NUCLEUS_ENDINGS, MaskFiles
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.results.given import discover_all
from mitoflow.storage import safe_name
from mitoflow.tables import write_table

FEWEST_CROPS_TO_SPLIT = 500
MASK_FOLDERS = {"masks", "labels", "nuclei", "rois"}


@dataclass(frozen=True)
class Labelled:
    field: Source
    nuclei: Path | None
    micronuclei: Path | None
    boxes: Path | None = None
    split: str = ""


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    notes: list[str] = []
    if earlier_outputs(source):
        return import_results(source, folder, options)
    if (images := list(filter(is_image, find_files(source)))) and all(map(_phenotype, images)):
        return _import_crops(images, source, folder, options)
    if not (found := list(_from_folder(source, options.applied_to(Selection()), notes))):
        raise MitoflowError(
            f"{source}: no image has labels beside it, such as X_nuclei.tif, X_nuclei.zip, X.xml "
            "or X.txt"
        )
    if len(found) < FEWEST_TO_SPLIT and not any(labelled.split for labelled in found):
        found = [replace(labelled, split="train") for labelled in found]
        notes.append(
            f"With fewer than {FEWEST_TO_SPLIT} fields, all are used for training, and `promote` "
            "cross-validates."
        )
    for labelled in found:
        notes += _write(labelled, folder / labelled.split)
    return [f"Imported {len(found)} field(s).", *notes]


def _phenotype(crop: Path) -> str | None:
    return name if (name := crop.parent.name.lower()) in PHENOTYPES else None


def _import_crops(
    crops: list[Path], source: Path, folder: Path, options: ImportOptions
) -> list[str]:
    """Squares around single nuclei, in folders named for their phenotypes."""
    selection = options.applied_to(Selection())
    undeclared = "train" if options.beside_others and len(crops) < FEWEST_CROPS_TO_SPLIT else ""
    for path in crops:
        crop, *more = discover_all([path], selection, [])
        if more:
            raise MitoflowError(f"{path}: holds several fields; a crop holds one")
        target = folder / (declared_split(path, source) or undeclared) / str(_phenotype(path))
        name = safe_name(path.relative_to(source).with_suffix("").as_posix())
        write_image(target / f"{name}.tif", crop.read_dna())
    return [f"Imported {len(crops)} crop(s) with their phenotypes."]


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
            notes.append(f"{image} has no labels and was skipped.")


def _write(labelled: Labelled, folder: Path) -> list[str]:
    image, stem, notes = labelled.field.read_dna(), stem_of(labelled.field), list[str]()
    write_image(folder / "images" / f"{stem}.tif", image)
    if not labelled.nuclei:
        assert labelled.boxes
        rows = (
            box._asdict() | {"class": box.name} for box in read_boxes(labelled.boxes, image.shape)
        )
        write_table(folder / "boxes" / f"{stem}.csv", ("class", *BOX_COLUMNS), rows)
        return []

    nuclei, micronuclei = read_nuclei(labelled.nuclei, image.shape, notes), None
    if labelled.micronuclei:
        micronuclei = pieces(read_mask(labelled.micronuclei, image.shape))
    else:
        notes.append(
            f"{labelled.field.name} has no mask of micronuclei, so it is used to train nuclei only."
        )
    write_masks(folder, stem, nuclei, micronuclei)
    return notes
