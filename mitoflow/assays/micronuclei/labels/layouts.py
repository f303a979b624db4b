"""Where each dataset keeps its images and labels."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mitoflow.imaging.formats import is_image
from mitoflow.inputs.folders import find_files
from mitoflow.nuclei.phenotypes import CONDENSED, OTHER_STAIN, PHENOTYPES

Item = dict[str, Any]
LABEL_FILES = ("nuclei_file", "micronuclei_file", "boxes_file", "known_file")
UNLABELLED: Item = dict.fromkeys(LABEL_FILES)
# What a lab can say of a crop, with the phenotypes that this allows.
CROP_LABELS: dict[str, tuple[str, ...]] = {name: (name,) for name in PHENOTYPES} | {
    "condensed": CONDENSED,
    "uncondensed": ("interphase", "polylobed"),
}
UNREVIEWED = "unreviewed"  # crops of a reviewed field that nobody judged; they are no labels
DYED = "dyed"  # a field without labels, whose dye is brighter wherever chromatin is condensed
MITOCHECK = {
    **dict.fromkeys(["Interphase", "Elongated", "Large"], "interphase"),
    **dict.fromkeys(["Prometaphase", "Metaphase", "MetaphaseAlignment"], "mitotic"),
    **dict.fromkeys(["ADCCM", "Anaphase"], "mitotic"),
    "Apoptosis": "apoptotic",
    **dict.fromkeys(["Polylobed", "Grape"], "polylobed"),
}
LINCS_VEHICLE = ("r01c01", "r10c18")
BOYD = {
    **dict.fromkeys("12", "interphase"),
    **dict.fromkeys("3467", "mitotic"),
    "9": "apoptotic",
    "8": "polylobed",
}


def items(folder: Path) -> Iterator[Item]:
    """Each has its `image` and label files, its `group`, and a `split` where one is declared.

    A crop has no label file, but the `phenotype` of the nucleus at its centre. A field that
    shows no DNA has `OTHER_STAIN` there.
    """
    layout = folder.name if folder.name in LAYOUTS else "lab"
    for item in LAYOUTS[layout](folder):
        group = item["image"].relative_to(folder).as_posix()
        yield UNLABELLED | {"layout": layout, "group": group, "split": "", "phenotype": ""} | item


def _images(folder: Path, *parents: str) -> list[Path]:
    return [path for path in find_files(folder) if path.parent.name in parents and is_image(path)]


def _mnfinder(folder: Path) -> Iterator[Item]:
    for image in _images(folder, "images"):
        batch, mask = image.parent.parent, f"{image.stem}.png"
        yield {
            "image": image,
            "nuclei_file": batch / "nucleus_masks" / mask,
            "micronuclei_file": batch / "mn_masks" / mask,
            "split": batch.parent.name.removesuffix("-data").replace("training", "train"),
        }


def _bbbc039(folder: Path) -> Iterator[Item]:
    for image in _images(folder, "images"):
        mask = image.parent.parent / "masks" / f"{image.stem}.png"
        yield {"image": image, "nuclei_file": mask, "group": image.stem.split("_")[1]}


def _dsb2018(folder: Path) -> Iterator[Item]:
    splits = dict.fromkeys("0123", "test") | dict.fromkeys("45", "validation")
    for image in _images(folder, "images"):
        masks, split = image.parent.parent / "masks", splits.get(image.stem[-1], "train")
        yield {"image": image, "nuclei_file": masks, "split": split}


def _coelho(folder: Path) -> Iterator[Item]:
    for image in sorted(folder.glob("data/images/dna-images/*/*.png")):
        mask = folder / "data/preprocessed-data" / image.parent.name / image.name
        yield {"image": image, "nuclei_file": mask, "split": "test"}


def _fast_mn(folder: Path) -> Iterator[Item]:
    for image in _images(folder, "all"):
        mask = image.parent.parent / "annotations" / image.name
        yield {"image": image, "micronuclei_file": mask, "split": "train"}


def _mitocheck(folder: Path) -> Iterator[Item]:
    for image in _images(folder, *MITOCHECK):
        plate = image.name.partition("--")[0]
        split = ("test", "validation", "train", "train")[zlib.crc32(plate.encode()) % 4]
        phenotype = MITOCHECK[image.parent.name]
        yield {"image": image, "phenotype": phenotype, "group": plate, "split": split}


def _boyd(folder: Path) -> Iterator[Item]:
    crops = folder / "data/cell-data"
    for name, number in map(str.split, (crops / "labels.txt").read_text("utf-8").splitlines()):
        if number in BOYD:
            yield {"image": crops / name, "phenotype": BOYD[number], "split": "test"}


def _other_stain(pattern: str, *splits: str) -> Callable[[Path], Iterator[Item]]:
    """A dataset's channel of the cytoplasm, its folders taking the splits in order."""

    def layout(folder: Path) -> Iterator[Item]:
        images = sorted(folder.rglob(pattern))
        folders = sorted({image.parent for image in images})
        for image in images:
            split = splits[folders.index(image.parent)]
            yield {"image": image, "phenotype": OTHER_STAIN, "split": split}

    return layout


def _lincs(folder: Path) -> Iterator[Item]:
    """Its cytoplasm, and the DNA of the treated wells. The vehicle's is kept for the study."""
    for item in _other_stain("*-ch4*.png", "train", "train", "validation")(folder):
        yield item
        image = item["image"]
        if not image.name.startswith(LINCS_VEHICLE):
            dna = image.with_name(image.name.replace("-ch4", "-ch1"))
            yield item | {"image": dna, "phenotype": DYED}


def _lab(folder: Path) -> Iterator[Item]:
    """`images/X.tif` with `masks/X_nuclei.tif` or `boxes/X.csv`; or a crop, `PHENOTYPE/X.tif`.

    Either may lie in a folder `train`, `validation` or `test`. With `masks/X_known.tif`, the
    other masks hold only within it.
    """
    for image in _images(folder, "images", *CROP_LABELS, UNREVIEWED):
        root = image.parent.parent
        boxes = root / "boxes" / f"{image.stem}.csv"
        micronuclei = root / "masks" / f"{image.stem}_micronuclei.tif"
        known = root / "masks" / f"{image.stem}_known.tif"
        item: Item = {
            "image": image,
            "split": root.name if root.name in ("train", "validation", "test") else "",
            "group": image.stem.partition("@")[0],  # time points of one position are `X@0`, `X@1`
        }
        if image.parent.name != "images":
            yield item | {"phenotype": image.parent.name}
        elif boxes.is_file():
            yield item | {"boxes_file": boxes}
        else:
            yield item | {
                "nuclei_file": root / "masks" / f"{image.stem}_nuclei.tif",
                "micronuclei_file": micronuclei if micronuclei.is_file() else None,
                "known_file": known if known.is_file() else None,
            }


LAYOUTS: dict[str, Callable[[Path], Iterator[Item]]] = {
    "mnfinder": _mnfinder,
    "bbbc039": _bbbc039,
    "dsb2018": _dsb2018,
    "coelho": _coelho,
    "fast-mn": _fast_mn,
    "mitocheck": _mitocheck,
    "boyd": _boyd,
    "lincs": _lincs,
    "ht29": _other_stain("*d2.tif", "train"),
    "jump": _other_stain("*-ch3*.tiff", "test", "test"),
    "lab": _lab,
}
