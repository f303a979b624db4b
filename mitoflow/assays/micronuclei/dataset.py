"""The labelled fields of this assay: their manifest, and what is expected of it."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.labels.layouts import LABEL_FILES, UNREVIEWED, items
from mitoflow.assays.micronuclei.labels.settings import FieldChecks
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth
from mitoflow.datasets.manifest import Rule
from mitoflow.errors import MitoflowError
from mitoflow.imaging.levels import pixel_noise
from mitoflow.inputs.folders import find_files
from mitoflow.storage import file_hash, value_hash

FILES = ("image", *LABEL_FILES)


def scan(folder: Path, settings: FieldChecks) -> list[dict[str, Any]]:
    rows = []
    for item in items(folder):
        named = [item[column] for column in FILES if item[column] and item[column].exists()]
        paths = [file for path in named for file in (find_files(path) if path.is_dir() else [path])]
        row = item | {
            c: item[c].relative_to(folder.parent).as_posix() if item[c] else "" for c in FILES
        }
        row |= {"item": row["image"], "files_hash": value_hash(*map(file_hash, paths)), "fault": ""}
        # A second review of the same image adds to the first.
        partial = item["known_file"] or item["phenotype"] == UNREVIEWED
        row["variant"] = row["item"] if partial else ""
        try:
            row |= _measurements(read_truth(row | {"root": folder.parent}), settings)
            if item["phenotype"] == UNREVIEWED:  # once it is reviewed, its label is new to a model
                row["content_hash"] = value_hash(UNREVIEWED, row["content_hash"])
        except MitoflowError as error:
            row["fault"] = str(error)
        rows.append(row)
    return rows


def _measurements(truth: Truth, settings: FieldChecks) -> dict[str, Any]:
    image, inside = truth.image, truth.nuclei > 0
    pixels = image.astype(np.float32)
    contrast = overlap = None
    if inside.any() and not inside.all():
        rise = np.median(pixels[inside]) - np.median(pixels[~inside])
        contrast = round(min(float(rise) / (pixel_noise(pixels) or 1e-9), 1000), 2)
    if truth.micronuclei.any():
        overlap = round(float(inside[truth.micronuclei > 0].mean()), 3)
    saturated = float(np.mean(image == image.max()))
    nuclei = len(np.unique(truth.nuclei[inside]))
    counted = truth.micronuclei_labelled and truth.nuclei_labelled and truth.boxes is None
    counted &= truth.known is None
    known = {name.casefold() for name in settings.box_classes}
    return {
        # By value, so that the same pixels saved at another depth are still found.
        "content_hash": hashlib.sha256(pixels.tobytes()).hexdigest(),
        "shortest_side": min(image.shape) if truth.nuclei_labelled else None,
        "dtype": str(image.dtype),
        "grey_levels": len(np.unique(image[::4, ::4])),
        "saturated": round(saturated, 4)
        if truth.nuclei_labelled
        else None,  # a crop may be one bright cell
        "contrast": contrast,
        "overlap": overlap,
        "unknown_classes": ", ".join(sorted(c for c in truth.classes if c.casefold() not in known)),
        "micronuclei_labelled": truth.micronuclei_labelled,
        "count_normal": nuclei - len(truth.abnormal) if counted else None,
        "count_abnormal": len(truth.abnormal) if counted else None,
    }


def rules(settings: FieldChecks) -> list[Rule]:
    return [
        Rule("shortest_side", "the image is too small", low=settings.smallest_side),
        Rule(
            "dtype",
            "the bit depth is not supported",
            allowed=["uint8", "uint16", "int16", "float32", "float64"],
        ),
        Rule("grey_levels", "the image is blank", low=3),
        Rule("saturated", "the image is saturated", high=settings.most_saturated),
        Rule(
            "contrast",
            "the mask's nuclei are no brighter than their background",
            low=settings.least_contrast,
        ),
        Rule("overlap", "the micronuclei lie inside the nuclei", high=0.5),
        Rule("unknown_classes", "boxes have a class that is not in data.box_classes", allowed=[""]),
    ]
