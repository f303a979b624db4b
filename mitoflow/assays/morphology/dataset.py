"""The manifest of labelled cells, with a row for each image's worth of them."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.morphology.layouts import CLASS, METADATA, groups
from mitoflow.assays.morphology.settings import CellData, Outlining
from mitoflow.datasets.manifest import Rule
from mitoflow.statistics.design import Spellings, comparable
from mitoflow.storage import value_hash

MOST_MISSING = 0.5


def scan(folder: Path, settings: CellData) -> list[dict[str, Any]]:
    found = (
        [group for group in groups(folder, settings, settings.class_column) if len(group.cells)]
        if folder.is_dir()
        else []
    )
    spellings = Spellings()
    spelled = [list(map(spellings, group.cells[CLASS])) for group in found]
    usual = Counter(frozenset(_features(group.cells)) for group in found).most_common(1)
    outlining = {name: getattr(settings, name) for name in Outlining.model_fields}
    outlining["zoom"] = next((group.zoom for group in found if group.zoom), settings.zoom)
    rows = []
    for group, labels in zip(found, spelled, strict=True):
        features = group.cells[_features(group.cells)]
        content = value_hash(features.to_numpy().tolist())
        rows.append(
            {
                "item": f"{folder.name}/{group.name}",
                "group": group.name,
                "split": group.split,
                "fault": "",
            }
            | {"content_hash": content, "files_hash": value_hash(content, labels)}
            | {"other_columns": ", ".join(sorted(usual[0][0] ^ set(features)))}
            | {"missing": round(float(features.isna().to_numpy().mean()), 3)}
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
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
