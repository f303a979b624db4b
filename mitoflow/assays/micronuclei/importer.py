"""A lab's own labels, copied into the one layout that the pipeline reads."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile

from mitoflow.assays.micronuclei.counting import records
from mitoflow.assays.micronuclei.labels.labelimg import BOX_SUFFIXES, read_boxes
from mitoflow.assays.micronuclei.labels.layouts import UNREVIEWED
from mitoflow.assays.micronuclei.labels.reviewed import Masks, crops, with_calls
from mitoflow.assays.micronuclei.labels.truth import BOX_COLUMNS
from mitoflow.assays.micronuclei.predict import Predictor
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
from mitoflow.results.decided import reviewed_sources
from mitoflow.results.folder import read_run
from mitoflow.results.given import discover_all
from mitoflow.results.provenance import recalled_dna
from mitoflow.results.records import RecordFiles, mask_name
from mitoflow.storage import safe_name, write_bytes
from mitoflow.tables import write_table

FEWEST_TO_SPLIT, FEWEST_CROPS_TO_SPLIT = 8, 500
UNREVIEWED_CROPS = 1500  # at most, over all fields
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
        return _import_results(source, folder, options)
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
            f"With fewer than {FEWEST_TO_SPLIT}, all go to training; `promote` cross-validates."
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
        _write_image(target / f"{name}.tif", crop.read_dna())
    return [f"Imported {len(crops)} crop(s) with their phenotypes."]


def _import_results(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    """Fields whose masks were corrected, and every call that a person made or confirmed."""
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
    for entry, record, nuclei in (part for part in sources if part[0]["name"] in whole | called):
        field = recalled_dna(entry, run)
        image, stem = field.read_dna(), _stem(field)
        split = len(whole) >= FEWEST_TO_SPLIT and field.name in whole
        target = folder if split else folder / "train"
        for label, number, crop in crops(
            image, record, nuclei, -(-UNREVIEWED_CROPS // max(1, len(called)))
        ):
            _write_image(target / label / f"{stem}@{number}.tif", crop)
            labels[label] += 1

        files = RecordFiles(source, entry["stem"])
        paths = {kind: source / mask_name(entry["stem"], kind) for kind in records.MASKS}
        paths |= files.edited(record)
        masks = Masks(
            _read_nuclei(paths["nuclei"], image.shape, notes if field.name in whole else []),
            pieces(read_mask(paths["micronuclei"], image.shape)),
            np.full(image.shape, field.name in whole),
        )
        unplaced += with_calls(masks, record, nuclei)
        shown = record["shows_micronuclei"]
        if masks.known.any() and (shown or field.name in whole):
            _write_image(target / "images" / f"{stem}.tif", image)
            known = None if masks.known.all() else masks.known
            _write_masks(target, stem, masks.nuclei, masks.micronuclei if shown else None, known)
    del labels[UNREVIEWED]
    if not any(folder.rglob("*.tif")):
        raise MitoflowError(f"{source}: its decisions only leave nuclei out, which teaches nothing")
    if unplaced:
        notes.append(
            f"{unplaced} call(s) of micronucleated do not teach the segmenter, which found no "
            "speck there; in the review, add the micronucleus at its place."
        )
    parts = [f"{len(whole)} field(s)"] if whole else []
    if labels:
        kinds = ", ".join(f"{count} {label}" for label, count in labels.most_common())
        parts.append(f"{labels.total()} call(s) on nuclei ({kinds})")
    return [f"Imported {' and '.join(parts)}.", *notes]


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


def _stem(field: Source) -> str:
    """What stands before an `@` is the group, so the time points of one position stay together."""
    time = field.design.get("time")
    return f"{field.stem.removesuffix(f'_t{time}')}@{time}" if time else field.stem


def _write(labelled: Labelled, folder: Path) -> list[str]:
    image, stem, notes = labelled.field.read_dna(), _stem(labelled.field), list[str]()
    _write_image(folder / "images" / f"{stem}.tif", image)
    if not labelled.nuclei:
        assert labelled.boxes
        rows = (
            box._asdict() | {"class": box.name} for box in read_boxes(labelled.boxes, image.shape)
        )
        write_table(folder / "boxes" / f"{stem}.csv", ("class", *BOX_COLUMNS), rows)
        return []

    nuclei, micronuclei = _read_nuclei(labelled.nuclei, image.shape, notes), None
    if labelled.micronuclei:
        micronuclei = pieces(read_mask(labelled.micronuclei, image.shape))
    else:
        notes.append(
            f"{labelled.field.name} has no mask of micronuclei, so it teaches only nuclei."
        )
    _write_masks(folder, stem, nuclei, micronuclei)
    return notes


def _read_nuclei(path: Path, shape: tuple[int, ...], notes: list[str]) -> Array:
    nuclei, note, binary = separate_objects(read_mask(path, shape))
    notes += [f"{path}: {note}."] if note else []
    if binary and nuclei.max() > 1:
        notes.append(f"{path} is binary, so nuclei that touch in it are one.")
    return nuclei


def _write_image(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, image, compression="zlib", metadata=None)


def _write_masks(
    folder: Path, stem: str, nuclei: Array, micronuclei: Array | None, known: Array | None = None
) -> None:
    masks = {"nuclei": nuclei}
    if micronuclei is not None:
        masks = {"nuclei": np.where(micronuclei > 0, 0, nuclei), "micronuclei": micronuclei}
    if known is not None:
        masks["known"] = known.astype(np.uint8)
    for kind, labels in masks.items():
        write_bytes(folder / "masks" / f"{stem}_{kind}.tif", Runs.of(labels).tiff())
