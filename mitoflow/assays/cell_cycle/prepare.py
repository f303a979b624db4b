"""Crops, their classes, and the marker's threshold, which is fitted on training cells alone."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from skimage.filters import threshold_multiotsu

from mitoflow.assays.cell_cycle.cells import gather, input_channels
from mitoflow.assays.cell_cycle.settings import CutSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.storage import write_json

FEWEST_OF_A_CLASS = 5


def prepare(manifest: pd.DataFrame, settings: CutSettings, out: Path) -> None:
    if not (channels := input_channels(manifest)):
        raise MitoflowError("the marker is the only channel, and it cannot be a model input")
    splits = {
        split: gather(items, channels, settings) for split, items in manifest.groupby("split")
    }
    training, first = splits["train"], manifest.iloc[0]
    marked, marker = manifest[manifest["marker_classes"].notna()], None
    if len(marked):
        marker = {"channel": marked["marker"].iloc[0], "classes": marked["marker_classes"].iloc[0]}
        marker |= _fitted(training.marker[training.labels == ""], len(marker["classes"]))
    named = [
        *first["wanted_classes"],
        *(marker["classes"] if marker else []),
        *sorted(set(training.labels) - {""}),
    ]
    from_fields = np.isfinite(training.levels).all((1, 2))
    description = {
        "classes": list(dict.fromkeys(map(str, named))),
        "channels": channels,
        "all_channels": first["channels"],
        "dna": first["dna"] if isinstance(first["dna"], str) else None,
        "marker": marker,
        "standardise": settings.standardise if from_fields.any() else "none",
        "levels": np.median(training.levels[from_fields], 0).tolist()
        if from_fields.any()
        else None,
        "pixel_size": first["pixel_size"]
        if first["pixel_size"] and first["pixel_size"] > 0
        else None,
    }
    if from_fields.any() and not from_fields.all() and settings.standardise != "none":
        raise MitoflowError(
            "fields and crops can be trained on together only with standardise: none"
        )
    if len(description["classes"]) < 2:
        raise MitoflowError(f"there must be two classes or more, not just {description['classes']}")
    for split, cells in splits.items():
        counts = np.bincount(cells.numbered(description), minlength=len(description["classes"]))
        if counts.min() < (FEWEST_OF_A_CLASS if split == "train" else 1):
            rarest = description["classes"][counts.argmin()]
            raise MitoflowError(
                f"the class {rarest!r} has {counts.min()} cell(s) in the {split} split"
            )
        cells.write(out / f"{split}.npz")
    write_json(out / "cells.json", description)


def _fitted(levels: Array, classes: int) -> dict[str, Any]:
    """Otsu's thresholds of the log levels, and the histogram that the report shows them on."""
    if len(set(levels.tolist())) < FEWEST_OF_A_CLASS * classes:
        raise MitoflowError("too few training cells show the marker to fit its threshold")
    held = levels.clip(*np.percentile(levels, [1, 99]))
    counts, edges = np.histogram(held, 40)
    sides = np.searchsorted(threshold_multiotsu(held, classes), held)
    # Midway between the classes: the same split, but not at one end of an empty gap.
    means = np.bincount(sides, held, classes) / np.bincount(sides, minlength=classes).clip(1)
    thresholds = ((means[1:] + means[:-1]) / 2).tolist()
    return {"thresholds": thresholds, "counts": counts.tolist(), "edges": edges.round(4).tolist()}
