"""The manifest of labelled sequences and crops."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.mitosis.crops import centre_mask, looks_equalised, stack_diameter
from mitoflow.assays.mitosis.layouts import Labelled, sequences
from mitoflow.assays.mitosis.stages import AS_THREE, THREE
from mitoflow.assays.params import DataSettings
from mitoflow.datasets.manifest import Rule
from mitoflow.errors import MitoflowError
from mitoflow.imaging.labels import disc_diameter
from mitoflow.storage import value_hash


def scan(folder: Path, settings: DataSettings) -> list[dict[str, Any]]:
    rows, seen = [], set()
    for one in sequences(folder) if folder.is_dir() else []:
        row = {"item": f"{folder.name}/{one.name}", "group": one.group, "split": one.split}
        try:
            rows.append(row | {"fault": ""} | _facts(one.load()))
        except MitoflowError as error:
            rows.append(row | {"fault": str(error)})
            continue
        # Sisters whose mother never divided have the same frames, and one of them is enough.
        if (key := (one.group, rows[-1]["files_hash"])) in seen:
            rows.pop()
        seen.add(key)
    return rows


def _facts(one: Labelled) -> dict[str, Any]:
    pixels = hashlib.sha256(one.frames.astype(np.float32).tobytes()).hexdigest()
    masks = None if one.masks is None else hashlib.sha256(one.masks.tobytes()).hexdigest()
    phases = [AS_THREE.get(stage, stage) for stage in one.stages]
    diameter = one.diameter
    if not diameter and "interphase" in phases:
        diameter = round(stack_diameter(one.frames[np.array(phases) == "interphase"]), 1)
    middle = centre_mask(one.frames[len(phases) // 2])
    return {
        "content_hash": pixels,
        "files_hash": value_hash(pixels, masks, one.stages),
        "frames": len(one.frames),
        "shortest_side": min(one.frames.shape[1:]),
        "grey_levels": len(np.unique(one.frames[:, ::2, ::2])),
        "cell_width": round(float(disc_diameter(middle.sum())), 1),
        "equalised": looks_equalised(one.frames),
        "diameter": diameter,
    } | {f"count_{name}": phases.count(name) for name in THREE}


def rules(settings: DataSettings) -> list[Rule]:
    return [
        Rule("shortest_side", "the crop is under 16 px, or over 512", low=16, high=512),
        Rule("grey_levels", "the crop is blank", low=3),
        Rule("cell_width", "no cell lies in the crop", low=2),
    ]
