"""Labelled fields, levelled and cut into the patches that training reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.labels.settings import PatchSettings
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth
from mitoflow.errors import MitoflowError
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize
from mitoflow.imaging.tiles import tiles
from mitoflow.nuclei.cutouts import above_background, cut_out, save_cutouts
from mitoflow.nuclei.patches import Patch
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.storage import safe_name, value_hash

CUTOUT_SIDE = 64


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
            if truth.nuclei_labelled:
                pixels = level(truth.image, diameter).pixels
            else:
                pixels = above_background(truth.image)
            name = f"{safe_name(Path(row['item']).stem)[:40]}_{value_hash(row['item'])[:8]}"
            for number, tile in enumerate(tiles(pixels.shape, settings.side, 0)):
                Patch(
                    pixels[tile.window],
                    truth.nuclei[tile.window],
                    truth.micronuclei[tile.window],
                    diameter,
                    truth.micronuclei_labelled,
                    truth.abnormal,
                    truth.nuclei_labelled,
                ).save(out / split / f"{name}_{number}.npz")


def write_cutouts(manifest: pd.DataFrame, path: Path) -> None:
    """The cells of the training crops that have a phenotype."""
    rows = manifest[(manifest["split"] == "train") & manifest["phenotype"].isin(PHENOTYPES)]
    cutouts = (
        cut_out(resize(read_truth(row).image, (CUTOUT_SIDE, CUTOUT_SIDE)), row["phenotype"])
        for row in rows.to_dict("records")
    )
    save_cutouts([cutout for cutout in cutouts if cutout], path)
