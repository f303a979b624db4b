"""Where each dataset keeps its images and labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mitoflow.imaging.formats import is_image
from mitoflow.inputs.folders import find_files

Item = dict[str, Any]


def items(folder: Path) -> Iterator[Item]:
    """Each has its `image` and label files, its `group`, and a `split` where one is declared."""
    layout = folder.name if folder.name in LAYOUTS else "lab"
    for image in find_files(folder):
        if image.parent.name == "images" and is_image(image):
            empty = {"nuclei_file": None, "micronuclei_file": None, "boxes_file": None, "split": ""}
            group = image.relative_to(folder).as_posix()
            yield (
                {"layout": layout, "image": image, "group": group} | empty | LAYOUTS[layout](image)
            )


def _mnfinder(image: Path) -> Item:
    batch, mask = image.parent.parent, f"{image.stem}.png"
    return {
        "nuclei_file": batch / "nucleus_masks" / mask,
        "micronuclei_file": batch / "mn_masks" / mask,
        "split": batch.parent.name.removesuffix("-data").replace("training", "train"),
    }


def _bbbc039(image: Path) -> Item:
    well = image.stem.split("_")[1]
    return {"nuclei_file": image.parent.parent / "masks" / f"{image.stem}.png", "group": well}


def _lab(image: Path) -> Item:
    """`[train|validation|test/]images/X.tif`, with `masks/X_nuclei.tif` or `boxes/X.csv`."""
    root = image.parent.parent
    boxes, micronuclei = (
        root / "boxes" / f"{image.stem}.csv",
        root / "masks" / f"{image.stem}_micronuclei.tif",
    )
    item: Item = {"split": root.name if root.name in ("train", "validation", "test") else ""}
    item["group"] = image.stem.partition("@")[0]  # time points of one position are `X@0`, `X@1`
    if boxes.is_file():
        return item | {"boxes_file": boxes}
    return item | {
        "nuclei_file": root / "masks" / f"{image.stem}_nuclei.tif",
        "micronuclei_file": micronuclei if micronuclei.is_file() else None,
    }


LAYOUTS = {"mnfinder": _mnfinder, "bbbc039": _bbbc039, "lab": _lab}
