"""Crops as the paper's networks see them. If any came equalised, all are."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mitoflow.assays.mitosis.examples import gather
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.settings import CropSettings
from mitoflow.assays.mitosis.stages import living_stages
from mitoflow.storage import write_json


def prepare(manifest: pd.DataFrame, settings: CropSettings, out: Path) -> None:
    equalising = bool((manifest.groupby("dataset")["equalised"].mean() > 0.5).any())
    framing = Framing(wide=False, equalising=equalising)
    write_examples(manifest, living_stages(settings.classes), framing, settings, out)


def write_examples(
    manifest: pd.DataFrame,
    names: Sequence[str],
    framing: Framing,
    settings: CropSettings,
    out: Path,
) -> None:
    for split, items in manifest.groupby("split"):
        gather(items, names, framing).write(out / f"{split}.npz")
    write_json(out / "crops.json", settings.model_dump())
