"""The manifest of labelled cells, with a row for each image's worth of them."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.morphology.layouts import CLASS, METADATA, groups, labelled_images
from mitoflow.assays.morphology.settings import CellData, Outlining
from mitoflow.datasets.manifest import Rule
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.statistics.design import Spellings, comparable
from mitoflow.storage import value_hash

MOST_MISSING = 0.5


def scan(folder: Path, settings: CellData) -> list[dict[str, Any]]:
    every = groups(folder, settings, settings.class_column) if folder.is_dir() else []
    found = [group for group in every if len(group.cells) or group.mask_hash]
    spellings = Spellings()
    spelled = [list(map(spellings, group.cells[CLASS])) for group in found]
    usual = Counter(frozenset(_features(group.cells)) for group in found).most_common(1)
    outlining = {name: getattr(settings, name) for name in Outlining.model_fields}
    outlining["zoom"] = next((group.zoom for group in found if group.zoom), settings.zoom)
    rows = []
    for group, labels in zip(found, spelled, strict=True):
        features = group.cells[_features(group.cells)]
        content = value_hash(features.to_numpy().tolist()) if labels else group.mask_hash
        rows.append(
            {
                "item": f"{folder.name}/{group.name}",
                "group": group.name,
                "split": group.split,
                "fault": "",
            }
            | {"content_hash": content, "files_hash": value_hash(content, labels, group.mask_hash)}
            | {"outlined": bool(group.mask_hash)}
            | {"other_columns": ", ".join(sorted(usual[0][0] ^ set(features)))}
            | {"missing": round(float(features.isna().to_numpy().mean()), 3) if labels else 0}
            | {
                "outlining": outlining,
                "class_column": settings.class_column,
                "spellings": dict(spellings),
            }
            | {f"count_{name}": labels.count(name) for name in spellings.values()}
        )
    return rows


def _features(cells: pd.DataFrame) -> list[str]:
    return sorted(name for name in cells if name != CLASS and not name.startswith(METADATA))


def rules(settings: CellData) -> list[Rule]:
    return [
        Rule("other_columns", "these columns are not in every table", allowed=[""]),
        Rule("missing", "most values are missing", high=MOST_MISSING),
    ]


def labelled_cells(manifest: pd.DataFrame) -> pd.DataFrame:
    """Every cell of a manifest, with its `item`."""
    parts = []
    for (root, dataset), items in manifest.groupby(["root", "dataset"]):
        first, wanted = items.iloc[0], set(items["item"])
        for group in groups(root / dataset, Outlining(**first["outlining"]), first["class_column"]):
            if (item := f"{dataset}/{group.name}") in wanted:
                labels = group.cells[CLASS].map(comparable).map(first["spellings"])
                parts.append(group.cells.assign(item=item, **{CLASS: labels}))
    if not (parts := [part for part in parts if len(part)]):
        raise MitoflowError(
            "no cell has a class, which a classifier needs; import some, or keep only the "
            "outliner under pipeline.methods"
        )
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def outlined_fields(manifest: pd.DataFrame) -> dict[str, tuple[Array, Array]]:
    """By item, each image that has a mask, with the label image of its cells."""
    fields = {}
    for (root, dataset), items in manifest[manifest["outlined"]].groupby(["root", "dataset"]):
        for image in labelled_images(root / dataset):
            if (item := f"{dataset}/{image.name}") in set(items["item"]):
                pixels, cells = image.read()
                assert cells is not None
                fields[item] = pixels, cells
    return fields
