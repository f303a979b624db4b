"""Labelled fields, levelled and cut into the patches that training reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.labels.settings import PatchSettings
from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.errors import MitoflowError
from mitoflow.imaging.levels import level
from mitoflow.imaging.tiles import tiles
from mitoflow.nuclei.patches import Patch
from mitoflow.storage import safe_name, value_hash


def write_patches(
    manifest: pd.DataFrame,
    truth_of: Callable[[dict[str, Any]], Truth],
    settings: PatchSettings,
    out: Path,
) -> None:
    for split in ("train", "validation"):
        rows = manifest[manifest["split"] == split].to_dict("records")
        if not rows:
            raise MitoflowError(f"no {split} field has the labels that this method needs")
        (out / split).mkdir()
        for row in rows:
            truth = truth_of(row)
            diameter = truth.diameter
            pixels = level(truth.image, diameter).pixels
            name = f"{safe_name(Path(row['item']).stem)[:40]}_{value_hash(row['item'])[:8]}"
            for number, tile in enumerate(tiles(pixels.shape, settings.side, 0)):
                Patch(
                    pixels[tile.window],
                    truth.nuclei[tile.window],
                    truth.micronuclei[tile.window],
                    diameter,
                    truth.micronuclei_labelled,
                    truth.abnormal,
                ).save(out / split / f"{name}_{number}.npz")
