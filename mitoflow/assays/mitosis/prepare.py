"""Crops as the networks see them. If any came equalised, all are."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.mitosis.examples import gather
from mitoflow.assays.mitosis.settings import CropSettings
from mitoflow.storage import write_json


def prepare(manifest: pd.DataFrame, settings: CropSettings, out: Path) -> None:
    equalising = bool((manifest.groupby("dataset")["equalised"].mean() > 0.5).any())
    for split, items in manifest.groupby("split"):
        gather(items, settings.classes, equalising).write(out / f"{split}.npz")
    write_json(out / "crops.json", settings.model_dump())
