"""Writing a lab's labels in the layout that `layouts` reads."""

from pathlib import Path

import numpy as np
import tifffile

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.masks import read_mask
from mitoflow.inputs.source import Source
from mitoflow.nuclei.given import separate_objects
from mitoflow.storage import write_bytes

FEWEST_TO_SPLIT = 8  # fields


def stem_of(field: Source) -> str:
    """What stands before an `@` is the group, so the time points of one position stay together."""
    time = field.design.get("time")
    return f"{field.stem.removesuffix(f'_t{time}')}@{time}" if time else field.stem


def read_nuclei(path: Path, shape: tuple[int, ...], notes: list[str]) -> Array:
    nuclei, note, binary = separate_objects(read_mask(path, shape))
    notes += [f"{path}: {note}."] if note else []
    if binary and nuclei.max() > 1:
        notes.append(f"{path} is binary, so touching nuclei in it are merged.")
    return nuclei


def write_image(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, image, compression="zlib", metadata=None)


def write_masks(
    folder: Path, stem: str, nuclei: Array, micronuclei: Array | None, known: Array | None = None
) -> None:
    masks = {"nuclei": nuclei}
    if micronuclei is not None:
        masks = {"nuclei": np.where(micronuclei > 0, 0, nuclei), "micronuclei": micronuclei}
    if known is not None:
        masks["known"] = known.astype(np.uint8)
    for kind, labels in masks.items():
        write_bytes(folder / "masks" / f"{stem}_{kind}.tif", Runs.of(labels).tiff())
