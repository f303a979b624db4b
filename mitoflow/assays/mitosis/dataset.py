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
    for sequence in sequences(folder) if folder.is_dir() else []:
        row = {
            "item": f"{folder.name}/{sequence.name}",
            "group": sequence.group,
            "split": sequence.split,
        }
        try:
            rows.append(row | {"fault": ""} | _metadata(sequence.load()))
        except MitoflowError as error:
            rows.append(row | {"fault": str(error)})
            continue
        # Sisters whose mother never divided have the same frames, and one of them is enough.
        if (key := (sequence.group, rows[-1]["files_hash"])) in seen:
            rows.pop()
        seen.add(key)
    return rows


def _metadata(labelled: Labelled) -> dict[str, Any]:
    pixels = hashlib.sha256(labelled.frames.astype(np.float32).tobytes()).hexdigest()
    masks = None if labelled.masks is None else hashlib.sha256(labelled.masks.tobytes()).hexdigest()
    phases = [AS_THREE.get(stage, stage) for stage in labelled.stages]
    diameter = labelled.diameter
    if not diameter and "interphase" in phases:
        diameter = round(stack_diameter(labelled.frames[np.array(phases) == "interphase"]), 1)
    middle = centre_mask(labelled.frames[len(phases) // 2])
    return {
        "content_hash": pixels,
        "files_hash": value_hash(pixels, masks, labelled.stages),
        "frames": len(labelled.frames),
        "shortest_side": min(labelled.frames.shape[1:]),
        "grey_levels": len(np.unique(labelled.frames[:, ::2, ::2])),
        "cell_width": round(float(disc_diameter(middle.sum())), 1),
        "equalised": looks_equalised(labelled.frames),
        "diameter": diameter,
    } | {f"count_{name}": phases.count(name) for name in THREE}


def rules(settings: DataSettings) -> list[Rule]:
    return [
        Rule("shortest_side", "the crop is under 16 px, or over 512", low=16, high=512),
        Rule("grey_levels", "the crop is blank", low=3),
        Rule("cell_width", "no cell lies in the crop", low=2),
    ]
