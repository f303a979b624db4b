"""Our foreground and our features, against the outlines of `usiigaci` and against `cp-measure`."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mitoflow.assays.morphology import foreground
from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.outlines import measure
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.imaging.masks import read_mask


def outlined(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Images from 0 to 1, and cells numbered from 1."""
    images = {path: tifffile.imread(path) for path in sorted(folder.rglob("raw.tif"))}
    masks = [
        read_mask(path.with_name("instances_ids.png"), image.shape)
        for path, image in images.items()
    ]
    return [
        (
            (image / np.iinfo(image.dtype).max).astype(np.float32),
            np.unique(mask, return_inverse=True)[1].astype(np.int32),
        )
        for image, mask in zip(images.values(), masks, strict=True)
    ]


def dice(found: np.ndarray, true: np.ndarray) -> float:
    return float(2 * (found & true).sum() / (found.sum() + true.sum()))


def published_dice(fields: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    steps = {"gradient": foreground.by_gradient, "gradient_then_entropy": foreground.as_published}
    return {
        name: float(
            np.mean(
                [dice(find(image, Outlining().smallest_cell), cells > 0) for image, cells in fields]
            )
        )
        for name, find in steps.items()
    }


def against_cp_measure(fields: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """The largest difference of each feature, as a share of cp-measure's value; and the seconds."""
    from cp_measure.core.measureobjectintensity import get_intensity
    from cp_measure.core.measureobjectsizeshape import get_feret, get_sizeshape

    def theirs(image: np.ndarray, cells: np.ndarray) -> np.ndarray:
        shape = get_sizeshape(cells, None, new_features=False) | get_feret(cells)
        found = {f"AreaShape_{name}": own for name, own in shape.items()} | get_intensity(
            cells, image
        )
        return np.column_stack([found[name] for name in FEATURES])

    seconds, tables = {}, {}
    for name, work in (
        ("cp_measure", theirs),
        ("mitoflow", lambda *field: measure(*field, False).features),
    ):
        work(*fields[0])
        start = time.perf_counter()
        tables[name] = np.vstack([work(*field) for field in fields])
        seconds[name] = time.perf_counter() - start
    apart = np.abs(tables["mitoflow"] - tables["cp_measure"]) / np.abs(tables["cp_measure"]).clip(
        1e-6
    )
    return {
        "cells": len(apart),
        "seconds": seconds,
        "difference": dict(zip(FEATURES, apart.max(0).tolist(), strict=True)),
    }
